//go:build linux

package bench

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

func TestMain(m *testing.M) {
	testnet.Main(m)
	printTable()
}

func oneBroker(b *testing.B) *testnet.Network {
	b.Helper()
	n := testnet.BNS(b)
	n.StartBroker()
	n.Invite("client")
	return n
}

func twoHosts(b *testing.B) *testnet.Network {
	b.Helper()
	n := oneBroker(b)
	n.Host("a", "--runner", "native")
	n.Host("b", "--runner", "native")
	return n
}

func farmProgram(b *testing.B) string { return testnet.BuiltClient(b, "./internal/test/bench/farm") }

// farm returns the seconds that the benchmarks' client measures, once the slots are warm.
func farm(b *testing.B, n *testnet.Network, format string, args ...any) float64 {
	b.Helper()
	return number(b, n.Client(farmProgram(b), strings.Fields("-warm 16 "+fmt.Sprintf(format, args...))...).Output())
}

func number(b *testing.B, text string) float64 {
	b.Helper()
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// mebibytes reads a process's memory: VmRSS now, or VmHWM at its peak.
func mebibytes(b *testing.B, pid int, field string) float64 {
	return number(b, testnet.ProcStatus(pid, field)) / 1024
}

// cpuTime adds up what a process's threads have used.
func cpuTime(b *testing.B, pid int) (sum time.Duration) {
	b.Helper()
	threads, err := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	if err != nil {
		b.Fatal(err)
	}
	for _, thread := range threads {
		if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/schedstat", pid, thread.Name())); err == nil {
			sum += time.Duration(number(b, strings.Fields(string(stat))[0]))
		}
	}
	return sum
}
