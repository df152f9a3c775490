//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/testnet"
)

// sandboxed is a network with one host. Its checks share it, since a wasm host compiles the probe only once.
type sandboxed struct {
	*testnet.Network
	runner string
	host   *testnet.Process
}

func TestEachRunner(t *testing.T) {
	t.Parallel()
	for _, runner := range []string{"native", "wasm"} {
		t.Run(runner, func(t *testing.T) {
			t.Parallel()
			needRunner(t, runner)
			s := &sandboxed{Network: testnet.Up(t, "--heartbeat-timeout", "2s"), runner: runner}
			dir := t.TempDir()
			start := func() { s.host = s.Host("h", "--dir", dir, "--runner", runner, "--slot-memory", "256MiB") }
			start()
			s.printingReachesTheResearcherAsText(t)
			s.aGuestIsConfined(t)
			s.aGuestCantPassItsMemoryLimit(t)
			s.aGuestHasOneCoreFromItsStart(t)
			s.HostEnv = []string{"GOGC=1"} // for the host that starts next, whose guest is compiled already
			s.aLeafGoesOnFromWhatItSaved(t, start)
			s.aBusyGuestDoesntStopHeartbeats(t)
			s.aGuestDiesWithItsHost(t)
		})
	}
}

func (s *sandboxed) printingReachesTheResearcherAsText(t *testing.T) {
	client := submit(t, s.Network, "-n 300 -act print -arg \x1b[2J")
	want(t, client.Output(), "300")
	client.Await("a slot's init\n")
	for leaf := range 300 {
		client.Await(fmt.Sprintf("(?m)^leaf %d\uFFFD\\[2J$", leaf))
	}
	client = submit(t, s.Network, "-n 1 -act wide -arg 100000")
	client.Output()
	if !strings.Contains(client.Stderr(), strings.Repeat("語", 100_000)) {
		t.Error("a long line arrived changed")
	}
}

func (s *sandboxed) aGuestIsConfined(t *testing.T) {
	secret := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(secret, []byte("private"), 0o644); err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	attempts := []string{"read -arg " + secret, "stat -arg " + secret, "write -arg " + secret, "dial -arg " + listener.Addr().String(), "start", "environment"}
	if s.runner == "native" {
		attempts = append(attempts, "socket", "continue", "share", "unlimit", "untie", fmt.Sprint("signal -arg ", s.host.Pid()),
			fmt.Sprint("clock -arg ", s.host.Pid()))
	}
	for _, attempt := range attempts {
		if got := submit(t, s.Network, "-n 1 -act "+attempt).Output(); got != "1 denied" {
			t.Errorf("%s: %s", attempt, got)
		}
		// The same attempt works outside a slot, so it is the sandbox that stops it.
		want(t, submit(t, s.Network, "-mode unconfined -act "+attempt).Output(), "done")
	}
}

func (s *sandboxed) aGuestCantPassItsMemoryLimit(t *testing.T) {
	// At one stroke, in small steps, and by a last step that is itself within the limit.
	for _, sizes := range []string{"300", "40,40,40,40,40,40,40,40", "100,180"} {
		submit(t, s.Network, "-n 1 -act allocate -arg "+sizes).Fails(`piece \{Lo:0 Hi:1 .*out of memory, with a limit of 256 MiB`)
	}
	want(t, submit(t, s.Network, "-n 1 -act allocate -arg 100").Output(), "1 done")
	if s.runner == "native" {
		submit(t, s.Network, "-n 1 -act stack -arg 600").Fails(`out of memory, with a limit of 256 MiB`)
	}
}

// With one thread for each core, a guest on a large machine would pass the limit on threads before it reached Main.
func (s *sandboxed) aGuestHasOneCoreFromItsStart(t *testing.T) {
	want(t, submit(t, s.Network, "-n 1 -act cores").Output(), "1 1 1")
}

// The leaf never yields for five timeouts, while each scrape makes the agent collect garbage.
func (s *sandboxed) aBusyGuestDoesntStopHeartbeats(t *testing.T) {
	joins := s.host.Metric("javelin_host_connections_total")
	client := submit(t, s.Network, "-n 1 -act spin -arg 10000")
	for ; client.Running(); <-time.After(500 * time.Millisecond) {
		if s.host.Metric("javelin_host_connections_total") != joins {
			t.Fatal("the host was dropped")
		}
	}
	want(t, client.Output(), "1")
}

func (s *sandboxed) aLeafGoesOnFromWhatItSaved(t *testing.T, startHost func()) {
	client := submit(t, s.Network, "-n 1 -act stages -arg 30")
	client.Await("stage 20\n")
	s.host.Kill()
	startHost()
	want(t, client.Output(), "1 30 stages")
	if starts := strings.Count(client.Stderr(), "stage 0\n"); starts != 1 {
		t.Errorf("the leaf began %d times", starts)
	}
}

func (s *sandboxed) aGuestDiesWithItsHost(t *testing.T) {
	submit(t, s.Network, "-n 1 -act spin").Await("spinning")
	slots := s.host.Children()
	if len(slots) == 0 {
		t.Fatal("the host has no slot")
	}
	s.host.Kill()
	testnet.Until(t, "the slot's death", func() bool { return !slices.ContainsFunc(slots, testnet.Alive) })
}
