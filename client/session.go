//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/inputs"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

// session is one connection to a broker.
type session struct {
	*link.Session
	broker    string
	platforms []string // of the network's hosts, when it began
	grace     time.Duration
	dataDisk  int64
	// usable ends with the session, or with the broker's refusal of a guest.
	usable context.Context
	refuse context.CancelCauseFunc
	chunks *fetch.Chunks

	// The connection's lock guards these.
	offered    map[string]bool // by platform
	uploaded   map[*inputs.Input]bool
	inputsSeen int
}

type joiner func(context.Context, *wire.Hello) (*link.Conn, wire.Welcome, error)

func (c *connection) join(ctx context.Context, how joiner) (*session, error) {
	conn, welcome, err := how(ctx, c.hello)
	if err != nil {
		return nil, err
	}
	s := &session{broker: c.names.Broker(), platforms: welcome.Platforms, grace: welcome.Grace, dataDisk: welcome.DataDisk, offered: map[string]bool{}, uploaded: map[*inputs.Input]bool{}}
	if s.Session, err = link.Multiplex(c.life, conn, welcome.Timeout); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s.chunks = fetch.NewChunks(s.Session)
	s.usable, s.refuse = context.WithCancelCause(s.Context())
	return s, nil
}

// joinFirst gives up at once on a network that isn't there, but waits a little
// for one that is just starting, and for good for the home of a named job.
func (c *connection) joinFirst(ctx context.Context) (*session, error) {
	var retry backoff.Backoff
	for told := false; c.noted != ""; told = true {
		c.names.Prefer(c.noted)
		s, err := c.join(ctx, c.names.Rejoin)
		if err == nil || bns.IsFinal(err) {
			return s, err
		}
		if !told {
			c.display.Note("waiting for the home of the job %q: %v; if that is gone for good, `javelin cancel %[1]s` lets the job start anew", c.config.Job, err)
		}
		if !retry.Wait(ctx) {
			return nil, context.Cause(ctx)
		}
	}
	for began := time.Now(); ; {
		s, err := c.join(ctx, c.names.Join)
		if !errors.Is(err, bns.ErrNoBroker) && !wire.RefusedFor(err, wire.ReasonExpired) || time.Since(began) > 2*time.Second || !retry.Wait(ctx) {
			return s, err
		}
	}
}

func (c *connection) stayConnected(s *session) {
	var retry backoff.Backoff
	for s != nil {
		joined := time.Now()
		<-s.Context().Done()
		cause := s.Close(nil)
		if c.setSession(nil); c.life.Err() != nil {
			return
		}
		c.display.Note("lost the broker at %s (%v); reconnecting for up to %v", s.broker, cause, s.grace)
		retry.Lasted(time.Since(joined))
		if s = c.reconnect(&retry); s != nil {
			c.display.Note("reconnected, to %s", s.broker)
			c.setSession(s)
		}
	}
}

// reconnect returns nil when the client closes, or has been revoked. A job that waits too long says so itself.
func (c *connection) reconnect(retry *backoff.Backoff) (s *session) {
	atHome, stop := context.WithTimeout(c.life, mirror.MoveAfter)
	defer stop()
	barred := false
	try := func(ctx context.Context, how joiner) {
		var err error
		if s, err = c.join(ctx, how); wire.RefusedFor(err, wire.ReasonBarred) {
			barred = true
			c.shut(err)
		}
	}
	for s == nil && !barred && c.hasJobsAtHome() && retry.Wait(atHome) {
		try(atHome, c.names.Rejoin)
	}
	for soon := new(backoff.Backoff); s == nil && !barred && soon.Wait(c.life); {
		how := c.names.Join
		if c.immovable.Load() > 0 {
			how = c.names.Rejoin
		}
		try(c.life, how)
	}
	return s
}

func (c *connection) hasJobsAtHome() bool {
	return c.config.Job != "" || len(c.places)+len(c.eachPlaces) > 0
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

// awaitSession returns a live session, waiting as long as the broker would keep an unnamed job.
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
		case <-time.After(max(grace, 2*mirror.MoveAfter) - time.Since(began)):
			return nil, fmt.Errorf("no broker has been in reach for %v; run the program again when the network is back", time.Since(began).Round(time.Second))
		}
	}
}
