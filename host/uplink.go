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
	outbox  *link.Outbox[wire.FromHost]
	chunks  *fetch.Chunks
}

// serve works for a broker until the connection breaks or, after ctx ends, all work is handed back.
// It returns why the connection ended.
func (h *Host) serve(ctx context.Context, conn *link.Conn, welcome wire.Welcome) error {
	defer conn.Close()
	session, err := link.Multiplex(context.WithoutCancel(ctx), conn, welcome.Timeout)
	if err != nil {
		return err
	}
	control, err := session.Open()
	if err != nil {
		return session.Close(err)
	}
	up := &uplink{session: session, outbox: link.NewOutbox[wire.FromHost](), chunks: fetch.NewChunks(session)}
	h.update(func(time.Duration) {
		h.uplink = up
		h.face = membership.Face{} // a network with none says nothing
		h.scheduler.Connect()
	})
	defer h.update(func(now time.Duration) {
		h.uplink = nil
		h.scheduler.Disconnect(now)
	})
	h.counters.connections.Inc()
	h.config.Log.Info("lending slots",
		"host", h.label(), "broker", h.names.Broker(), "slots", h.config.Slots, "runner", h.config.Runner)

	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { up.write(control) })
	workers.Go(func() {
		h.refreshUntilDone(ctx, session)
		if ctx.Err() != nil {
			h.leave(up)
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
		h.update(func(now time.Duration) {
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

// leave hands back all work, and then ends the session if the broker doesn't.
func (h *Host) leave(up *uplink) {
	h.config.Log.Info("handing back work")
	var handedBack <-chan struct{}
	h.update(func(time.Duration) {
		h.scheduler.Stop()
		handedBack = h.handedBack
	})
	sessionEnded := up.session.Context().Done()
	select {
	case <-sessionEnded:
	case <-handedBack:
	}
	up.outbox.Close()
	select {
	case <-sessionEnded:
	case <-time.After(hangUpWithin):
		up.session.End(errors.New("the host is stopping"))
	}
}
