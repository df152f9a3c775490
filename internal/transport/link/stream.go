package link

import (
	"errors"
	"fmt"
	"io"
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

func (s *Session) adopt(stream *yamux.Stream, err error) (*Stream, error) {
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.streams[stream] = true
	return &Stream{stream, s}, nil
}

// transport is the connection as yamux has it.
type transport struct {
	*gatherer
	session *Session
}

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

func (s *Stream) Read(p []byte) (int, error) {
	n, err := s.stream.Read(p)
	if err != nil && s.session.mux.IsClosed() {
		err = io.EOF
	}
	return n, err
}

func (s *Stream) Write(p []byte) (int, error) {
	for written := 0; written < len(p); {
		n, err := s.stream.Write(p[written:min(len(p), written+chunk)])
		if written += n; err != nil && s.session.mux.IsClosed() {
			return written, errClosed
		} else if err != nil {
			return written, err
		}
	}
	return len(p), nil
}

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
