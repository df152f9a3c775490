//go:build unix

package e2e

import (
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/identity"
)

// idleBroker is the listing of a primary with the default room.
func idleBroker(s *testnet.Server) wire.Listing { return wire.Listing{Address: s.Listen, Room: 5000} }

// fixedBNS starts a name server whose address nothing else takes when it is killed.
func fixedBNS(t *testing.T) *testnet.Network {
	t.Helper()
	return testnet.BNS(t, "--listen", testnet.FreeAddress())
}

// rosterWatcher is a member inside the test that asks brokers whom they know.
type rosterWatcher struct {
	t     *testing.T
	names *bns.Client
}

// watchRosters needs the BNS to be up.
func watchRosters(t *testing.T, n *testnet.Network) rosterWatcher {
	t.Helper()
	names, err := bns.Enrol(t.Context(), bns.Enrolment{Invite: n.Invite("client")})
	if err != nil {
		t.Fatal(err)
	}
	return rosterWatcher{t, names}
}

// await waits until a broker tells members of exactly these others.
func (w rosterWatcher) await(broker string, others ...wire.Listing) {
	w.t.Helper()
	testnet.Until(w.t, "the roster of "+broker, func() bool {
		conn, welcome, err := w.names.Greet(w.t.Context(), broker, &wire.Hello{Status: true})
		if err != nil {
			return false
		}
		_ = conn.Close()
		return slices.Equal(welcome.Others, others)
	})
}

func TestBrokersKeepTrackOfEachOtherWithNoBNS(t *testing.T) {
	t.Parallel()
	n := fixedBNS(t)
	a := n.NewBroker()
	b := n.NewBroker("--secondary", "--max-hosts", "3")
	rosters := watchRosters(t, n)
	secondary := wire.Listing{Address: b.Listen, Secondary: true, Room: 3}
	a.Await(`gossiping.* at=` + strings.Replace(a.Listen, ":7400", ":7401", 1))
	b.Await("joined gossip.*" + a.Listen)
	rosters.await(a.Listen, secondary)
	n.BNS.Kill()
	b.Kill()
	rosters.await(a.Listen)
	b.Restart()
	b.Await("broker ready")
	rosters.await(a.Listen, secondary)
	rosters.await(b.Listen, idleBroker(a))
	b.Signal(syscall.SIGTERM)
	b.Output()
	rosters.await(a.Listen)
}

func TestAFrozenBrokerThatWasGivenUpComesBack(t *testing.T) {
	t.Parallel()
	n := fixedBNS(t)
	a, b, rosters := n.NewBroker(), n.NewBroker(), watchRosters(t, n)
	a.Await("joined gossip.*" + b.Listen)
	b.Await("joined gossip.*" + a.Listen)
	n.BNS.Kill()
	b.Signal(syscall.SIGSTOP)
	rosters.await(a.Listen)
	// A new run has nothing of the old one's but its files.
	a.Restart()
	a.Await("broker ready")
	b.Signal(syscall.SIGCONT)
	rosters.await(a.Listen, idleBroker(b))
	rosters.await(b.Listen, idleBroker(a))
}

