package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

func (b *Broker) refusedGreeting(err error) {
	reason := "greeting"
	if errors.Is(err, link.ErrVersion) {
		reason = "version"
	}
	b.counts.refusals.WithLabelValues(reason).Inc()
}

func (b *Broker) refuse(reason string, final bool, format string, args ...any) *wire.Refusal {
	b.counts.refusals.WithLabelValues(reason).Inc()
	return &wire.Refusal{Reason: reason, Final: final, Message: fmt.Sprintf(format, args...)}
}

func (b *Broker) handle(ctx context.Context, c *link.Conn) {
	defer b.watch(c, c.Peer)()
	refusal := b.screen(c.Peer)
	most := limit.SmallFrame
	if c.Peer.ID == "" {
		most = 4 << 10
	}
	switch hello, err := frame.Read[wire.Hello](c, most); {
	case err != nil:
		// A member that found a faster broker hangs up here.
		if errors.Is(err, frame.ErrTooLarge) {
			b.counts.refusals.WithLabelValues("frame").Inc()
		}
	case refusal != nil:
	case hello.Status:
		status := b.status(c.Peer, hello.Recent)
		status.Credits = b.topCredit(hello.Credits)
		_ = b.welcome(c, wire.Welcome{Status: status}) // nothing follows
	case hello.Timeline != nil:
		_ = b.welcome(c, wire.Welcome{Timeline: b.timelineOf(*hello.Timeline, c.Peer)}) // nothing follows
	case hello.Cancel != "":
		if b.locked(func() { refusal = b.cancel(hello.Cancel, c.Peer.ID, c.Peer.Role == identity.Broker) }); refusal == nil {
			_ = b.welcome(c, wire.Welcome{}) // nothing follows
		}
	case hello.Host != nil && c.Peer.Role == identity.Host, hello.Host == nil && hello.Lender != nil && c.Peer.Role == identity.Broker:
		refusal = b.serveChild(ctx, c, hello)
	case hello.Client != nil && c.Peer.Role == identity.Client:
		refusal = b.serveClient(ctx, c, hello)
	default:
		refusal = b.refuse("role", true, "a %s may not do that; ask the network's operator for an invite in the right role", c.Peer.Role)
	}
	if refusal != nil {
		_ = b.welcome(c, wire.Welcome{Refusal: refusal}) // nothing follows
	}
}

func (b *Broker) welcome(c *link.Conn, w wire.Welcome) error {
	w.Timeout, w.Grace = b.config.Timeout, b.config.Grace
	w.Others = b.roster.Brokers()
	return frame.Write(c, &w)
}

// startSession welcomes a member that stays.
func (b *Broker) startSession(ctx context.Context, c *link.Conn, w wire.Welcome) (*link.Session, error) {
	if err := b.welcome(c, w); err != nil {
		return nil, err
	}
	return link.Multiplex(ctx, c, b.config.Timeout)
}

// serveStreams runs serve for each further stream of s, until that ends.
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
