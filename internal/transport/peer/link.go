package peer

import (
	"context"
	"crypto/tls"
	"net"
	"sync/atomic"

	"golang.org/x/time/rate"
)

// uploadBurst is how far uploads may be ahead of their cap. It has room for any TLS record.
const uploadBurst = 64 << 10

// link is a TLS connection between two hosts.
type link struct {
	*tls.Conn
	batcher *batcher
	socket  *socket
	end     context.CancelFunc // ends the socket's context

	// The Net's lock guards these. member is nil unless the link is among that member's.
	member  *member
	purpose Purpose
}

// newLink puts one end of TLS, tls.Client or tls.Server, on a connection.
func (n *Net) newLink(tcp net.Conn, secure func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) *link {
	ctx, end := context.WithCancel(context.Background())
	b := newBatcher(tcp)
	s := &socket{Conn: b, ctx: ctx, net: n}
	return &link{Conn: secure(s, config), batcher: b, socket: s, end: end}
}

// Close ends the link at once. TLS's own farewell could wait for a dead host.
func (l *link) Close() error {
	l.socket.net.mu.Lock()
	defer l.socket.net.mu.Unlock()
	l.closeLocked()
	return nil
}

func (l *link) closeLocked() {
	l.end()
	_ = l.socket.Close() // a repeat does no harm
	if l.member != nil {
		delete(l.member.links, l)
		l.member = nil
		l.socket.net.openLinks[l.purpose]--
	}
}

// meter counts the bytes of one purpose's links.
type meter struct{ received, sent atomic.Uint64 }

// Bytes returns what all links for a purpose have ever carried, with TLS's own bytes.
func (n *Net) Bytes(purpose Purpose) (received, sent uint64) {
	return n.meters[purpose].received.Load(), n.meters[purpose].sent.Load()
}

// SetUpload changes the Upload of the terms. Any goroutine may call it.
func (n *Net) SetUpload(perSecond int64) {
	current := n.upload.Load()
	switch {
	case perSecond == 0:
		n.upload.Store(nil)
	case current == nil || current.Limit() != rate.Limit(perSecond):
		n.upload.Store(rate.NewLimiter(rate.Limit(perSecond), uploadBurst))
	}
}

// socket lies under TLS, where it counts a link's bytes and holds them to the cap on uploads.
type socket struct {
	net.Conn
	ctx   context.Context // ends when the link is closed
	net   *Net
	meter *meter // nil during the handshake
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if s.meter != nil {
		s.meter.received.Add(uint64(n))
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	if s.meter == nil {
		return s.Conn.Write(p)
	}
	if err := s.awaitAllowance(len(p)); err != nil {
		return 0, err
	}
	n, err := s.Conn.Write(p)
	s.meter.sent.Add(uint64(n))
	return n, err
}

// awaitAllowance returns once the cap allows so many more bytes, or the link is closed.
func (s *socket) awaitAllowance(bytes int) error {
	upload := s.net.upload.Load()
	for ; upload != nil && bytes > 0; bytes -= uploadBurst {
		if err := upload.WaitN(s.ctx, min(bytes, uploadBurst)); err != nil {
			return net.ErrClosed
		}
	}
	return nil
}
