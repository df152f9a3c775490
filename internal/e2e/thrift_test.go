//go:build unix

package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

func TestAWaitingSlotIsStoppedAndGoesOn(t *testing.T) {
	t.Parallel()
	needNative(t)
	n := testnet.Up(t)
	host := n.Host("h")
	client, resume := stall(t, n, "-jobs 2")
	testnet.Until(t, "a stopped slot", func() bool {
		return slices.ContainsFunc(host.Children(), func(pid int) bool { return testnet.ProcStatus(pid, "State") == "T" })
	})
	resume.Close()
	want(t, client.Output(), "8\n8")
	wantNoSecondSlot(t, client)
}

func TestAHostCompilesAWasmGuestOnce(t *testing.T) {
	t.Parallel()
	needRunner(t, "wasm")
	n, dir := testnet.Up(t), t.TempDir()
	n.Host("h", "--runner", "wasm", "--slots", "2", "--dir", dir)
	var compiled []fs.FileInfo
	// Each client gets new slots.
	for range 2 {
		want(t, submit(t, n, "").Output(), "8")
		paths, _ := filepath.Glob(filepath.Join(dir, "host-guests/*/*/wazero-*/*"))
		if len(paths) != 1 {
			t.Fatal("the host has compiled", paths)
		}
		info, err := os.Stat(paths[0])
		if err != nil {
			t.Fatal(err)
		}
		compiled = append(compiled, info)
	}
	if !compiled[0].ModTime().Equal(compiled[1].ModTime()) {
		t.Error("the guest was compiled again")
	}
}

func TestShortJobsDontEachMeetTheDisk(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	began := time.Now()
	submit(t, n, "-mode map -n 1 -jobs 500").Output()
	// Four ticks a second each save whichever job is running, which then takes a few commits more.
	byTicks := 4 * 10 * time.Since(began).Seconds()
	if commits := n.Broker.Metric("javelin_broker_journal_commit_seconds_count"); commits >= max(500, byTicks) {
		t.Errorf("500 jobs made %v commits", commits)
	}
}
