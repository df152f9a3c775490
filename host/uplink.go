package host

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/sys/cpu"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

// uplink is one connection to a broker.
type uplink struct {
	session *link.Session
	out     *link.Outbox[wire.FromHost]
	chunks  *fetch.Chunks
}

func (h *Host) stayConnected(ctx context.Context) error {
	var retry backoff.Backoff
	var lostAt time.Time
	for told := ""; ; {
		conn, welcome, err := h.join(ctx, &retry, lostAt)
		if err == nil {
			joined := time.Now()
			err, told, h.everJoined = h.serve(ctx, conn, welcome), "", true
			retry.Lasted(time.Since(joined))
			lostAt = time.Now()
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case bns.IsFinal(err) && !h.everJoined && !wire.RefusedFor(err, wire.ReasonBarred): // which the operator may take back
			return err
		case err.Error() != told:
			told = err.Error()
			trouble := told
			if refusal, ok := errors.AsType[*wire.Refusal](err); ok && h.config.Browser {
				trouble = cmp.Or(map[string]string{"full": "this server has all the hosts that it takes; the page waits for room"}[refusal.Reason], refusal.Error())
			}
			h.do(func() {
				if h.trouble = trouble; wire.RefusedFor(err, wire.ReasonBarred) { // so no broker takes its results
					h.endJobs()
				}
			})
			h.config.Log.Warn("no broker; will keep trying", "cause", told)
		}
	}
}

// join waits its turn, unless this is the first try, and then joins a broker. Only
// its own can use the work in hand, so for a while it tries no other: that may be
// restarting. A secondary would come back with nothing, and so isn't waited for.
func (h *Host) join(ctx context.Context, retry *backoff.Backoff, lostAt time.Time) (*link.Conn, wire.Welcome, error) {
	sticking, stop := context.WithDeadline(ctx, lostAt.Add(wire.StickFor))
	defer stop()
	if len(h.hello().Host.Jobs) > 0 && sticking.Err() == nil && !h.names.AtSecondary() {
		for retry.Wait(sticking) {
			if conn, welcome, err := h.names.Rejoin(sticking, h.hello()); err == nil || wire.RefusedFor(err, wire.ReasonBarred) {
				return conn, welcome, err
			}
		}
		*retry = backoff.Backoff{}
	}
	if h.triedToJoin && !retry.Wait(ctx) {
		return nil, wire.Welcome{}, ctx.Err()
	}
	if h.triedToJoin = true; h.config.Names != nil {
		return h.names.Rejoin(ctx, h.hello())
	}
	return h.names.Join(ctx, h.hello())
}

func (h *Host) hello() *wire.Hello {
	hello := &wire.HostHello{Slots: h.config.Slots, Class: h.class(), Memory: h.config.MaxMemory, Allow: h.config.Allow, Browser: h.config.Browser, Jobs: map[wire.JobID]int{}}
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, j := range h.jobs {
		hello.Jobs[j.id] = j.allot.Slots
	}
	return &wire.Hello{Name: h.config.Name, Host: hello}
}

// serve works for a broker until the connection breaks or, after ctx ends, all is handed back.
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
	up := &uplink{session, link.NewOutbox[wire.FromHost](), fetch.NewChunks(session)}
	h.do(func() {
		if h.uplink = up; h.draining {
			up.out.Put(wire.FromHost{Leaving: true})
		}
	})
	defer h.do(h.disconnect)
	h.connections.Inc()
	h.config.Log.Info("lending slots", "host", h.label(), "broker", h.names.Broker(), "slots", h.config.Slots, "runner", h.config.Runner)

	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() {
		if err := up.out.Run(session.Context(), control); err != nil {
			session.End(err)
		}
		_ = control.CloseWrite() // the broker reads to here, and hangs up
	})
	workers.Go(func() { h.leaveWhenDone(ctx, up) })
	for err == nil {
		var msg wire.ToHost
		if msg, err = frame.Read[wire.ToHost](control, limit.Frame); err == nil {
			h.do(func() { h.obey(msg) })
		}
	}
	return session.Close(err)
}

func (h *Host) leaveWhenDone(ctx context.Context, up *uplink) {
	over := up.session.Context().Done()
	for ctx.Err() == nil {
		select {
		case <-over:
			return
		case <-time.After(refreshEvery):
			h.names.Refresh(ctx)
		case <-ctx.Done():
		}
	}
	h.config.Log.Info("handing back work")
	h.do(func() { h.stop(leaveWithin) })
	select {
	case <-over:
	case <-h.drained:
	}
	up.out.Close()
	select {
	case <-over:
	case <-time.After(leaveWithin):
		up.session.End(errors.New("the host is stopping"))
	}
}

func (h *Host) label() string { return wire.Label(h.config.Name, h.names.Member.Peer) }

// class adds to the platform what else makes hosts compute different bits: Go's
// math package uses fused multiply-add on amd64 only where the processor has it.
func (h *Host) class() wire.Class {
	if h.Platform() == "linux/amd64" && cpu.X86.HasAVX && cpu.X86.HasFMA {
		return "linux/amd64 fma"
	}
	return wire.Class(h.Platform())
}
