package testnet

import (
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Relay passes connections on to a server, until a test cuts them.
type Relay struct {
	// Members dial Address, and the server listens at Behind.
	Address, Behind string
	delay           time.Duration

	mu    sync.Mutex
	conns []net.Conn
}

// FreeAddress returns an address that stays the caller's, even across a
// server's restart: its loopback IP is one that nothing else here uses.
func FreeAddress() string {
	n := addresses.Add(1)
	return fmt.Sprintf("127.%d.%d.%d:7400", 1+os.Getpid()%250, 1+n/250, 1+n%250)
}

var addresses atomic.Int32

// NewRelay starts a relay that ends with the test.
func NewRelay(t testing.TB) *Relay {
	t.Helper()
	return NewLongRelay(t, 0)
}

// NewLongRelay starts a relay that adds a round trip.
func NewLongRelay(t testing.TB, roundTrip time.Duration) *Relay {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Relay{Address: listener.Addr().String(), Behind: FreeAddress(), delay: roundTrip / 2}
	var acceptor, copiers sync.WaitGroup
	acceptor.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			r.connect(near, &copiers)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		acceptor.Wait()
		r.Cut()
		copiers.Wait()
	})
	return r
}

func (r *Relay) connect(near net.Conn, copiers *sync.WaitGroup) {
	far, err := net.Dial("tcp", r.Behind)
	if err != nil {
		_ = near.Close()
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, near, far)
	for _, pair := range [][2]net.Conn{{near, far}, {far, near}} {
		copiers.Go(func() {
			delayed(pair[0], pair[1], r.delay)
			_ = pair[0].Close()
		})
	}
}

// Cut closes every connection. New ones are passed on as before.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.conns {
		_ = c.Close()
	}
	r.conns = nil
}
