package link

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// maxWrite keeps one write from holding up the heartbeats behind it.
const maxWrite = 16 << 10

var errClosed = errors.New("the connection closed")

// Session carries streams, which only the end that dialed opens.
type Session struct {
	conn    *Conn
	mux     *yamux.Session
	ctx     context.Context
	end     context.CancelCauseFunc
	workers sync.WaitGroup

	// What the streams' writers tell the watchdog. Heartbeats don't count.
	writers atomic.Int32 // the calls of Stream.Write that are under way
	wrote   atomic.Bool  // some bytes have left since the last check

	mu      sync.Mutex
	streams map[*yamux.Stream]bool
}

// Multiplex turns c into a session, which ends with ctx, after timeout of
// silence, or when the peer stops reading. The caller must Close it.
func Multiplex(ctx context.Context, c *Conn, timeout time.Duration) (*Session, error) {
	s := &Session{conn: c, streams: map[*yamux.Stream]bool{}}
	s.ctx, s.end = context.WithCancelCause(ctx)
	startMux, firstStream := yamux.Server, s.Accept
	if c.dialed {
		startMux = yamux.Client
		firstStream = s.Open
	}
	out := newGatherer(s.ctx, c)
	mux, err := startMux(transport{gatherer: out, intake: &intake{from: c}, session: s}, muxConfig())
	if err != nil {
		return nil, s.Close(err)
	}
	s.mux = mux
	s.workers.Go(func() {
		s.watch(timeout)
		_ = s.mux.Close() // the session's cause is already set
	})
	s.workers.Go(func() {
		_ = out.run() // the reader sees a broken connection too
		s.End(errClosed)
	})

	heartbeats, err := firstStream()
	if err != nil {
		return nil, s.Close(err)
	}
	if err := c.SetDeadline(time.Time{}); err != nil {
		return nil, s.Close(err)
	}
	s.workers.Go(func() { s.sendHeartbeats(heartbeats.stream, timeout) })
	s.workers.Go(func() { s.discardHeartbeats(heartbeats) })
	return s, nil
}

func muxConfig() *yamux.Config {
	config := yamux.DefaultConfig()
	config.AcceptBacklog = 64
	config.MaxStreamWindowSize = 1 << 20
	config.LogOutput = io.Discard
	// Session.watch alone judges the peer. yamux's timeouts would end a slow but live link.
	config.EnableKeepAlive = false
	config.StreamOpenTimeout = 0
	config.ConnectionWriteTimeout = 24 * time.Hour
	return config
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
