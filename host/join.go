package host

import (
	"context"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/link"
)

// longestLoyalty bounds how long a host with long leaves waits for its own broker.
const longestLoyalty = 6 * time.Hour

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
		interrupted, err := h.takeTurn(ctx, &past)
		if ctx.Err() != nil {
			return nil
		}
		if interrupted {
			past = attempts{lostAt: past.lostAt}
			continue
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

// takeTurn is one try to join a broker and serve it, for as long as the host's Hello stays the same.
func (h *Host) takeTurn(ctx context.Context, past *attempts) (interrupted bool, err error) {
	turn, interrupt := context.WithCancel(ctx)
	defer interrupt()
	h.mu.Lock()
	h.interrupt = interrupt
	staysAway := h.staysAway()
	h.mu.Unlock()
	if staysAway {
		<-turn.Done()
		return true, nil
	}
	err = h.joinAndServe(ctx, turn, past)
	return turn.Err() != nil, err
}

// joinAndServe returns why the host couldn't join a broker, or why it lost the one that it joined.
func (h *Host) joinAndServe(ctx, turn context.Context, past *attempts) error {
	conn, welcome, err := h.join(turn, past)
	if err != nil {
		return err
	}
	h.everJoined = true
	joinedAt := time.Now()
	err = h.serve(ctx, turn, conn, welcome)
	past.retry.Lasted(time.Since(joinedAt))
	past.lostAt = time.Now()
	past.logged = ""
	return err
}

// join backs off, unless this is the first try, and then joins a broker.
//
// Only the host's own broker can use the work in hand, and that broker may just be restarting, so for a while the
// host tries no other. The longer its leaves have run, the longer that is. A secondary would come back knowing
// nothing, and so isn't waited for.
func (h *Host) join(ctx context.Context, past *attempts) (*link.Conn, wire.Welcome, error) {
	h.mu.Lock()
	loyalty := min(max(h.scheduler.LongestLeaf(), wire.StickFor), longestLoyalty)
	h.mu.Unlock()
	loyal, cancel := context.WithDeadline(ctx, past.lostAt.Add(loyalty))
	defer cancel()
	hasJobs := len(h.hello().Host.Jobs) > 0
	if hasJobs && loyal.Err() == nil && !h.names.AtSecondary() {
		for past.retry.Wait(loyal) {
			conn, welcome, err := h.names.Rejoin(loyal, h.hello())
			if err == nil || wire.RefusedFor(err, wire.ReasonBarred) {
				return conn, welcome, err
			}
			if time.Since(past.lostAt) > wire.StickFor {
				return nil, welcome, err // so that the volunteer is told, and the stake is weighed anew
			}
		}
		past.retry = backoff.Backoff{}
	}
	if ctx.Err() != nil {
		return nil, wire.Welcome{}, ctx.Err()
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
