package link

import (
	"container/list"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/ratelimit"
)

const (
	// maxStrangers bounds the connections that haven't shown a member's certificate. Past it
	// the oldest goes, so silent ones can't lock members out. A full broker's hosts fit in it.
	maxStrangers = 8192
	// This many handshakes run at once, so that after a restart the first hosts get through in time.
	handshakes = 128
	// A handshake that takes longer than handshakeTurn no longer holds up the next.
	handshakeTurn = 500 * time.Millisecond
)

// Service is a role behind a Listener.
type Service struct {
	Member *identity.Member
	// Handle serves one connection, which is closed when it returns or ctx ends.
	Handle func(ctx context.Context, c *Conn)
	// Refused hears of connections that failed at the greeting.
	Refused func(err error)
}

// Listener serves one or more roles on a port.
type Listener struct {
	tcp          net.Listener
	handshakes   *ratelimit.Queue
	maxStrangers int

	mu        sync.Mutex
	services  map[string]Service // by ALPN name
	strangers list.List          // of net.Conn, oldest first
}

// Listen binds address. Nothing is accepted until Run.
func Listen(ctx context.Context, address string) (*Listener, error) {
	tcp, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; give --listen a free address, such as :7400", err)
	}
	return NewListener(tcp), nil
}

// NewListener takes over a listener that is already bound. Nothing is accepted until Run.
func NewListener(tcp net.Listener) *Listener {
	return &Listener{
		tcp:          tcp,
		handshakes:   ratelimit.NewQueue(handshakes, handshakeTurn),
		maxStrangers: maxStrangers,
		services:     map[string]Service{},
	}
}

// Addr is the bound address.
func (l *Listener) Addr() *net.TCPAddr {
	addr, _ := l.tcp.Addr().(*net.TCPAddr)
	return addr
}

// Close releases a Listener that will not be run.
func (l *Listener) Close() error { return l.tcp.Close() }

// Offer adds a role, before or during Run.
func (l *Listener) Offer(s Service) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.services[identity.Protocol(s.Member.Role)] = s
}

// Run accepts until ctx ends, and returns when every handler has.
func (l *Listener) Run(ctx context.Context) error {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer context.AfterFunc(ctx, func() { _ = l.Close() })()
	for {
		raw, err := l.tcp.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return nil
		case err != nil: // out of descriptors, for one
			time.Sleep(50 * time.Millisecond)
		default:
			place := l.admit(raw)
			handlers.Go(func() { l.serve(ctx, raw, place) })
		}
	}
}

// admit adds a connection to the strangers, and closes the oldest if there are too many.
func (l *Listener) admit(raw net.Conn) *list.Element {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.strangers.Len() >= l.maxStrangers {
		oldest := l.strangers.Remove(l.strangers.Front()).(net.Conn)
		_ = oldest.Close()
	}
	return l.strangers.PushBack(raw)
}

// forget takes a connection off the list of strangers, if it is still there.
func (l *Listener) forget(place *list.Element) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.strangers.Remove(place)
}

func (l *Listener) serve(ctx context.Context, raw net.Conn, place *list.Element) {
	defer l.forget(place)
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	var service Service
	endTurn := func() {}
	c := &Conn{socket: &socket{Conn: raw}}
	c.Conn = tls.Server(c.socket, &tls.Config{
		MinVersion: tls.VersionTLS13,
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			service = l.choose(hello.SupportedProtos)
			if service.Member == nil {
				return nil, errors.New("no such role here")
			}
			// The costly part is next. A caller near the end of its patience isn't worth it.
			waiting, stop := context.WithTimeout(ctx, Patience-2*handshakeTurn)
			defer stop()
			end, err := l.handshakes.Take(waiting)
			if err != nil {
				return nil, err
			}
			endTurn = end
			return service.Member.ServerTLS(), nil
		},
	})
	err := c.greet(ctx)
	endTurn()
	if err != nil {
		if service.Member != nil {
			service.Refused(err)
		}
		return
	}
	c.Peer = service.Member.Identify(c.ConnectionState())
	if c.Peer.ID != "" {
		l.forget(place)
	}
	service.Handle(ctx, c)
}

func (l *Listener) choose(protocols []string) Service {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range protocols {
		if s, ok := l.services[p]; ok {
			return s
		}
	}
	return Service{}
}
