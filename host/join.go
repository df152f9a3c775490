package host

import (
	"context"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/link"
)

// attempts is what one Run remembers between its tries to join a broker.
type attempts struct {
	retry  backoff.Backoff
	tried  bool
	lostAt time.Time // when the last connection ended
	logged string    // the last failure, so that a repeated one is logged once
}

// stayConnected serves one broker after another, until ctx ends or the network refuses the host for good.
func (h *Host) stayConnected(ctx context.Context) error {
	var past attempts
	for {
		err := h.joinAndServe(ctx, &past)
		if ctx.Err() != nil {
			return nil
		}
		barred := wire.RefusedFor(err, wire.ReasonBarred)
		// A host that has once joined keeps trying, and so does a barred one, since the operator may relent.
		if bns.IsFinal(err) && !h.everJoined && !barred {
			return err
		}
		if err.Error() == past.logged {
			continue
		}
		past.logged = err.Error()
		h.update(func(now time.Duration) {
			h.trouble = h.explain(err)
			if barred {
				h.scheduler.Barred(now)
			}
		})
		h.config.Log.Warn("no broker; will keep trying", "cause", past.logged)
	}
}

// joinAndServe returns why the host couldn't join a broker, or why it lost the one that it joined.
func (h *Host) joinAndServe(ctx context.Context, past *attempts) error {
	conn, welcome, err := h.join(ctx, past)
	if err != nil {
		return err
	}
	h.everJoined = true
	joinedAt := time.Now()
	err = h.serve(ctx, conn, welcome)
	past.retry.Lasted(time.Since(joinedAt))
	past.lostAt = time.Now()
	past.logged = ""
	return err
}

// join backs off, unless this is the first try, and then joins a broker.
//
// Only the host's own broker can use the work in hand, and that broker may just be restarting, so for a while the
// host tries no other. A secondary would come back knowing nothing, and so isn't waited for.
func (h *Host) join(ctx context.Context, past *attempts) (*link.Conn, wire.Welcome, error) {
	loyal, cancel := context.WithDeadline(ctx, past.lostAt.Add(wire.StickFor))
	defer cancel()
	hasJobs := len(h.hello().Host.Jobs) > 0
	if hasJobs && loyal.Err() == nil && !h.names.AtSecondary() {
		for past.retry.Wait(loyal) {
			conn, welcome, err := h.names.Rejoin(loyal, h.hello())
			if err == nil || wire.RefusedFor(err, wire.ReasonBarred) {
				return conn, welcome, err
			}
		}
		past.retry = backoff.Backoff{}
	}
	if past.tried {
		running := past.retry.Wait(ctx)
		if !running {
			return nil, wire.Welcome{}, ctx.Err()
		}
	}
	past.tried = true
	if h.config.Names != nil {
		return h.names.Rejoin(ctx, h.hello())
	}
	return h.names.Join(ctx, h.hello())
}

func (h *Host) hello() *wire.Hello {
	h.mu.Lock()
	defer h.mu.Unlock()
	hello := h.scheduler.Hello()
	hello.Instance = h.instance
	return &wire.Hello{Name: h.config.Name, Host: hello}
}
