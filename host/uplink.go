package host

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// hangUpWithin is how long a stopping host waits for the broker to take the work that it has handed back.
	hangUpWithin = time.Second
	// refreshEvery is how often a connected host calls on the name service, which renews its certificate.
	refreshEvery = 24 * time.Hour
)

// uplink is one connection to a broker.
type uplink struct {
	session *link.Session
	outbox  countingOutbox
	chunks  *fetch.Chunks
}

// serve works for a broker until the connection breaks, the turn ends or, after ctx ends, all work is handed back.
// It returns why the connection ended.
func (h *Host) serve(ctx, turn context.Context, conn *link.Conn, welcome wire.Welcome) error {
	defer conn.Close()
	session, err := link.Multiplex(context.WithoutCancel(ctx), conn, welcome.Timeout)
	if err != nil {
		return err
	}
	control, err := session.Open()
	if err != nil {
		return session.Close(err)
	}
	outbox := countingOutbox{Outbox: link.NewOutbox[wire.FromHost](), rankBytes: &h.rankBytesByBroker}
	up := &uplink{session: session, outbox: outbox, chunks: fetch.NewChunks(session)}
	var hello *wire.HostHello
	var label string
	var runner sandbox.Runner
	h.update(func(time.Duration) {
		h.uplink = up
		h.face = membership.Face{} // a network with none says nothing
		h.scheduler.Connect(welcome.Features)
		h.brokerKnowsNoPause = !welcome.Features.Include(wire.LongLeaves)
		if h.staysAway() {
			h.interrupt()
		}
		hello = h.scheduler.Hello()
		label = h.label()
		runner = h.config.Runner
	})
	defer h.update(func(now time.Duration) {
		h.uplink = nil
		h.scheduler.Disconnect(now)
	})
	defer h.neighbours.LeaveAll() // without a broker the host would hear of no revocation
	h.counters.connections.Inc()
	if hello.Pause == "" {
		h.config.Log.Info("lending slots", "host", label, "broker", h.names.Broker(), "slots", hello.Slots, "runner", runner)
	}

	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { up.write(control) })
	workers.Go(func() { h.reportTraffic(session.Context(), up) })
	workers.Go(func() {
		h.refreshUntilDone(turn, session)
		if ctx.Err() != nil {
			h.handBack(up)
		}
		if turn.Err() != nil {
			up.hangUp()
		}
	})
	return session.Close(h.obey(control))
}

// write sends the outbox's messages until the outbox is closed or the session ends.
func (up *uplink) write(control *link.Stream) {
	if err := up.outbox.Run(up.session.Context(), control); err != nil {
		up.session.End(err)
	}
	_ = control.CloseWrite() // the broker reads to here, and hangs up
}

// obey passes the broker's messages to the scheduler until reading fails.
func (h *Host) obey(control io.Reader) error {
	for {
		msg, err := frame.Read[wire.ToHost](control, limit.Frame)
		if err != nil {
			return err
		}
		h.rankBytesByBroker.Add(msg.RankBytes())
		h.update(func(now time.Duration) {
			if msg.Circle != nil && h.hasJob(msg.Job) {
				h.neighbours.Introduce(msg.Job, msg.Circle.Cards)
			}
			if msg.Face != nil {
				h.face = msg.Face.Bounded()
			}
			h.scheduler.Obey(now, msg)
		})
	}
}

// refreshUntilDone keeps the host's certificate fresh, until ctx or the session ends.
func (h *Host) refreshUntilDone(ctx context.Context, session *link.Session) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-session.Context().Done():
			return
		case <-time.After(refreshEvery):
			h.names.Refresh(ctx)
		}
	}
}

// handBack returns once all work is on its way to the broker, or the session has ended.
func (h *Host) handBack(up *uplink) {
	h.config.Log.Info("handing back work")
	var handedBack <-chan struct{}
	h.update(func(time.Duration) {
		h.scheduler.Stop()
		handedBack = h.handedBack
	})
	select {
	case <-up.session.Context().Done():
	case <-handedBack:
	}
}

// hangUp sends what is waiting, and then ends the session if the broker doesn't.
func (up *uplink) hangUp() {
	up.outbox.Close()
	select {
	case <-up.session.Context().Done():
	case <-time.After(hangUpWithin):
		up.session.End(errors.New("the host has hung up"))
	}
}
