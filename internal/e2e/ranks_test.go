//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

func TestCubes(t *testing.T) {
	mostlyCompiles(t)
	want(t, goRun(t, testnet.Root(), "./examples/cubes", "-ranks", "5").Output(), "225")
}

func TestHeatGivesTheSameBitsWithAHostKilledMidway(t *testing.T) {
	mostlyCopies(t)
	n := testnet.Up(t)
	n.Host("other")
	picture := filepath.Join(t.TempDir(), "heat.png")
	run := func(ranks string) *testnet.Process {
		return goRun(t, testnet.Root(), "./examples/heat", "-invite", n.Invite("client"), "-size", "64", "-tolerance", "0", "-sweeps", "4000", "-o", picture, "-ranks", ranks)
	}
	undisturbed := run("1").Output()
	count := func(what string) float64 { return n.Broker.Metric("javelin_broker_rank_" + what + "_total") }
	testnet.Until(t, "a kill that strikes a rank", func() bool {
		victim, checkpoints := n.Host("victim"), count("checkpoints")
		client := run("4")
		testnet.Until(t, "a checkpoint", func() bool { return count("checkpoints") > checkpoints })
		restarts := count("restarts")
		victim.Kill()
		want(t, client.Output(), undisturbed)
		return count("restarts") > restarts
	})
	if data, err := os.ReadFile(picture); err != nil || !strings.HasPrefix(string(data), "\x89PNG") {
		t.Error("there is no picture:", err)
	}
}

func TestTheClientsRankRunsOnceThroughAnyFault(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	first := n.Host("first")
	client := submit(t, n, "-mode member -n 3 -jobs 400 -sleep 10ms")
	client.Await(`step 60\.`)
	first.Kill() // and with no host the job can't end
	home.Restart()
	second := n.Host("second", "--slots", "2")
	client.Await(`step 110\.`)
	second.Signal(syscall.SIGTERM)
	n.Host("third")
	want(t, client.Output(), "1200")
	if steps := strings.Count(client.Stderr(), "step "); steps != 400 {
		t.Errorf("the client made %d steps", steps)
	}
}

func TestRanksResumeFromTheirCheckpointOnARestartedBroker(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	n.Host("h")
	client := submit(t, n, "-mode ranks -n 2 -jobs 400 -sleep 10ms")
	client.Await(`step 60\.`)
	home.Restart()
	want(t, client.Output(), "400")
	if first := strings.Count(client.Stderr(), "step 1."); first != 1 {
		t.Errorf("the first step was made %d times", first)
	}
}

func ranksAcrossBrokers(t *testing.T, n *testnet.Network) {
	t.Helper()
	// Three ranks that each need a slot's whole memory must use both hosts.
	want(t, submit(t, n, "-mode ranks -n 3 -jobs 60 -pad 400000 -memory 2000000000").Output(), "180")
	want(t, submit(t, n, "-mode member -n 48 -jobs 3").Output(), "3384")
	submit(t, n, "-mode ranks -n 4 -memory 2000000000").Await("waiting: the ranks need .* each, and the whole network lacks room for them")
}

func TestJobsThatEachNeedAllSlotsGoInTurn(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	const args = "-mode ranks -n 2 -jobs 20 -memory 2000000000"
	clients := []*testnet.Process{submit(t, n, args), submit(t, n, args)}
	n.Await("both jobs", func(s wire.Status) bool { return len(s.Jobs) == 2 })
	n.Host("h", "--slots", "2")
	for _, client := range clients {
		want(t, client.Output(), "20")
	}
}

func TestARankThatGoesAnotherWayIsCaught(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	host := n.Host("first")
	client := submit(t, n, "-mode member -n 2 -jobs 1000000 -sleep 10ms -act dice")
	client.Await(`step 2\.`)
	host.Kill()
	n.Host("second")
	client.Fails("rank 1 ran again, on second-.*, and went another way: it made Allreduce of 1 int")
}

func TestAFailedRankEndsItsJob(t *testing.T) {
	t.Parallel()
	embedded(t, "-mode member -n 4 -jobs 2 -at 2 -act error").Fails("rank 2: piece {} failed on host local-.*: Do: no luck")
	embedded(t, "-mode member -n 4 -jobs 2 -at 0 -act error").Fails(": no luck")
	embedded(t, "-mode ranks -n 4 -jobs 2 -at 3 -act panic").Fails("rank 3: .*out of cheese")
	embedded(t, "-mode ranks -n 4 -jobs 2 -at 1 -act exit").Fails("the ranks can't get on, with up to . in a slot: .*exit status 3")
}

func TestALostRankStartsAgainWhileTheOthersCompute(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("survivor", "--runner", "native")
	victim := n.Host("victim")
	client := submit(t, n, "-mode ranks -n 2 -jobs 1 -sleep 1h -act announce -memory 2000000000")
	client.Await(`(?s)(a rank began.*){2}`)
	victim.Kill()
	n.Host("third")
	client.Await(`(?s)(a rank began.*){3}`)
	want(t, fmt.Sprint(n.Broker.Metric("javelin_broker_rank_restarts_total")), "1")
}

func TestRanksGoOnWhenALinkedHostIsRevoked(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	for _, name := range []string{"a", "b"} {
		n.Host(name, "--peers", "lan", "--peer-listen", "127.0.0.1")
	}
	client := submit(t, n, "-mode ranks -n 4 -jobs 500 -sleep 4ms")
	linked := n.Await("direct traffic", func(s wire.Status) bool { return len(s.Hosts) == 2 && s.Hosts[0].Traffic.RanksDirect > 0 })
	operate(t, n, "revoke "+linked.Hosts[0].ID)
	want(t, client.Output(), "3000")
}

// Each step's messages are more than a slot and its host have room for in the memory that they share.
func TestLargeMessagesOutliveALinkedHost(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("a", "--peers", "lan", "--peer-listen", "127.0.0.1")
	victim := n.Host("b", "--peers", "lan", "--peer-listen", "127.0.0.1")
	client := submit(t, n, "-mode ranks -n 4 -jobs 12 -pad 4000000 -sleep 20ms")
	client.Await(`step 3\.`)
	victim.Kill()
	want(t, client.Output(), "72")
}
