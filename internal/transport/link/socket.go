package link

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
)

// socket is the connection beneath TLS.
type socket struct {
	net.Conn
	// heard notes whether anything arrives, which on a slow link says more than whole messages do.
	heard atomic.Bool

	// writing keeps the records in order, since TLS's reader may write some too.
	writing sync.Mutex
	held    *bytes.Buffer // nil unless the socket is corked
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.heard.Store(true)
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.held != nil {
		return s.held.Write(p)
	}
	return s.Conn.Write(p)
}

// cork holds back all writes until uncork. TLS would otherwise make a system call for each record of 16 KiB.
func (s *socket) cork() {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.held, _ = buffers.Get().(*bytes.Buffer)
}

// uncork sends what has been held back, in one write.
func (s *socket) uncork() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	held := s.held
	s.held = nil
	if _, err := held.WriteTo(s.Conn); err != nil {
		return err
	}
	buffers.Put(held)
	return nil
}
