//go:build !javelin_guest

package client

import (
	"bufio"
	"context"
	"sync"

	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

// stream is a job's stream, with a goroutine that writes and one that reads. After close, both
// end once the broker has read everything and hung up. The connection waits for them.
type stream struct {
	out  *link.Outbox[wire.FromClient]
	in   chan wire.ToClient // closed if the stream breaks
	left chan struct{}      // closed when the job no longer listens

	closing sync.Once
}

// openStream fails only if the client is closed. Any other failure shows as a broken stream.
func (c *connection) openStream(s *session, greeting mirror.Greeting) (*stream, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return nil, context.Cause(c.open)
	}
	st := &stream{
		out:  link.NewOutbox[wire.FromClient](),
		in:   make(chan wire.ToClient),
		left: make(chan struct{}),
	}
	c.streams.Go(func() {
		defer close(st.in)
		conn, err := s.Open()
		if err != nil {
			return
		}
		defer conn.Close()
		if err := greet(conn, greeting); err != nil {
			return
		}
		c.streams.Go(func() {
			_ = st.out.Run(s.Context(), conn) // the reader sees a broken stream too
			_ = conn.CloseWrite()
		})
		st.read(s, conn)
	})
	return st, nil
}

// greet opens a job, in one write if it is small.
func greet(conn *link.Stream, greeting mirror.Greeting) error {
	w := bufio.NewWriterSize(conn, 1<<10)
	if err := frame.Write(w, &wire.Request{Open: &greeting.Open}); err != nil {
		return err
	}
	for i := range greeting.Ledger {
		if err := frame.Write(w, &greeting.Ledger[i]); err != nil {
			return err
		}
	}
	if greeting.Feed != nil {
		if err := frame.Write(w, &wire.FromClient{Feed: greeting.Feed}); err != nil {
			return err
		}
	}
	return w.Flush()
}

func (st *stream) read(s *session, conn *link.Stream) {
	for {
		msg, err := frame.Read[wire.ToClient](conn, limit.Frame)
		if err != nil {
			return
		}
		select {
		case st.in <- msg:
		case <-st.left:
		case <-s.Context().Done():
			return
		}
	}
}

// close ends the stream once all is sent, with the farewell unless that is nil. Only the first call counts.
func (st *stream) close(farewell *wire.FromClient) {
	st.closing.Do(func() {
		if farewell != nil {
			st.out.Put(*farewell)
		}
		st.out.Close()
		close(st.left)
	})
}
