package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/hashicorp/yamux"
)

const (
	// chunk keeps one write from holding up the heartbeats behind it.
	chunk = 16 << 10
	// A peer is silent after this many checks, and hears from us at every second one.
	checks = 10
)

// ErrSilent is why a session ends when nothing arrives for its whole timeout.
var ErrSilent = errors.New("no heartbeat")

var errClosed = errors.New("the connection closed")

// Session carries streams, which only the end that dialed opens.
type Session struct {
	conn    *Conn
	mux     *yamux.Session
	ctx     context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	mu      sync.Mutex
	streams map[*yamux.Stream]bool
}

// Multiplex turns c into a session, which ends with ctx or after timeout of
// silence. The caller must Close it.
func Multiplex(ctx context.Context, c *Conn, timeout time.Duration) (*Session, error) {
	config := yamux.DefaultConfig()
	config.AcceptBacklog = 64
	config.MaxStreamWindowSize = 1 << 20
	config.LogOutput = io.Discard
	// Our heartbeats alone judge the peer. yamux's would end a slow but live link.
	config.EnableKeepAlive, config.StreamOpenTimeout, config.ConnectionWriteTimeout = false, 0, 24*time.Hour

	s := &Session{conn: c, streams: map[*yamux.Stream]bool{}}
	start, first := yamux.Server, s.Accept
	if c.dialed {
		start, first = yamux.Client, s.Open
	}
	s.ctx, s.end = context.WithCancelCause(ctx)
	out := newGatherer(s.ctx, c)
	var err error
	if s.mux, err = start(transport{out, s}, config); err != nil {
		return nil, s.Close(err)
	}
	s.workers.Go(func() { s.watch(timeout) })
	s.workers.Go(func() {
		_ = out.run() // the reader sees a broken connection too
		s.End(errClosed)
	})
	beats, err := first()
	if err == nil {
		err = c.SetDeadline(time.Time{})
	}
	if err != nil {
		return nil, s.Close(err)
	}
	s.workers.Go(func() { s.beat(beats, 2*timeout/checks) })
	s.workers.Go(func() {
		// io.Discard would hold 8 KiB for each of a broker's hosts.
		for beat := make([]byte, 16); ; {
			if _, err := beats.Read(beat); err != nil {
				s.End(errClosed)
				return
			}
		}
	})
	return s, nil
}

// watch counts checks, not time: after this process has been frozen, its peers
// must not all look dead.
func (s *Session) watch(timeout time.Duration) {
	tick := time.NewTicker(timeout / checks)
	defer tick.Stop()
	for missed := 0; ; {
		select {
		case <-s.ctx.Done():
			_ = s.mux.Close()
			return
		case <-tick.C:
		}
		if missed++; s.conn.socket.heard.Swap(false) {
			missed = 0
		} else if missed >= checks {
			s.End(fmt.Errorf("%w for %v", ErrSilent, timeout))
		}
	}
}

func (s *Session) beat(to io.Writer, every time.Duration) {
	tick := time.NewTicker(every)
	defer tick.Stop()
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-tick.C:
			_, _ = to.Write([]byte{0}) // a broken session shows itself to the reader
		}
	}
}

// Context ends with the session.
func (s *Session) Context() context.Context { return s.ctx }

// End stops the session without waiting. The first cause stands.
func (s *Session) End(cause error) { s.end(cause) }

// Close ends the session, waits for its goroutines, and returns why it ended.
func (s *Session) Close(cause error) error {
	if errors.Is(cause, io.EOF) || errors.Is(cause, yamux.ErrSessionShutdown) {
		cause = errClosed
	}
	s.End(cause)
	s.workers.Wait()
	return context.Cause(s.ctx)
}
