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
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/researcher/inputs"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

// startingFor is how long a new client waits for a network that has no broker yet.
const startingFor = 2 * time.Second

// session is one connection to a broker.
type session struct {
	*link.Session
	broker clientdir.Home
	// These are from the broker's Welcome.
	platforms []string
	grace     time.Duration
	dataDisk  int64
	features  wire.Features
	// usable ends with the session, or with the broker's refusal of a guest.
	usable context.Context
	refuse context.CancelCauseFunc
	chunks *fetch.Chunks
	// isLater says that the session replaces one that was lost.
	isLater bool

	// The connection's lock guards the fields below.
	offered  map[string]bool // the platforms whose guests have been offered
	uploaded map[*inputs.Input]bool
	// inputsSeen is how many of the client's inputs offerInputs has looked at.
	inputsSeen int
}

// joiner is bns.Client's Join, for any broker, or its Rejoin, for the last one.
type joiner func(context.Context, *wire.Hello) (*link.Conn, wire.Welcome, error)

func (c *connection) join(ctx context.Context, how joiner) (*session, error) {
	conn, welcome, err := how(ctx, c.hello)
	if err != nil {
		return nil, err
	}
	streams, err := link.Multiplex(c.life, conn, welcome.Timeout)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	s := &session{
		Session:   streams,
		broker:    clientdir.Home{Address: c.names.Broker(), ID: c.names.BrokerID(conn)},
		platforms: welcome.Platforms,
		grace:     welcome.Grace,
		dataDisk:  welcome.DataDisk,
		features:  welcome.Features,
		chunks:    fetch.NewChunks(streams),
		offered:   map[string]bool{},
		uploaded:  map[*inputs.Input]bool{},
	}
	s.usable, s.refuse = context.WithCancelCause(s.Context())
	return s, nil
}

// joinFirst makes the connection's first session.
func (c *connection) joinFirst(ctx context.Context) (*session, error) {
	if c.noted.Address != "" {
		return c.joinHome(ctx)
	}
	return c.joinAny(ctx)
}

// joinHome waits without limit for the broker that has the connection's named jobs.
func (c *connection) joinHome(ctx context.Context) (*session, error) {
	var retry backoff.Backoff
	for try := 1; ; try++ {
		s, err := c.tryHome(ctx)
		if err == nil || bns.IsFinal(err) {
			return s, err
		}
		if try == 1 {
			c.display.Note("waiting for the home of the job %q: %v; "+
				"if that is gone for good, `javelin cancel %[1]s` lets the job start anew", c.config.Job, err)
		}
		if !retry.Wait(ctx) {
			return nil, context.Cause(ctx)
		}
	}
}

// tryHome looks for the noted home by its identity. Where that tells nothing, it looks for the name's jobs:
// release 1 noted only an address, and a broker that has enrolled again has a new identity.
func (c *connection) tryHome(ctx context.Context) (*session, error) {
	c.names.Prefer(c.noted.Address)
	s, err := c.join(ctx, c.knownAs(c.noted.ID))
	if err == nil || c.noted.ID != "" && !errors.Is(err, bns.ErrOtherBroker) {
		return s, err
	}
	status, _ := c.names.Status(ctx) // the first error says more
	for _, job := range status.Jobs {
		if job.Name == c.config.Job && job.Owner == c.names.Member.ID {
			c.names.Prefer(job.Broker)
			return c.join(ctx, c.names.Rejoin)
		}
	}
	return nil, err
}

// knownAs joins the broker with this identity, wherever it is now. With no identity, it joins the last address.
func (c *connection) knownAs(id string) joiner {
	if id == "" {
		return c.names.Rejoin
	}
	return func(ctx context.Context, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
		return c.names.RejoinByID(ctx, id, hello)
	}
}

// joinAny gives up at once on a network that isn't there. It waits a little for
// one that is just starting, and for the renewal of its own certificate.
func (c *connection) joinAny(ctx context.Context) (*session, error) {
	var retry backoff.Backoff
	began := time.Now()
	for {
		s, err := c.join(ctx, c.names.Join)
		mayPass := errors.Is(err, bns.ErrNoBroker) || wire.RefusedFor(err, wire.ReasonExpired)
		if !mayPass || time.Since(began) > startingFor {
			return s, err
		}
		if !retry.Wait(ctx) {
			return nil, err
		}
	}
}

// stayConnected replaces each session that ends, for as long as the client lives.
func (c *connection) stayConnected(s *session) {
	var retry backoff.Backoff
	for s != nil {
		joined := time.Now()
		<-s.Context().Done()
		cause := s.Close(nil)
		c.setSession(nil)
		if c.life.Err() != nil {
			return
		}
		c.display.Note("lost the broker at %s (%v); reconnecting for up to %v", s.broker.Address, cause, s.grace)
		retry.Lasted(time.Since(joined))
		s = c.reconnect(s.broker.ID, &retry)
		if s != nil {
			s.isLater = true
			c.display.Note("reconnected, to %s", s.broker.Address)
			c.setSession(s)
		}
	}
}

// reconnect tries the lost broker for a while, and then any. It has no time limit, since each job has
// its own in awaitSession. It returns nil when the client closes, or has been revoked.
func (c *connection) reconnect(lostID string, retry *backoff.Backoff) *session {
	s, err := c.rejoinHome(retry)
	if s == nil && err == nil {
		s, err = c.rejoinNetwork(lostID)
	}
	if err != nil {
		c.shut(err)
	}
	return s
}

// rejoinHome tries the lost broker until it is time to move the jobs. Its only error is a revocation.
func (c *connection) rejoinHome(retry *backoff.Backoff) (*session, error) {
	ctx, stop := context.WithTimeout(c.life, mirror.MoveAfter)
	defer stop()
	for c.hasJobsAtHome() && retry.Wait(ctx) {
		s, err := c.join(ctx, c.names.Rejoin)
		if err == nil || wire.RefusedFor(err, wire.ReasonBarred) {
			return s, err
		}
	}
	return nil, nil
}

// rejoinNetwork tries any broker, except while a job can't move. Its only error is a revocation.
func (c *connection) rejoinNetwork(lostID string) (*session, error) {
	var retry backoff.Backoff
	for retry.Wait(c.life) {
		how := c.names.Join
		if c.immovable.Load() > 0 {
			how = c.knownAs(lostID)
		}
		s, err := c.join(c.life, how)
		if err == nil || wire.RefusedFor(err, wire.ReasonBarred) {
			return s, err
		}
	}
	return nil, nil
}

func (c *connection) hasJobsAtHome() bool {
	return c.config.Job != "" || c.hasOpenJobs()
}

func (c *connection) setSession(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session = s
	if s != nil {
		c.grace = s.grace
		c.features = s.features
	}
	close(c.changed)
	c.changed = make(chan struct{})
}

// awaitSession returns a live session, waiting as long as the broker would keep an unnamed job.
func (c *connection) awaitSession(ctx context.Context) (*session, error) {
	began := time.Now()
	for {
		c.mu.Lock()
		s, changed := c.session, c.changed
		patience := max(c.grace, 2*mirror.MoveAfter)
		c.mu.Unlock()
		if s != nil && s.Context().Err() == nil {
			return s, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(patience - time.Since(began)):
			return nil, fmt.Errorf("no broker has been in reach for %v; run the program again when the network is back",
				time.Since(began).Round(time.Second))
		}
	}
}
