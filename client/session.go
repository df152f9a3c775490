//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/backoff"
	"github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/wire"
)

// session is one connection to a broker.
type session struct {
	*link.Session
	platforms []string // of the broker's hosts, when it began
	grace     time.Duration
	// usable ends with the session, or with the broker's refusal of a guest.
	usable  context.Context
	refuse  context.CancelCauseFunc
	offered map[string]bool // by platform; the connection's lock guards it
}

type joiner func(context.Context, *wire.Hello) (*link.Conn, wire.Welcome, error)

func (c *connection) join(ctx context.Context, how joiner) (*session, error) {
	conn, welcome, err := how(ctx, c.hello)
	if err != nil {
		return nil, err
	}
	s := &session{platforms: welcome.Platforms, grace: welcome.Grace, offered: map[string]bool{}}
	if s.Session, err = link.Multiplex(c.life, conn, welcome.Timeout); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s.usable, s.refuse = context.WithCancelCause(s.Context())
	return s, nil
}

// joinFirst gives up at once on a network that isn't there, but waits a little
// for one that is just starting.
func (c *connection) joinFirst(ctx context.Context) (*session, error) {
	var retry backoff.Backoff
	for began := time.Now(); ; {
		s, err := c.join(ctx, c.names.Join)
		if !errors.Is(err, bns.ErrNoBroker) || time.Since(began) > link.Patience/2 || !retry.Wait(ctx) {
			return s, err
		}
	}
}

func (c *connection) stayConnected(s *session) {
	var retry backoff.Backoff
	for {
		joined := time.Now()
		<-s.Context().Done()
		cause := s.Close(nil)
		c.setSession(nil)
		if c.life.Err() != nil {
			return
		}
		c.display.Note("lost the broker at %s (%v); reconnecting for up to %v", c.names.Broker(), cause, s.grace)
		retry.Lasted(time.Since(joined))
		for s = nil; s == nil; {
			if !retry.Wait(c.life) {
				return
			}
			s, _ = c.join(c.life, c.rejoiner()) // a job that waits too long says so
		}
		c.display.Note("reconnected")
		c.setSession(s)
	}
}

// rejoiner keeps to the same broker while that is the home of some job.
func (c *connection) rejoiner() joiner {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.summary.running > 0 {
		return c.names.Rejoin
	}
	return c.names.Join
}

func (c *connection) setSession(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session = s; s != nil {
		c.grace = s.grace
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// awaitSession returns a live session, waiting as long as the broker would keep a job.
func (c *connection) awaitSession(ctx context.Context) (*session, error) {
	for began := time.Now(); ; {
		c.mu.Lock()
		s, changed, grace := c.session, c.changed, c.grace
		c.mu.Unlock()
		if s != nil && s.Context().Err() == nil {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(grace - time.Since(began)):
			return nil, fmt.Errorf("the broker has been out of reach for %v, so the job is lost; run the program again when the network is back", grace)
		}
	}
}

// offer sends the guests for these platforms, each once it is built.
func (c *connection) offer(s *session, platforms []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, platform := range platforms {
		if p := c.programs.byPlatform[platform]; p != nil && !s.offered[platform] && c.open.Err() == nil {
			s.offered[platform] = true
			c.workers.Go(func() { c.upload(s, p) })
		}
	}
}

func (c *connection) upload(s *session, p *program) {
	select {
	case <-p.built:
	case <-s.Context().Done():
		return
	}
	if p.err != nil {
		if c.open.Err() == nil {
			c.display.Note("hosts on %s can't take part: %v", p.Platform, p.err)
		}
		return
	}
	// Any other error means a broken session, and the next one is offered the guest again.
	if refusal, _ := s.send(p); refusal != nil {
		s.refuse(refusal)
	}
}

func (s *session) send(p *program) (*wire.Refusal, error) {
	stream, err := s.Open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err := frame.Write(stream, &wire.Request{Upload: &p.Guest}); err != nil {
		return nil, err
	}
	receipt, err := frame.Read[wire.Receipt](stream, limit.SmallFrame)
	if err != nil || !receipt.Send {
		return receipt.Refusal, err
	}
	// A broker that can't store the guest answers without reading it all.
	written := make(chan struct{})
	go func() {
		defer close(written)
		_, _ = stream.Write(p.data)
	}()
	receipt, err = frame.Read[wire.Receipt](stream, limit.SmallFrame)
	_ = stream.Close()
	<-written
	return receipt.Refusal, err
}
