// Package peer makes the direct links between hosts that a broker has introduced to each other.
//
// A link is one TLS connection, for one job and one purpose. The caller sends nothing but its TLS greeting until it
// has checked that the certificate is that of the member it wants. It then names the job and the purpose, and the
// other end takes the link only if it too has been introduced to the caller for those. A link lasts no longer than
// the introduction on either end.
package peer

import (
	"context"
	"net"
	"sync"
	"sync/atomic"

	"golang.org/x/time/rate"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
)

// Purpose is what a link carries. The numbers are part of the protocol.
type Purpose uint8

// The purposes.
const (
	Data Purpose = iota
	Ranks

	purposes = iota
)

// Handler serves a link that the member id has made. ctx ends when the link is closed, and the link is closed when
// the handler returns.
type Handler = func(ctx context.Context, job wire.JobID, id string, conn net.Conn)

// Net is a host's direct links. It makes and takes none until Apply. It is safe for concurrent use, except that only
// one goroutine may call Apply and Close.
type Net struct {
	self   *identity.Member
	meters [purposes]meter
	// upload is shared by all links, and is nil while there is no cap.
	upload atomic.Pointer[rate.Limiter]

	mu       sync.Mutex
	handlers [purposes]Handler
	port     *port // nil while the host takes no links
	trouble  error // why it has no port, though its terms allow one
	circles  map[circleKey]map[string]*member
	// introduced is closed and replaced at each introduction, to wake the callers that wait for theirs.
	introduced chan struct{}
	openLinks  [purposes]int
}

// New starts nothing.
func New(self *identity.Member) *Net {
	return &Net{self: self, circles: map[circleKey]map[string]*member{}, introduced: make(chan struct{})}
}

// ID is the host's own.
func (n *Net) ID() string { return n.self.ID }

// Handle sets what serves the links that others make for a purpose. Without a handler they are refused.
func (n *Net) Handle(purpose Purpose, handler Handler) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.handlers[purpose] = handler
}

// Apply listens as the terms say, or stops listening. Links outlast it unless the mode or the address has changed.
// If it can't listen, the host makes no links either, and Trouble says why.
func (n *Net) Apply(ctx context.Context, terms Terms) {
	n.SetUpload(terms.Upload)
	current := n.currentPort()
	if current != nil && current.mode == terms.Mode && current.wish == terms.Listen {
		return
	}
	n.Close()
	if !terms.Mode.IsOn() {
		return
	}
	opened, err := openPort(ctx, terms)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.port = opened
	n.trouble = err
	if opened != nil {
		opened.workers.Go(func() { n.accept(opened) })
	}
}

// Close stops listening, closes all links, and waits for their handlers. Introductions stand, for the next Apply.
func (n *Net) Close() {
	n.mu.Lock()
	closing := n.port
	n.port = nil
	n.trouble = nil
	for _, circle := range n.circles {
		for _, m := range circle {
			m.hangUp()
		}
	}
	n.mu.Unlock()
	if closing != nil {
		closing.close()
	}
}

// Trouble returns why the latest Apply couldn't listen, or nil.
func (n *Net) Trouble() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.trouble
}

// Address is where the host listens. It is empty while the host takes no links.
func (n *Net) Address() string {
	if p := n.currentPort(); p != nil {
		return p.bound.String()
	}
	return ""
}

// Offer is what the host tells its broker. It is nil while the host takes no links.
func (n *Net) Offer() *wire.PeerOffer {
	if p := n.currentPort(); p != nil {
		return p.offer(interfaceAddresses)
	}
	return nil
}

func (n *Net) currentPort() *port {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.port
}
