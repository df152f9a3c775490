//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/javelin/javelin/internal/testnet"
)

func eachRunner(t *testing.T, test func(t *testing.T, runner string)) {
	t.Helper()
	for _, runner := range []string{"native", "wasm"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			if runner == "native" {
				needNative(t)
			}
			test(t, runner)
		})
	}
}

func TestAGuestIsConfined(t *testing.T) {
	t.Parallel()
	eachRunner(t, func(t *testing.T, runner string) {
		secret := filepath.Join(t.TempDir(), "secret")
		if err := os.WriteFile(secret, []byte("private"), 0o644); err != nil {
			t.Fatal(err)
		}
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		n := testnet.Up(t)
		host := n.Host("h", "--runner", runner)
		attempts := []string{"read -arg " + secret, "stat -arg " + secret, "write -arg " + secret, "dial -arg " + listener.Addr().String(), "start", "environment"}
		if runner == "native" {
			attempts = append(attempts, "socket", "share", "unlimit", "untie", fmt.Sprint("signal -arg ", host.Pid()))
		}
		for _, attempt := range attempts {
			if got := submit(t, n, "-n 1 -act "+attempt).Output(); got != "1 denied" {
				t.Errorf("%s: %s", attempt, got)
			}
			// The same attempt works outside a slot, so it is the sandbox that stops it.
			want(t, submit(t, n, "-mode unconfined -act "+attempt).Output(), "done")
		}
	})
}

func TestAGuestCantPassItsMemoryLimit(t *testing.T) {
	t.Parallel()
	eachRunner(t, func(t *testing.T, runner string) {
		n := testnet.Up(t)
		n.Host("h", "--runner", runner, "--slot-memory", "256MiB")
		// At one stroke, in small steps, and by a last step that is itself within the limit.
		for _, sizes := range []string{"300", "40,40,40,40,40,40,40,40", "100,180"} {
			submit(t, n, "-n 1 -act allocate -arg "+sizes).Fails(`piece \{Lo:0 Hi:1 .*out of memory, with a limit of 256 MiB`)
		}
		want(t, submit(t, n, "-n 1 -act allocate -arg 100").Output(), "1 done")
	})
}

func TestAGuestDiesWithItsHost(t *testing.T) {
	t.Parallel()
	eachRunner(t, func(t *testing.T, runner string) {
		n := testnet.Up(t)
		host := n.Host("h", "--runner", runner)
		submit(t, n, "-n 1 -act spin").Await("spinning")
		slots := host.Children()
		if len(slots) != 1 {
			t.Fatalf("the host has the children %v", slots)
		}
		host.Kill()
		testnet.Until(t, "the slot's death", func() bool { return !testnet.Alive(slots[0]) })
	})
}

func TestABusyGuestDoesntStopHeartbeats(t *testing.T) {
	t.Parallel()
	eachRunner(t, func(t *testing.T, runner string) {
		n := testnet.Up(t, "--heartbeat-timeout", "2s")
		t.Log("the leaf never yields, for five timeouts")
		host := n.Host("h", "--runner", runner)
		want(t, submit(t, n, "-n 1 -act spin -arg 10000").Output(), "1")
		if timeouts, joins := n.Broker.Metric("javelin_broker_heartbeat_timeouts_total"), host.Metric("javelin_host_connections_total"); timeouts != 0 || joins != 1 {
			t.Errorf("%v timeouts, %v connections", timeouts, joins)
		}
	})
}

func TestPrintingReachesTheResearcherAsText(t *testing.T) {
	t.Parallel()
	eachRunner(t, func(t *testing.T, runner string) {
		n := testnet.Up(t)
		n.Host("h", "--runner", runner)
		client := submit(t, n, "-n 300 -act print -arg \x1b[2J")
		want(t, client.Output(), "300")
		client.Await("a slot's init\n")
		for leaf := range 300 {
			client.Await(fmt.Sprintf("(?m)^leaf %d\uFFFD\\[2J$", leaf))
		}
	})
}