func TestTheBNSStandsInForBlockedGossip(t *testing.T) {
	t.Parallel()
	n := fixedBNS(t)
	a, rosters := n.NewBroker(), watchRosters(t, n)
	// With the wrong key it can neither hear nor be heard. It takes that from its file while the BNS is frozen.
	b := n.NewBroker()
	b.Signal(syscall.SIGTERM)
	b.Output()
	file := filepath.Join(b.Dir, "roster.json")
	stored, err := os.ReadFile(file)
	if err == nil {
		err = os.WriteFile(file, regexp.MustCompile(`(?s)\[.*\]`).ReplaceAll(stored, []byte("[1]")), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	rosters.await(a.Listen)
	n.BNS.Signal(syscall.SIGSTOP)
	b.Restart()
	b.Await("gossiping")
	n.BNS.Signal(syscall.SIGCONT)
	rosters.await(a.Listen, idleBroker(b))
	rosters.await(b.Listen, idleBroker(a))
	if strings.Contains(b.Stderr(), "joined gossip") {
		t.Error("the gossip wasn't blocked")
	}
	b.Kill()
	rosters.await(a.Listen)
}

func TestKnownMembersJoinWithNoBNS(t *testing.T) {
	t.Parallel()
	n := fixedBNS(t)
	// Each broker gets one host, so the client has one wherever it goes.
	a := n.NewBroker("--max-hosts", "1")
	b := n.NewBroker("--max-hosts", "1")
	n.Host("h")
	hostDir, settings := t.TempDir(), "XDG_CONFIG_HOME="+t.TempDir()
	host := n.Host("restarted", "--dir", hostDir)
	run := func() {
		cmd := exec.Command(probe(t), "-invite", n.Invite("client"))
		cmd.Env = []string{settings}
		want(t, testnet.Start(t, cmd).Output(), "8")
	}
	run()
	if strings.Contains(host.Stderr(), "broker="+a.Listen) {
		a, b = b, a
	}
	n.BNS.Kill()
	host.Kill()
	n.Host("restarted", "--dir", hostDir).Await("broker=" + b.Listen)
	a.Kill()
	run()
}

func TestHostsFillEveryBrokerAndThenWait(t *testing.T) {
	t.Parallel()
	n := fixedBNS(t)
	secondary := n.NewBroker("--secondary", "--max-hosts", "1")
	submit(t, n, "").Fails("only secondary brokers.*without --secondary")
	primary := n.NewBroker("--max-hosts", "1")
	rosters := watchRosters(t, n)
	first := n.Host("first")
	n.Host("second")
	rosters.await(primary.Listen, wire.Listing{Address: secondary.Listen, Secondary: true})
	third := n.StartHost("third")
	third.Await("all brokers are full, so this host waits")
	first.Kill()
	third.Await("lending slots")
}

func TestASecondBNSTakesOver(t *testing.T) {
	t.Parallel()
	n := fixedBNS(t)
	broker, hostDir := n.NewBroker(), t.TempDir()
	n.Host("early", "--dir", hostDir).Kill()
	word := testnet.Javelin(t, "bns", "invite", "--dir", n.Dir).Output()
	n.NewServer("bns", "--replicate", n.Invite("broker")).Fails("invite for a broker.*javelin bns invite")
	n.NewServer("broker", "--invite", word).Fails("for a second name server")
	wrong := testnet.FreeAddress()
	n.NewServer("bns", "--replicate", word, "--advertise", wrong).Fails(regexp.QuoteMeta(wrong) + " can't be reached")

	second := n.NewServer("bns", "--replicate", word)
	second.Await("name service ready")
	var both string
	for dir, order := range map[string][]string{n.Dir: {n.BNS.Address(), second.Listen}, second.Dir: {second.Listen, n.BNS.Address()}} {
		both = testnet.Javelin(t, "invite", "--dir", dir, "host").Output()
		if invite, err := identity.ParseInvite(both); err != nil || !slices.Equal(invite.Addresses, order) {
			t.Fatalf("an invite lists %v, want %v: %v", invite.Addresses, order, err)
		}
	}
	second.Await("broker listed.*" + broker.Listen)
	n.Host("early", "--dir", hostDir).Kill()
	n.BNS.Kill()
	broker.Kill()
	second.Restart()

	// Only the second name server knows the late broker.
	late := n.NewServer("broker", "--invite", testnet.Javelin(t, "invite", "--dir", second.Dir, "broker").Output())
	late.Await("broker registered")
	n.Host("early", "--dir", hostDir).Await("broker=" + late.Listen)
	n.Host("new", "--invite", both)
	if log := n.BNS.Stderr() + second.Stderr(); plain.HideInvites(log) != log {
		t.Error("a log holds an invite")
	}
}

func TestTheWrongAddressIsAdvertised(t *testing.T) {
	t.Parallel()
	closed := testnet.FreeAddress()
	n := testnet.Up(t)
	for address, reason := range map[string]string{closed: closed + " can't be reached", n.BNS.Address(): "another broker answers at " + n.BNS.Address()} {
		n.NewServer("broker", "--invite", n.Invite("broker"), "--advertise", address).Fails("javelin: .*" + regexp.QuoteMeta(reason) + ".*give --advertise")
	}
	if brokers := n.Status().Brokers; len(brokers) != 1 {
		t.Errorf("the brokers are %+v", brokers)
	}
	// A router may not let a machine reach its own public address.
	testnet.Up(t, "--advertise", closed)

	named := n.StartBroker("--advertise", "localhost")
	named.Await("joined gossip.*" + n.BNS.Address())
	n.BNS.Await("joined gossip.*localhost:")
	if started := strings.Count(n.BNS.Stderr(), "msg=gossiping"); started != 1 {
		t.Errorf("javelin up has %d gossip members", started)
	}
	_, taken, _ := net.SplitHostPort(named.Await(`gossiping at=(\S+)`)[1])
	n.NewServer("bns", "--listen", "127.0.0.1:0", "--gossip-port", taken).Fails("give --gossip-port a port that is free")
}

func TestARetryStormStaysSmallAndEnds(t *testing.T) {
	t.Parallel()
	const refusals = 3
	hosts := int32(500)
	if testnet.Race() {
		hosts = 50 // handshakes cost ten times as much, and would starve the other tests
	}
	n := fixedBNS(t)
	broker := n.NewBroker("--max-hosts", "1")
	n.Host("first")
	agent := n.StartHost("real")
	agent.Await("all brokers are full")

	// The crowd joins as hosts do, without a process each.
	invite := n.Invite("host")
	var refused, joined, tries atomic.Int32
	var crowd sync.WaitGroup
	t.Cleanup(crowd.Wait)
	for range hosts {
		crowd.Go(func() {
			names, err := bns.Enrol(t.Context(), bns.Enrolment{Invite: invite, Log: slog.New(slog.DiscardHandler)}) // with a log, it waits
			if err != nil {
				t.Error(err)
				return
			}
			var retry backoff.Backoff
			for try := 1; try == 1 || retry.Wait(t.Context()); try++ {
				tries.Add(1)
				conn, _, err := names.Join(t.Context(), &wire.Hello{Host: &wire.HostHello{Slots: 1, Class: "none"}})
				if err == nil {
					joined.Add(1)
					_ = conn.Close()
					return
				}
				if try == refusals {
					refused.Add(1)
				}
			}
		})
	}
	testnet.Until(t, "the refusals", func() bool { return refused.Load() == hosts })
	// Each try costs the broker one hello. The real host's are fewer than one for each of the crowd.
	if hellos := broker.Metric("javelin_broker_refusals_total"); hellos > float64(tries.Load()+hosts) {
		t.Errorf("%d tries made %v refusals", tries.Load(), hellos)
	}
	broker.Kill()
	n.StartBroker("--dir", broker.Dir, "--listen", broker.Listen)
	testnet.Until(t, "the crowd's return", func() bool { return joined.Load() == hosts })
	agent.Await("lending slots")
}
