// Package memnet is a network in memory, for tests that run in fake time. A goroutine that waits on a real socket
// keeps a bubble of testing/synctest from ever advancing its clock.
package memnet

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
)

// Test runs a test in a bubble of fake time, with a network of its own. Such tests must not run in parallel.
func Test(t *testing.T, test func(*testing.T, *Network)) {
	t.Helper()
	// yamux pools its timers, which must not cross the bubble's edge.
	emptyPools()
	defer emptyPools()
	synctest.Test(t, func(t *testing.T) { test(t, &Network{listeners: map[string]*listener{}}) })
}

// emptyPools collects garbage twice, since a sync.Pool keeps its items through one collection.
func emptyPools() {
	runtime.GC()
	runtime.GC()
}

// Network is a link.Dialer that reaches only its own listeners.
type Network struct {
	mu        sync.Mutex
	listeners map[string]*listener // the latest at each address
}

// Listen binds an IP address and port, in place of any earlier listener there.
func (n *Network) Listen(address string) net.Listener {
	l := &listener{address: net.TCPAddrFromAddrPort(netip.MustParseAddrPort(address)), arrivals: make(chan net.Conn)}
	l.open, l.close = context.WithCancel(context.Background())
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners[address] = l
	return l
}

var errRefused = errors.New("connection refused")

// DialContext returns once the listener at address has accepted the connection.
func (n *Network) DialContext(ctx context.Context, _, address string) (net.Conn, error) {
	n.mu.Lock()
	l := n.listeners[address]
	n.mu.Unlock()
	if l == nil {
		return nil, errRefused
	}
	near, far := bufferedPipe()
	select {
	case l.arrivals <- far:
		return near, nil
	case <-l.open.Done():
		return nil, errors.Join(errRefused, near.Close(), far.Close())
	case <-ctx.Done():
		return nil, errors.Join(ctx.Err(), near.Close(), far.Close())
	}
}

// bufferedPipe lets both ends write before either reads, as TCP does and net.Pipe doesn't.
// Its goroutines end when both ends are closed.
func bufferedPipe() (near, far net.Conn) {
	near, nearInside := net.Pipe()
	far, farInside := net.Pipe()
	go forward(farInside, nearInside)
	go forward(nearInside, farInside)
	return near, far
}

// forward passes on all that was written before the writer hung up, and then the hang-up.
func forward(to, from net.Conn) {
	_, _ = io.Copy(to, from) // either end's closing ends the copy
	_ = to.Close()
}

type listener struct {
	address  *net.TCPAddr
	arrivals chan net.Conn
	open     context.Context
	close    context.CancelFunc
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.arrivals:
		return conn, nil
	case <-l.open.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.close()
	return nil
}

func (l *listener) Addr() net.Addr { return l.address }
