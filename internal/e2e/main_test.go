//go:build unix

// Package e2e tests Javelin as its users run it: real programs in real processes.
package e2e

import (
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/test/testnet"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for other processes, so more can run than there are cores.
	_ = flag.Set("test.parallel", "8")
	testnet.Main(m)
}

const probeSource = "./internal/e2e/testdata/probe"

// probe is a built client, so that a run costs no compiling.
func probe(t *testing.T) string {
	t.Helper()
	return testnet.BuiltClient(t, probeSource)
}

// mostlyCompiles marks a test whose time is the compiler's, and whose programs have no race detector anyway.
// Such a test runs alone: one compiler fills the cores, and several starve each other and every other test.
func mostlyCompiles(t *testing.T) {
	t.Helper()
	if testnet.Race() || !testnet.All() {
		t.Skip("its time is the compiler's: it runs with -all or CI=true, and without -race")
	}
}

// mostlyCopies is Parallel for a test whose time goes on sheer traffic, along paths that lighter tests take too.
func mostlyCopies(t *testing.T) {
	t.Helper()
	t.Parallel()
	if testnet.Race() {
		t.Skip("its traffic is slow under the race detector")
	}
}

// mostlyBrowses is Parallel for a test whose time is a browser's, on routes of the server that lighter tests take too.
func mostlyBrowses(t *testing.T) {
	t.Helper()
	t.Parallel()
	if testnet.Race() {
		t.Skip("its time is the browser's, which the race detector doesn't see")
	}
}

func goRun(t *testing.T, dir string, args ...string) *testnet.Process {
	t.Helper()
	probe(t) // so that what all programs share is compiled once
	cmd := exec.Command("go", append([]string{"run"}, args...)...)
	cmd.Dir = dir
	return testnet.Start(t, cmd)
}

// embedded runs the probe with no invite.
func embedded(t *testing.T, args string) *testnet.Process {
	t.Helper()
	return testnet.Start(t, exec.Command(probe(t), strings.Fields("-slots 2 "+args)...))
}

func submit(t *testing.T, n *testnet.Network, args string) *testnet.Process {
	t.Helper()
	return testnet.Start(t, exec.Command(probe(t), strings.Fields("-invite "+n.Invite("client")+" "+args)...))
}

// stall returns a client that has stopped taking results, until resume is closed.
func stall(t *testing.T, n *testnet.Network, args string) (client *testnet.Process, resume io.Closer) {
	t.Helper()
	cmd := exec.Command(probe(t), strings.Fields("-mode stall -invite "+n.Invite("client")+" "+args)...)
	resume, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	client = testnet.Start(t, cmd)
	client.Await("stalled")
	return client, resume
}

func wantNoSecondSlot(t *testing.T, client *testnet.Process) {
	t.Helper()
	if starts := strings.Count(client.Stderr(), "a slot's init"); starts > 1 {
		t.Errorf("%d slots started", starts)
	}
}

func inputFile(t *testing.T, size int) string {
	t.Helper()
	path, data := filepath.Join(t.TempDir(), "input"), make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size >> 20)}).Read(data)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func want(t *testing.T, got, expected string) {
	t.Helper()
	if got != expected {
		t.Fatalf("got %q, want %q", got, expected)
	}
}

func wantMatch(t *testing.T, got, pattern string) {
	t.Helper()
	if !regexp.MustCompile(pattern).MatchString(got) {
		t.Fatalf("got %q, want a match of %q", got, pattern)
	}
}

func busy(name string) func(wire.Status) bool {
	return func(s wire.Status) bool {
		return slices.ContainsFunc(s.Hosts, func(h wire.HostStatus) bool { return strings.HasPrefix(h.Name, name+"-") && h.Busy > 0 })
	}
}

func noJobs(s wire.Status) bool { return len(s.Jobs) == 0 }

// freezeMidway stops a host at a moment when it holds a piece of a job that is under way.
func freezeMidway(t *testing.T, n *testnet.Network, host *testnet.Process, name string) {
	t.Helper()
	testnet.Until(t, "work on "+name, func() bool {
		n.Await("progress", func(s wire.Status) bool { return busy(name)(s) && s.Jobs[0].Leaves > 0 })
		host.Signal(syscall.SIGSTOP)
		if busy(name)(n.Status()) {
			return true
		}
		host.Signal(syscall.SIGCONT)
		return false
	})
}

func needNative(t *testing.T) {
	t.Helper()
	if _, _, err := sandbox.Choose(t.Context(), sandbox.Native); err != nil {
		testnet.Skip(t, err.Error())
	}
}

func needWasm(t *testing.T) {
	t.Helper()
	if !testnet.Wasm() {
		t.Skip("a wasm guest's time is the compilers': it runs with -all or CI=true")
	}
}

// needRunner skips a test that can't have, or has no use for, a host with this value of --runner.
func needRunner(t *testing.T, runner string) {
	t.Helper()
	switch runner {
	case "native":
		needNative(t)
	case "wasm":
		needWasm(t)
		if testnet.Race() {
			t.Skip("a wasm host is built without the race detector, which would slow wazero tenfold")
		}
	}
}

// finish adds a host with many slots. A test's job is too long for one slot to
// get through, so that it is still running whenever the test is ready to harm it.
func finish(n *testnet.Network) *testnet.Process { return n.Host("many", "--slots", "16") }
