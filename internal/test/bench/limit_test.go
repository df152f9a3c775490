//go:build linux

package bench

import (
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// These files turn the examples into plain Go, with the same search.
const (
	plainQueens = `package main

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
	plainTree = `package main

import (
	"context"
	"fmt"
	"os"
)

func recurse(ctx context.Context, n Node) (Tally, error) {
	parts, err := n.Split(ctx)
	if err != nil {
		return Tally{}, err
	} else if len(parts) == 0 {
		return n.Do(ctx)
	}
	results := make([]Tally, len(parts))
	for i, part := range parts {
		if results[i], err = recurse(ctx, part); err != nil {
			return Tally{}, err
		}
	}
	return n.Join(ctx, results)
}

func init() {
	if name := os.Getenv("PLAIN"); name != "" && chooseTree(name) == nil {
		t, _ := recurse(context.Background(), root())
		fmt.Println(t.Nodes, t.Depth, t.Leaves)
		os.Exit(0)
	}
}
`
)

// timed waits for processes that must all print answer.
func timed(b *testing.B, answer string, n int, start func() *testnet.Process) float64 {
	b.Helper()
	began := time.Now()
	all := make([]*testnet.Process, n)
	for i := range all {
		all[i] = start()
	}
	for _, p := range all {
		if got := p.Output(); got != answer {
			b.Fatalf("got %q, want %q", got, answer)
		}
	}
	return time.Since(began).Seconds()
}

// ofLimit compares a client's whole run with the limit: half the time that two
// plain processes take, side by side, to do all the work each.
func ofLimit(b *testing.B, runs int, example, plain, flag, size, answer string) float64 {
	b.Helper()
	program := testnet.BuiltModule(b, example, map[string]string{"main.go": testnet.ReadFile(b, "examples/"+example+"/main.go"), "plain.go": plain})
	n := twoHosts(b)
	return Median(runs, func() float64 {
		limit := timed(b, answer, 2, func() *testnet.Process {
			cmd := exec.Command(program)
			cmd.Env = []string{"PLAIN=" + size}
			return testnet.Start(b, cmd)
		}) / 2
		took := timed(b, answer, 1, func() *testnet.Process { return n.Client(program, flag, size) })
		fmt.Printf("%s %s: %.2f s against %.2f s, %.3f\n", example, size, took, limit, limit/took)
		return limit / took
	})
}

func BenchmarkNQueens(b *testing.B) {
	record(b, row{name: "N-Queens 16, of the limit", javelin: ofLimit(b, 9, "nqueens", plainQueens, "-n", "16", "14772512"), atLeast: 0.97})
}

// BenchmarkT1 is short enough for a run's start and end to count. Only its first run finds hosts without the guest.
func BenchmarkT1(b *testing.B) {
	record(b, row{name: "UTS T1, of the limit", javelin: ofLimit(b, 15, "uts", plainTree, "-tree", "T1", "4130071 10 3305118"), atLeast: 0.9})
}

func BenchmarkT1L(b *testing.B) {
	record(b, row{name: "UTS T1L, of the limit", javelin: ofLimit(b, 3, "uts", plainTree, "-tree", "T1L", "102181082 13 81746377"), atLeast: 0.85})
}

func BenchmarkT3L(b *testing.B) {
	record(b, row{name: "UTS T3L, of the limit", javelin: ofLimit(b, 3, "uts", plainTree, "-tree", "T3L", "111345631 17844 89076904"), atLeast: 0.75})
}
