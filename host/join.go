package host

import (
	"context"
	"fmt"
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
	h.applyPeerTerms(ctx)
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
	switch {
	case h.config.Names != nil:
		return h.names.Rejoin(ctx, h.hello())
	case time.Since(past.lostAt) < h.loyalty() && !h.names.AtSecondary():
		return h.joinWithLongLeaves(ctx)
	}
	return h.names.Join(ctx, h.hello())
}

// loyalty is how long the host's long leaves are worth waiting for their broker: as long as they have run.
func (h *Host) loyalty() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return min(h.scheduler.LongestLeaf(), longestLoyalty)
}

// joinWithLongLeaves joins the host's own broker, or one to which their job has moved. Any other would end them.
func (h *Host) joinWithLongLeaves(ctx context.Context) (*link.Conn, wire.Welcome, error) {
	conn, welcome, ownErr := h.names.Rejoin(ctx, h.hello())
	if ownErr == nil || wire.RefusedFor(ownErr, wire.ReasonBarred) {
		return conn, welcome, ownErr
	}
	hello := h.hello()
	hello.Host.SeeksHome = true
	conn, welcome, err := h.names.Join(ctx, hello)
	if err != nil {
		return nil, welcome, fmt.Errorf("it waits with its long leaves for %w", ownErr)
	}
	return conn, welcome, nil
}

func (h *Host) hello() *wire.Hello {
	offer := h.peers.Offer()
	h.mu.Lock()
	defer h.mu.Unlock()
	hello := h.scheduler.Hello()
	hello.Instance = h.instance
	hello.Peers = offer
	return &wire.Hello{Name: h.config.Name, Host: hello}
}
