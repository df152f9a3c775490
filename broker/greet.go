package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// strangersHello bounds what is read from a caller who is no member.
const strangersHello = 4 << 10

func (b *Broker) refusedGreeting(err error) {
	reason := "greeting"
	if errors.Is(err, link.ErrVersion) {
		reason = "version"
	}
	b.counts.refusals.WithLabelValues(reason).Inc()
}

func refuse(reason string, final bool, format string, args ...any) *wire.Refusal {
	return &wire.Refusal{Reason: reason, Final: final, Message: fmt.Sprintf(format, args...)}
}

// handle serves one connection, from its Hello to its end.
func (b *Broker) handle(ctx context.Context, conn *link.Conn) {
	defer b.peers.watch(conn, conn.Peer)()
	most := limit.SmallFrame
	if conn.Peer.ID == "" {
		most = strangersHello
	}
	hello, err := frame.Read[wire.Hello](conn, most)
	if err != nil {
		b.counts.countLoss(err) // most often it is a member that has found a faster broker
		return
	}
	refusal := b.screen(conn.Peer)
	if refusal == nil {
		refusal = b.serve(ctx, conn, hello)
	}
	if refusal != nil {
		b.answer(conn, wire.Welcome{Refusal: b.counts.refused(refusal)})
	}
}

// serve returns a refusal only if it has sent no Welcome.
func (b *Broker) serve(ctx context.Context, conn *link.Conn, hello wire.Hello) *wire.Refusal {
	role := conn.Peer.Role
	viewer := dispatch.Viewer{ID: conn.Peer.ID, IsOperator: role == identity.Broker}
	switch {
	case hello.Status:
		b.answer(conn, wire.Welcome{Status: b.status(viewer, hello)})
		return nil
	case hello.Timeline != nil || hello.Detail != "":
		b.answer(conn, b.describeJob(hello, viewer))
		return nil
	case hello.Read != nil:
		return b.sendKept(conn, hello.Read, viewer)
	case hello.Cancel != "":
		return b.cancel(ctx, conn, hello.Cancel, viewer)
	case hello.Host != nil && role == identity.Host:
		return b.serveHost(ctx, conn, hello)
	case hello.Host == nil && hello.Lender != nil && role == identity.Broker:
		return b.serveLender(ctx, conn, hello)
	case hello.Client != nil && role == identity.Client:
		return b.serveClient(ctx, conn, hello)
	}
	return refuse("role", true, "a %s may not do that; ask the network's operator for an invite in the right role", role)
}

func (b *Broker) status(viewer dispatch.Viewer, hello wire.Hello) *wire.Status {
	address := b.roster.Address()
	status := ask(b, func(core *dispatch.Dispatcher) *wire.Status { return core.Status(address, viewer) })
	b.traffic.fillIn(status)
	status.Credits = b.topCredit(hello.Credits)
	if hello.Recent && viewer.IsOperator {
		status.Recent = b.recentJobs()
	}
	if hello.History != nil {
		status.History = b.historySince(*hello.History, viewer)
	}
	return status
}

// cancel answers only once no restart can bring the job back.
func (b *Broker) cancel(ctx context.Context, conn *link.Conn, id wire.JobID, by dispatch.Viewer) *wire.Refusal {
	outcome := make(chan *wire.Refusal, 1)
	b.decide(func(core *dispatch.Dispatcher) {
		core.Home().Cancel(id, by.ID, by.IsOperator, func(refusal *wire.Refusal) { outcome <- refusal })
	})
	select {
	case <-ctx.Done():
		return refuse("ended", false, "the broker is stopping; try again when it is back")
	case refusal := <-outcome:
		if refusal == nil {
			b.answer(conn, wire.Welcome{})
		}
		return refusal
	}
}

// answer sends a Welcome after which the connection ends, so that a failure changes nothing.
func (b *Broker) answer(conn *link.Conn, w wire.Welcome) { _ = b.welcome(conn, w) }

func (b *Broker) welcome(conn *link.Conn, w wire.Welcome) error {
	w.Timeout = b.config.Timeout
	w.Grace = b.config.Grace
	w.Features = wire.AllFeatures
	w.Others = b.roster.Brokers()
	return frame.Write(conn, &w)
}

// startSession welcomes a member that stays.
func (b *Broker) startSession(ctx context.Context, conn *link.Conn, w wire.Welcome) (*link.Session, error) {
	if err := b.welcome(conn, w); err != nil {
		return nil, err
	}
	return link.Multiplex(ctx, conn, b.config.Timeout)
}

// serveStreams runs serve for each further stream of a session, until that ends.
func serveStreams(s *link.Session, workers *sync.WaitGroup, serve func(*link.Stream) error) {
	for {
		stream, err := s.Accept()
		if err != nil {
			s.End(err)
			return
		}
		workers.Go(func() {
			defer stream.Close()
			if err := serve(stream); errors.Is(err, frame.ErrTooLarge) {
				s.End(err)
			}
		})
	}
}

// sendReceipt ends a request, with a refusal or none.
func (b *Broker) sendReceipt(stream *link.Stream, refusal *wire.Refusal) error {
	return frame.Write(stream, &wire.Receipt{Refusal: b.counts.refused(refusal)})
}
