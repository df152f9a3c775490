package peer

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"golang.org/x/time/rate"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxStrangers bounds the callers that have no link yet, and callsPerSecond how fast new ones are taken.
	maxStrangers   = 128
	callsPerSecond = 500
	// linkWithin bounds all that comes before a link: connecting, the handshake, the call and its answer.
	linkWithin = 5 * time.Second
	// introductionWithin is how long a caller may be ahead of the broker's word about it.
	introductionWithin = 2 * time.Second
	// maxGreeting bounds a call, and its answer.
	maxGreeting = 1 << 10
)

var errUnknownPurpose = errors.New("this host takes no links for that purpose")

// accept takes calls until the port closes.
func (n *Net) accept(p *port) {
	pace := rate.NewLimiter(callsPerSecond, maxStrangers)
	for pace.Wait(p.ctx) == nil {
		tcp, err := p.listener.Accept()
		switch {
		case err != nil: // the port has closed, or descriptors have run out for now
		case !p.takesCallFrom(addressOf(tcp.RemoteAddr()).Addr()):
			_ = tcp.Close()
		default:
			p.addStranger(tcp)
			p.workers.Go(func() { n.serve(p, tcp) })
		}
	}
}

func (n *Net) serve(p *port, tcp net.Conn) {
	l := n.newLink(tcp, tls.Server, n.self.AcceptHostTLS())
	defer l.Close()
	stopWatching := context.AfterFunc(p.ctx, func() { _ = l.Close() })
	defer stopWatching()
	handle, err := n.answer(p, l)
	p.removeStranger(tcp)
	if err == nil {
		handle()
	}
}

// answer takes or refuses a call. It returns what serves the link.
func (n *Net) answer(p *port, l *link) (handle func(), err error) {
	if err := l.SetDeadline(time.Now().Add(linkWithin)); err != nil {
		return nil, err
	}
	call, err := frame.Read[wire.PeerCall](l, maxGreeting)
	if err != nil {
		return nil, err
	}
	id := n.self.Identify(l.ConnectionState()).ID
	key := circleKey{call.Job, Purpose(call.Purpose)}
	handler := n.handlerFor(key.purpose)
	if handler == nil {
		return nil, refuse(l, errUnknownPurpose)
	}
	n.awaitIntroduction(l.socket.ctx, key, id)
	if err := n.enter(p, key, id, l); err != nil {
		return nil, refuse(l, err)
	}
	if err := frame.Write(l, &wire.Receipt{}); err != nil {
		return nil, err
	}
	handle = func() { handler(l.socket.ctx, call.Job, id, l) }
	return handle, l.SetDeadline(time.Time{})
}

// refuse tells a caller why it gets no link, and returns that cause.
func refuse(l *link, cause error) error {
	_ = frame.Write(l, &wire.Receipt{Refusal: &wire.Refusal{Reason: "link", Message: cause.Error()}}) // it is closed next
	return cause
}

func (n *Net) handlerFor(purpose Purpose) Handler {
	if purpose >= purposes {
		return nil
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.handlers[purpose]
}

// awaitIntroduction waits a moment for a caller's, since two hosts hear from the broker at different times.
func (n *Net) awaitIntroduction(ctx context.Context, key circleKey, id string) {
	ctx, cancel := context.WithTimeout(ctx, introductionWithin)
	defer cancel()
	for ctx.Err() == nil {
		n.mu.Lock()
		isKnown := n.circles[key][id] != nil
		next := n.introduced
		n.mu.Unlock()
		if isKnown {
			return
		}
		select {
		case <-next:
		case <-ctx.Done():
		}
	}
}
