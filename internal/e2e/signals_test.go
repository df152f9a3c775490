//go:build linux

package e2e

import (
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// Slurm ends a job by SIGTERM to each of its processes, and a slot may get it before its host does.
func TestSIGTERMToASlotIsNotItsPiecesFault(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"auto", "wasm"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			n := testnet.Up(t)
			host := n.Host("a", "--runner", runner)
			client := submit(t, n, "-n 40 -sleep 50ms")
			testnet.Until(t, "a leaf", func() bool { return host.Metric("javelin_host_leaves_total") > 0 })
			slots := host.Children()
			for _, pid := range slots {
				_ = syscall.Kill(pid, syscall.SIGTERM)
			}
			want(t, client.Output(), "40")
			if crashes := host.Metric("javelin_host_slot_crashes_total"); len(slots) == 0 || crashes != 0 {
				t.Errorf("%v of %d slots crashed", crashes, len(slots))
			}
		})
	}
}
