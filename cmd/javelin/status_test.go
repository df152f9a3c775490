package main

import (
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
)

func TestAHostsRowSaysWhatItLendsAndWhyItIsPaused(t *testing.T) {
	for want, host := range map[string]wire.HostStatus{
		"25%|2.0 GiB|wasm|1 of 4":                       {Slots: 4, Busy: 1, CPU: 25, SlotMemory: 2 << 30, Commands: "wasm"},
		"-|-|-|0 of 1, direct links":                    {Slots: 1, Peers: true},
		"-|-|-|paused on battery, 3 frozen":             {Slots: 4, Pause: wire.PausedOnBattery, Frozen: 3, Draining: true},
		"-|-|-|1 of 1, finishing, for some researchers": {Slots: 1, Busy: 1, Draining: true, Selective: true},
	} {
		if got := strings.Join(hostCells(host)[3:], "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAJobsRowTellsTheTruth(t *testing.T) {
	for want, job := range map[string]wire.JobStatus{
		"16|0 of 16|-|all 16 failed":      {State: "done", Items: 16, Leaves: 16, Failures: 16},
		"2|14 of 16|-|done with 2 failed": {State: "done", Items: 16, Leaves: 2, Reused: 14, Failures: 2},
		"5|50%|-|waiting: no hosts":       {State: "waiting", Reason: "no hosts", Leaves: 5, Share: 0.5, SecondsLeft: 9},
		"5|50%|9s|running":                {State: "running", Leaves: 5, Share: 0.5, SecondsLeft: 9},
		"4 ranks|-|-|running":             {State: "running", Ranks: 4, Items: 4},
	} {
		if got := strings.Join([]string{leavesOf(job), partDone(job), timeLeft(job), stateOf(job)}, "|"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
