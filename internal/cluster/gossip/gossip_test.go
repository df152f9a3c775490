package gossip

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/goleak"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// cable drops all that a node sends while it is cut.
type cable struct {
	memberlist.Transport
	cut atomic.Bool
	// quietDials counts the calls since the last packet. memberlist sends
	// packets to the dead for as long as it remembers them.
	quietDials atomic.Int32
}

func (c *cable) WriteTo(packet []byte, address string) (time.Time, error) {
	c.quietDials.Store(0)
	if c.cut.Load() {
		return time.Now(), nil
	}
	return c.Transport.WriteTo(packet, address)
}

func (c *cable) DialTimeout(address string, timeout time.Duration) (net.Conn, error) {
	c.quietDials.Add(1)
	if c.cut.Load() {
		return nil, net.ErrClosed
	}
	return c.Transport.DialTimeout(address, timeout)
}

type testNode struct {
	*Node
	cable
	stop func()
}

func start(t *testing.T, address, dir string, key identity.GossipKey, seeds ...string) *testNode {
	t.Helper()
	node, err := Listen(t.Context(), Config{Bind: netip.MustParseAddrPort("127.0.0.1:0"), File: filepath.Join(dir, "seeds"), Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	n := &testNode{Node: node, cable: cable{Transport: node.sockets}}
	n.transport = &n.cable
	n.probe = 50 * time.Millisecond
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- n.Run(ctx) }()
	n.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(n.stop)
	n.Announce(key, func(m *Member) { m.Broker, m.Listing.Address = true, address })
	n.Suggest(seeds)
	until(t, "the start", func() bool { return n.Address() != "" })
	return n
}

func (n *testNode) await(t *testing.T, want ...wire.Listing) {
	t.Helper()
	until(t, fmt.Sprint(want), func() bool { return slices.Equal(Merge(nil, n.Members()), want) })
}

var (
	key    = identity.GossipKey{1}
	first  = wire.Listing{Address: "127.0.0.1:1"}
	second = wire.Listing{Address: "localhost:2"}
)

func TestMembersShareTheirRoomAndTheirLeaving(t *testing.T) {
	a := start(t, first.Address, t.TempDir(), key)
	var gone atomic.Value
	a.OnGone(func(address string) { gone.Store(address) })
	b := start(t, second.Address, t.TempDir(), key, a.Address())
	a.await(t, second)
	// The longest address fits into the meta.
	changed := wire.Listing{Address: strings.Repeat("x", wire.MaxAddress), Secondary: true, Room: 1 << 30}
	b.Announce(key, func(m *Member) { m.Listing, m.NameServer = changed, true })
	a.await(t, changed)
	b.stop()
	a.await(t)
	until(t, "word of the leaving", func() bool { return gone.Load() == changed.Address })
}

func TestALongPartitionHeals(t *testing.T) {
	a := start(t, first.Address, t.TempDir(), key)
	b := start(t, second.Address, t.TempDir(), key, a.Address())
	a.await(t, second)
	b.await(t, first)
	a.cut.Store(true)
	b.cut.Store(true)
	a.await(t)
	b.await(t)
	until(t, "memberlist to forget", func() bool { return min(a.quietDials.Load(), b.quietDials.Load()) >= 3 })
	a.cut.Store(false)
	b.cut.Store(false)
	a.await(t, second)
	b.await(t, first)
}

func TestSeedsOutlastARestart(t *testing.T) {
	dir := t.TempDir()
	a := start(t, first.Address, dir, key)
	b := start(t, second.Address, t.TempDir(), key, a.Address())
	until(t, "the stored seed", func() bool {
		found, _ := filepath.Glob(a.config.File)
		return len(found) == 1
	})
	a.stop()
	start(t, first.Address, dir, key).await(t, second) // on a port that b doesn't know
	b.await(t, first)
}

func TestAnotherKeyStaysOut(t *testing.T) {
	a := start(t, first.Address, t.TempDir(), key)
	b := start(t, second.Address, t.TempDir(), identity.GossipKey{2}, a.Address())
	until(t, "two calls", func() bool { return b.quietDials.Load() >= 2 || len(a.Members()) > 0 })
	if got := append(a.Members(), b.Members()...); len(got) > 0 {
		t.Errorf("got %v", got)
	}
}

func TestARestartedServerIsNotMourned(t *testing.T) {
	var known table
	known.alive(peer{"old", "127.0.0.1:2", Member{Listing: first}})
	known.alive(peer{"new", "127.0.0.1:2", Member{Listing: first}})
	if old, last := known.dead("old"), known.dead("new"); old != "" || last != first.Address {
		t.Errorf("got %q and then %q", old, last)
	}
	for i := range 2 * maxSeeds {
		known.suggest(fmt.Sprint("127.0.0.1:", 100+i))
	}
	if got := known.absent(); len(got) != maxSeeds {
		t.Errorf("it calls on %d seeds", len(got))
	}
}

// until only turns a hang into a failure.
func until(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); <-time.After(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}
