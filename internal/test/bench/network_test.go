//go:build linux

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/test/testnet"
)

// standIn returns a client whose guest is a small blank, for a crowd: its slots
// have the pieces built in, and real guests for all of them would fill the disk.
func standIn(b *testing.B) string {
	b.Helper()
	path := filepath.Join(b.TempDir(), "farm")
	program, err := os.ReadFile(testnet.GoBuild(b, "./internal/test/bench/farm"))
	if err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(path, program, 0o700); err != nil {
		b.Fatal(err)
	}
	if err := guestbuild.AppendGuests(path, "", map[string][]byte{"wasip1/wasm": make([]byte, 64<<10)}); err != nil {
		b.Fatal(err)
	}
	return path
}

// messageCost is a broker's time for each message in or out, once BenchmarkCrowd has measured it.
var messageCost time.Duration

func BenchmarkCrowd(b *testing.B) {
	const hosts, leaf, leavesEach = 5000, 4 * time.Second, 15
	n := testnet.BNS(b)
	// The agents share the broker's cores, and when all start a job at once their heartbeats come late.
	broker := n.NewBroker("--heartbeat-timeout", "30s")
	program := standIn(b)
	crowd := exec.Command(program, "crowd", fmt.Sprint(hosts), b.TempDir())
	crowd.Env = []string{"JAVELIN_INVITE=" + n.Invite("host")}
	testnet.Start(b, crowd)
	awaitAll := func() {
		testnet.Until(b, "all hosts", func() bool {
			time.Sleep(200 * time.Millisecond)
			return broker.Metric("javelin_broker_hosts") == hosts
		})
	}
	job := func() *testnet.Process {
		return n.Client(program, "-leaves", fmt.Sprint(hosts*leavesEach), "-nap", leaf.String())
	}
	awaitAll()

	_, heartbeats := idle(b, 10*time.Second, broker.Pid())
	used, client := cpuTime(b, broker.Pid()), job()
	took := number(b, client.Output())
	client.Await("on 5,000 hosts")
	used = cpuTime(b, broker.Pid()) - used - time.Duration(heartbeats/100*took*float64(time.Second))
	// The broker sends about as many as it takes in. The journal and the guest's downloads count as their cost.
	messageCost = used / time.Duration(2*broker.Metric("javelin_broker_messages_total"))
	peak := mebibytes(b, broker.Pid(), "VmHWM")

	client = job()
	time.Sleep(15 * time.Second)
	drawn := timeDashboard(b, testnet.NewBrowser(b), broker.Site())
	began := time.Now()
	broker.Restart()
	awaitAll()
	back := time.Since(began)
	client.Output()

	record(b, row{name: "5,000 hosts: the broker's peak, MiB", javelin: max(peak, mebibytes(b, broker.Pid(), "VmHWM")), atMost: 750})
	record(b, row{name: "5,000 hosts: all back after a restart, s", javelin: back.Seconds(), atMost: 30})
	record(b, row{name: "5,000 hosts: efficiency of a one-minute job", javelin: (leavesEach * leaf).Seconds() / took})
	record(b, row{name: "5,000 hosts: an update of the dashboard, ms", javelin: drawn})
	record(b, row{name: "5,000 hosts: the idle broker, % of a core", javelin: heartbeats})
	record(b, row{name: "5,000 hosts: the broker's time for a message, µs", javelin: messageCost.Seconds() * 1e6})
}

// BenchmarkDelay counts from the job's submission, so sending the guest to the broker and the hosts is part of it.
func BenchmarkDelay(b *testing.B) {
	const hosts, leaf, length = 16, 100 * time.Millisecond, time.Minute
	n := testnet.BNS(b)
	relay := testnet.NewLongRelay(b, 100*time.Millisecond)
	n.StartBroker("--listen", relay.Behind, "--advertise", relay.Address)
	for i := range hosts {
		n.Host(fmt.Sprint("host", i), "--runner", "native")
	}
	took := farm(b, n, "-warm 0 -leaves %d -nap %v", hosts*int(length/leaf), leaf)
	record(b, row{name: "16 hosts at 100 ms: efficiency", javelin: length.Seconds() / took, atLeast: 0.9})
}

// grow runs a job at one size and at ten times that, three times each on a new network.
func grow(b *testing.B, what string, size int, format string, boundsMemory bool) {
	b.Helper()
	measure := func(size int) (seconds, peak float64) {
		seconds = Median(3, func() float64 {
			n := twoHosts(b)
			defer n.Broker.Kill()
			took := farm(b, n, format, size)
			peak += mebibytes(b, n.Broker.Pid(), "VmHWM") / 3
			return took
		})
		return seconds, peak
	}
	short, small := measure(size)
	long, large := measure(10 * size)
	fmt.Printf("%s: %.3g s and %.3g MiB, then %.3g s and %.3g MiB\n", what, short, small, long, large)
	record(b, row{name: "ten times " + what + ": time, times", javelin: long / short, atMost: 10})
	r := row{name: "ten times " + what + ": broker's peak, times", javelin: large / small}
	if boundsMemory {
		r.atMost = 1.1 // the collector's timing moves a peak by this much
	}
	record(b, r)
}

func BenchmarkGrowth(b *testing.B) {
	b.Setenv("GOGC", "100") // with no allowance for garbage, the peak follows what the broker holds
	grow(b, "Run's leaves", 2e7, "-call Run -leaves %d", true)
	grow(b, "Each's leaves", 2e7, "-call Each -leaves %d", true) // long enough to fill the broker's buffers
	grow(b, "the age", 600, "-call Each -leaves %d -nap 10ms", true)
	grow(b, "Map's items", 1e6, "-call Map -leaves %d", false)
}
