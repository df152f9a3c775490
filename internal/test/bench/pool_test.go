//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// campaigner runs the benchmarks' client as one researcher, so that it finds its named jobs again.
type campaigner struct {
	b        *testing.B
	n        *testnet.Network
	settings string
}

func newCampaigner(b *testing.B) campaigner { return campaigner{b, twoHosts(b), b.TempDir()} }

func (c campaigner) start(format string, args ...any) *testnet.Process {
	cmd := exec.Command(farmProgram(c.b), strings.Fields(fmt.Sprintf(format, args...))...)
	cmd.Env = []string{"XDG_CONFIG_HOME=" + c.settings, "JAVELIN_INVITE=" + c.n.Invite("client")}
	return testnet.Start(c.b, cmd)
}

func BenchmarkPool(b *testing.B) {
	const items = 1_000_000
	c := newCampaigner(b)
	tasks, trips := beside(b, "speed", "empty_tasks"), beside(b, "speed", "round_trip_median")
	trip := Median(3, func() float64 { return farm(b, c.n, "-measure trip -times 5000") })
	name := 0
	namedTrip := Median(3, func() float64 {
		name++
		return number(b, c.start("-job trips%d -measure trip -times 2000", name).Output())
	})
	first := Median(3, func() float64 {
		name++
		return number(b, c.start("-job pool%d -call Pool -leaves %d", name, items).Output())
	})
	second := Median(3, func() float64 {
		began := time.Now()
		again := c.start("-job pool%d -call Pool -leaves %d", name, items)
		again.Output()
		took := time.Since(began)
		again.Await("javelin: 0 pieces .* 1,000,000 reused")
		return took.Seconds()
	})

	record(b, row{name: "items a second, named pool of a million", javelin: items / first, peers: tasks, atLeast: 200_000})
	record(b, row{name: "round trip in an open pool, µs", javelin: trip * 1e6, peers: trips, atMost: value(trips[ray]) / 5})
	record(b, row{name: "the same in a named pool, µs", javelin: namedTrip * 1e6, peers: trips})
	record(b, row{name: "a second run of a million kept items, s", javelin: second, atMost: 5})
}

// BenchmarkEndlessStream leaves a stream with no end after one million results, and after ten, each on a new broker.
func BenchmarkEndlessStream(b *testing.B) {
	for _, naming := range []string{"", "-job endless"} {
		for _, millions := range []int{1, 10} {
			b.Run(fmt.Sprint(millions, naming), func(b *testing.B) {
				c := newCampaigner(b)
				client := c.start("%s -call Stream -leaves %d", naming, millions*1e6)
				clientPeak := float64(client.PeakMemory()) / 1024
				what := strings.TrimSpace(fmt.Sprint("Stream of ", millions, " million ", naming))
				record(b, row{name: what + ", s", javelin: number(b, client.Output())})
				record(b, row{name: what + ", client's peak, MiB", javelin: clientPeak})
				record(b, row{name: what + ", broker's peak, MiB", javelin: mebibytes(b, c.n.Broker.Pid(), "VmHWM")})
				record(b, row{name: what + ", broker's without mapped files, MiB", javelin: mebibytes(b, c.n.Broker.Pid(), "RssAnon")})
			})
		}
	}
}
