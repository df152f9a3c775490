//go:build linux

package e2e

import (
	"fmt"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

func TestALockedCounterSurvivesHostsAndItsBroker(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	host := n.Host("first", "--slots", "2")
	client := submit(t, n, "-mode share -act count -n 1000 -sleep 10ms")
	for round := range 4 {
		n.Await("progress", func(s wire.Status) bool { return noJobs(s) && round > 1 || leavesOver(uint64(50*round))(s) })
		if round%2 == 1 {
			home.Restart()
			home.Await("host joined")
		}
		host.Kill()
		host = n.Host(fmt.Sprint("host", round), "--slots", "2")
	}
	n.Host("last", "--slots", "2")
	want(t, client.Output(), "1000 [0 0] 0 nobody")
	client.Await("reconnected")
}

// One network serves both parts, since a wasm host takes long to compile the guest.
func TestResourcesAndRanksAcrossBrokersAndRunners(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker("--max-hosts", "1")
	runner := "native"
	if testnet.Wasm() && !testnet.Race() {
		runner = "wasm"
	}
	n.Host("near", "--runner", runner)
	n.NewBroker("--secondary").Await("lending hosts")
	n.Host("far", "--slots", "2")
	want(t, submit(t, n, "-mode share -act climb -n 3").Output(), "0 [0 0] 3 item 2")

	t.Log("leaves lock in opposite orders")
	testnet.Until(t, "a deadlock", func() bool {
		want(t, submit(t, n, "-mode share -act cross -n 40 -sleep 10ms").Output(), "0 [40 40] 0 nobody")
		return home.Metric("javelin_broker_lock_reruns_total") > 0
	})
	want(t, submit(t, n, "-mode share -act count -n 20 -jobs 3").Output(), "60 [0 0] 0 nobody")
	submit(t, n, "-mode share -act read -n 30 -sleep 50ms -arg "+inputFile(t, 5<<20+3)).Output()
	submit(t, n, "-mode share -act write -n 6 -pad 2500000").Output()
	ranksAcrossBrokers(t, n)
}

func TestAStalledHolderLosesItsLockAndItsWrite(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("first")
	client := submit(t, n, "-mode share -act hold -n 20")
	client.Await("holding")
	n.Host("second")
	want(t, client.Output(), "20 [0 0] 0 nobody")
	if n.Broker.Metric("javelin_broker_lock_stalls_total") == 0 {
		t.Error("no holder was found stalled")
	}
}

func TestMistakesWithResources(t *testing.T) {
	t.Parallel()
	embedded(t, "-mode share -n 1 -act missing").Fails(`no resource named "totl" \(it has "total", "pair", "blocks", "peak"\); give it one with client.Share`)
	embedded(t, "-mode share -n 1 -act mistyped").Fails(`the resource "total" holds int, not string`)

	t.Log("a failed leaf's write doesn't count, and the others' do")
	client := embedded(t, "-mode share -n 10 -act count -at 4")
	client.Fails("item 4.*no luck")
	want(t, client.Stdout(), "9 [0 0] 0 nobody\n")
}

func TestResourcesOverTheBudgetStayOnDiskAndOutlastARestart(t *testing.T) {
	mostlyCopies(t)
	n := testnet.BNS(t)
	home := n.NewBroker("--resource-memory", "1MiB")
	host := n.Host("h")
	client := submit(t, n, "-mode share -act swap -n 200 -pad 100000 -sleep 50ms")
	n.Await("progress", leavesOver(3))
	host.Kill()
	if size := home.Metric("javelin_broker_resource_bytes"); size > 1<<20 {
		t.Errorf("%v bytes are in memory", size)
	}
	home.Restart()
	finish(n)
	client.Output()
	if home.Metric("javelin_broker_resource_loads_total") == 0 {
		t.Error("nothing was read from the disk")
	}
}

func TestANamedJobKeepsItsResourcesAndOutputs(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	host := n.Host("h")
	me := newResearcher(t, n.Invite("client"))
	for range 2 {
		want(t, me.probe("-job counting -mode share -act count -n 30").Output(), "30 [0 0] 0 nobody")
		me.probe("-name writing -mode share -act write -n 2 -pad 1500000").Output()
		host.Kill()
	}
}
