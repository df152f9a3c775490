//go:build unix

package e2e

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

func TestIdleHostsBackUpAFrozenOne(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--heartbeat-timeout", "1h")
	frozen := n.Host("frozen")
	client := submit(t, n, "-mode each -n 500 -sleep 50ms")
	freezeMidway(t, n, frozen, "frozen")
	n.Await("the piece's age in the status", func(s wire.Status) bool {
		return slices.ContainsFunc(s.Jobs[0].Held, func(h wire.Held) bool { return strings.HasPrefix(h.By, "frozen-") && h.Seconds >= 1 })
	})
	finish(n)
	want(t, client.Output(), "500")
	client.Await(`0 re-queued, \d+ backups?`)
}

func TestALeafsTimeLimit(t *testing.T) {
	t.Parallel()
	for _, args := range []string{"-act spin", "-act stages -arg 100000"} {
		client := embedded(t, "-mode map -timeout 700ms -at 5 "+args)
		client.Fails(`item 5, .*ran over the job's time limit of 700ms`)
		want(t, client.Stdout(), "7\n")
	}
}

func TestAJobWaitsForEnoughMemory(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	small := n.Host("small", "--slot-memory", "256MiB")
	client := submit(t, n, "-memory 3000000000")
	client.Await("waiting: the job needs 2861.0 MiB for each slot, and hosts offer at most 256 MiB")
	n.Host("large", "--slot-memory", "3GiB")
	want(t, client.Output(), "8")
	if small.Metric("javelin_host_leaves_total") != 0 {
		t.Error("the small host took part")
	}
	want(t, embedded(t, "-memory 3000000000").Output(), "8")
}

func TestAJobStaysOnOnePlatform(t *testing.T) {
	t.Parallel()
	needRunner(t, "wasm")
	needNative(t)
	n := testnet.Up(t)
	native := n.Host("native", "--slots", "2")
	wasm := n.Host("wasm", "--runner", "wasm")
	client := submit(t, n, "-one -n 200 -sleep 200ms")
	n.Await("the job's start", busy("native"))
	native.Kill()
	client.Await("waiting: the job stays on one platform, linux/")
	finish(n)
	want(t, client.Output(), "200")
	if wasm.Metric("javelin_host_slots_started") != 0 {
		t.Error("the wasm host took part")
	}
}

func TestABrokenHostIsBenchedAndCostsNoPiece(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("sound")
	client := submit(t, n, "-mode map -n 300 -act reserve -arg 200 -sleep 100ms")
	n.Await("progress", func(s wire.Status) bool { return len(s.Jobs) == 1 && s.Jobs[0].Leaves > 0 })
	n.Host("broken", "--slot-memory", "128MiB")
	n.Broker.Await("host benched.*broken-")
	finish(n)
	want(t, client.Output(), "300")
}

func TestACrashingLeafIsTriedOnEachHostAndBenchesNobody(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	hosts := []*testnet.Process{n.Host("a"), n.Host("b")}
	meeting := submit(t, n, "-n 2 -act meet") // so that both hosts have the guest
	meeting.Await("(?s)(waiting for the others.*){2}")
	meeting.Signal(syscall.SIGINT)
	meeting.Wait()
	client := submit(t, n, "-mode map -n 1000 -sleep 2ms -act exit -at 700")
	client.Fails("item 700, .*crashed its slot")
	want(t, client.Stdout(), "999\n")
	for _, host := range hosts {
		if host.Metric("javelin_host_slot_crashes_total") == 0 {
			t.Error("a host never tried the leaf")
		}
	}
	submit(t, n, "-mode map -n 4 -act exit").Fails("(?s)item 0.*item 3")
	if n.Broker.Metric("javelin_broker_benched_total") != 0 {
		t.Error("a host was benched")
	}
}

func TestASplitWithNoEndFailsItsJob(t *testing.T) {
	t.Parallel()
	embedded(t, "-slots 1 -act endless -arg 0").Fails("levels deep; make sure that Split returns no parts")
	n := testnet.Up(t)
	n.Host("h", "--slot-memory", "128MiB")
	submit(t, n, "-act endless -arg 2000000").Fails("make sure that Split returns no parts")
}

func TestJobsInsideManyEachLoops(t *testing.T) {
	t.Parallel()
	embedded(t, "-mode nested -jobs 70").Output()
}
