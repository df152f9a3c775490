package link

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/hashicorp/yamux"
)

// maxStreams is far above what an honest member opens at once.
const maxStreams = 256

// ErrStreams is the refusal of a peer that opens too many streams.
var ErrStreams = errors.New("too many streams")

// Stream is one conversation. A broken session reads as io.EOF, so everything on it has a length.
type Stream struct {
	stream  *yamux.Stream
	session *Session
	written atomic.Uint64
}

// Open starts a stream.
func (s *Session) Open() (*Stream, error) { return s.adopt(s.mux.OpenStream()) }

// Accept waits for the peer's next stream.
func (s *Session) Accept() (*Stream, error) {
	stream, err := s.mux.AcceptStream()
	if err == nil && s.mux.NumStreams() > maxStreams {
		err = fmt.Errorf("%w: over %d", ErrStreams, maxStreams)
	}
	return s.adopt(stream, err)
}

// adopt records a new stream, so that the session's end can interrupt it.
func (s *Session) adopt(stream *yamux.Stream, err error) (*Stream, error) {
	if err != nil {
		s.endIfBroken()
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[stream] = true
	return &Stream{stream: stream, session: s}, nil
}

// transport is the connection as yamux sees it.
type transport struct {
	*gatherer
	intake  *intake
	session *Session
}

func (t transport) Read(p []byte) (int, error) { return t.intake.Read(p) }

// Close is called early in yamux's shutdown. From then until its end, a blocked stream
// spins, and a few hundred of those starve a broker. A past deadline lets them out.
func (t transport) Close() error {
	t.session.mu.Lock()
	for stream := range t.session.streams {
		interrupt(stream)
	}
	t.session.mu.Unlock()
	return t.gatherer.Close()
}

func interrupt(stream *yamux.Stream) { _ = stream.SetDeadline(time.Unix(1, 0)) } // it can't fail

// endIfBroken reports whether the connection has broken, and then ends the session at once. So whoever sees a stream
// fail can tell from the session's context whether the link was to blame.
func (s *Session) endIfBroken() (broken bool) {
	if !s.mux.IsClosed() {
		return false
	}
	s.End(errClosed)
	return true
}

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	if err == nil {
		return n, nil
	}
	if broken := s.session.endIfBroken(); broken {
		return n, io.EOF
	}
	return n, err
}

// Write waits for the peer to read. If the peer stops for too long, the session ends with ErrBacklog.
func (s *Stream) Write(p []byte) (int, error) {
	s.session.writers.Add(1)
	defer s.session.writers.Add(-1)
	written := 0
	for part := range slices.Chunk(p, maxWrite) {
		n, err := s.stream.Write(part)
		written += n
		s.written.Add(uint64(n))
		if err != nil {
			if broken := s.session.endIfBroken(); broken {
				return written, errClosed
			}
			return written, err
		}
		s.session.wrote.Store(true)
	}
	return written, nil
}

// Written is how many bytes this end has sent.
func (s *Stream) Written() uint64 { return s.written.Load() }

// CloseWrite tells the peer that nothing more will come.
func (s *Stream) CloseWrite() error { return s.stream.Close() }

// Close also wakes whoever is blocked on this end.
func (s *Stream) Close() error {
	s.session.mu.Lock()
	delete(s.session.streams, s.stream)
	s.session.mu.Unlock()
	interrupt(s.stream)
	return s.stream.Close()
}
