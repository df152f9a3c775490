//go:build linux

package bench

import (
	"syscall"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// BenchmarkIdleHost measures a host that has worked: while its two slots are still warm, and after.
func BenchmarkIdleHost(b *testing.B) {
	const span = 40 * time.Second
	peers, n := beside(b, "rss", "idle_rss_worker_side"), oneBroker(b)
	host := n.Host("a", "--runner", "native", "--slots", "2")
	farm(b, n, "")
	time.Sleep(5 * time.Second)
	memory, busy := idle(b, span, append(host.Children(), host.Pid())...)
	record(b, row{name: "idle host with two warm slots, MiB", javelin: memory})
	record(b, row{name: "idle host with two warm slots, % of a core", javelin: busy})
	testnet.Until(b, "the slots' end", func() bool { return len(host.Children()) == 0 })
	memory, busy = idle(b, span, host.Pid())
	record(b, row{name: "idle host, MiB", javelin: memory, peers: peers, atMost: value(peers[mpi])})
	record(b, row{name: "idle host, % of a core", javelin: busy, atMost: 0.1})
}

func idle(b *testing.B, span time.Duration, pids ...int) (memory, percentBusy float64) {
	var used time.Duration
	for _, pid := range pids {
		used -= cpuTime(b, pid)
	}
	time.Sleep(span)
	for _, pid := range pids {
		used += cpuTime(b, pid)
		memory += mebibytes(b, pid, "VmRSS")
	}
	return memory, 100 * used.Seconds() / span.Seconds()
}

// timeLost runs the peers' job for faults, harms one of two hosts half way, and
// returns how much longer that takes than it must with the other host alone.
func timeLost(b *testing.B, call string, signal syscall.Signal) float64 {
	const leaves, leaf, at = 80, 50 * time.Millisecond, 1025 * time.Millisecond
	n := oneBroker(b)
	n.Host("a", "--runner", "native")
	return Median(3, func() float64 {
		victim := n.Host("b", "--runner", "native")
		defer victim.Kill()
		took := farm(b, n, "-call %s -leaves %d -nap %v -victim %d -signal %d -after %v", call, leaves, leaf, victim.Pid(), signal, at)
		if victim.Running() && testnet.ProcStatus(victim.Pid(), "State") != "T" {
			b.Fatal("the host wasn't harmed")
		}
		return took - (leaves*leaf - at).Seconds()
	})
}

func BenchmarkKilledHost(b *testing.B) {
	peers := beside(b, "kill", "kill9_time_lost")
	for _, call := range []string{"Map", "Run"} {
		record(b, row{name: "lost to a killed host, " + call + ", s", javelin: timeLost(b, call, syscall.SIGKILL), peers: peers, atMost: value(peers[ray])})
	}
}

func BenchmarkFrozenHost(b *testing.B) {
	peers := beside(b, "frozen", "frozen_time_lost")
	for _, call := range []string{"Map", "Run"} {
		record(b, row{name: "lost to a frozen host, " + call + ", s", javelin: timeLost(b, call, syscall.SIGSTOP), peers: peers, atMost: 3})
	}
}
