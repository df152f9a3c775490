//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/test/testnet"
)

// Slurm ends a job by SIGTERM to each of its processes, and a slot may get it before its host does.
func TestSIGTERMToASlotIsNotItsPiecesFault(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"auto", "wasm"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			needRunner(t, runner)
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

func TestAReaderThatLeavesEndsTheJobAsCtrlCDoes(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	script := `{ "$0" -mode echo -n 100000 -sleep 10ms -invite "$1"; echo "status $?" >&2; } | head -1`

	pipeline := testnet.Start(t, exec.Command("sh", "-c", script, probe(t), n.Invite("client")))

	pipeline.Await("status 141")
	n.Await("the job's end", noJobs)
}

func TestCtrlCWorksWhileNobodyReadsStandardError(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	host := n.Host("h")
	unread, stderr, err := os.Pipe()
	must(t, err)
	defer unread.Close()
	defer stderr.Close()
	cmd := exec.Command(probe(t), strings.Fields("-n 100000 -sleep 10ms -act flood -arg 100000 -invite "+n.Invite("client"))...)
	cmd.Stderr = stderr
	client := testnet.Start(t, cmd)
	testnet.Until(t, "a full pipe", func() bool {
		room := []unix.PollFd{{Fd: int32(stderr.Fd()), Events: unix.POLLOUT}}
		ready, err := unix.Poll(room, 0)
		return err == nil && ready == 0 && host.Metric("javelin_host_leaves_total") > 0
	})

	client.Signal(syscall.SIGINT)

	if status := client.Wait(); status != 130 {
		t.Errorf("the status is %d", status)
	}
	n.Await("the job's end", noJobs)
}
