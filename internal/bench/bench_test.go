//go:build linux

// Package bench measures Javelin as separate processes, with TLS, the journal and
// the native sandbox on. docs/performance.md has the commands and the figures.
package bench

import (
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/testnet"
)

func TestMain(m *testing.M) { testnet.Main(m) }

// plainQueens turns the example into plain Go, with the same search.
const plainQueens = `package main

import (
	"fmt"
	"os"
)

func init() {
	if os.Getenv("PLAIN") != "" {
		fmt.Println(count(1<<16-1, 0, 0, 0))
		os.Exit(0)
	}
}
`

func twoHosts(b *testing.B) *testnet.Network {
	b.Helper()
	n := testnet.BNS(b)
	n.StartBroker()
	n.Host("a", "--runner", "native")
	n.Host("b", "--runner", "native")
	return n
}

// timed waits for processes that must all print answer.
func timed(b *testing.B, answer string, start func() []*testnet.Process) time.Duration {
	b.Helper()
	began := time.Now()
	for _, p := range start() {
		if got := p.Output(); got != answer {
			b.Fatalf("got %q, want %q", got, answer)
		}
	}
	return time.Since(began)
}

// BenchmarkNQueens16 compares a client's whole run with the limit: half the time
// that two plain processes take, side by side, to solve one board each.
func BenchmarkNQueens16(b *testing.B) {
	const answer = "14772512"
	client := testnet.BuiltModule(b, "nqueens", map[string]string{"main.go": testnet.ReadFile(b, "examples/nqueens/main.go"), "plain.go": plainQueens})
	n := twoHosts(b)
	n.Invite("client")
	plain := func() *testnet.Process {
		cmd := exec.Command(client)
		cmd.Env = []string{"PLAIN=1"}
		return testnet.Start(b, cmd)
	}
	var limit, took time.Duration
	for b.Loop() {
		limit += timed(b, answer, func() []*testnet.Process { return []*testnet.Process{plain(), plain()} }) / 2
		took += timed(b, answer, func() []*testnet.Process { return []*testnet.Process{n.Client(client, "-n", "16")} })
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds()/float64(b.N), "s")
	b.ReportMetric(limit.Seconds()/took.Seconds(), "of-limit")
}

// BenchmarkT3L reports the broker's peak resident memory on a tree 17,844 levels deep.
func BenchmarkT3L(b *testing.B) {
	client := testnet.BuiltClient(b, "./examples/uts")
	n := twoHosts(b)
	var took time.Duration
	for b.Loop() {
		took += timed(b, "111345631 17844 89076904", func() []*testnet.Process { return []*testnet.Process{n.Client(client, "-tree", "T3L")} })
	}
	peak, err := strconv.ParseFloat(testnet.ProcStatus(n.Broker.Pid(), "VmHWM"), 64)
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(took.Seconds()/float64(b.N), "s")
	b.ReportMetric(peak/1024, "broker-MiB")
}
