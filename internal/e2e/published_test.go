//go:build unix

package e2e

import (
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// slowTree makes T3 last some seconds on any machine, so that there is a midway.
const slowTree = `package main

import (
	"flag"
	"time"
)

func init() {
	nap := flag.Duration("nap", 5*time.Millisecond, "at about 2,000 of the nodes")
	t3 := trees["T3"]
	trees["T3"] = shape{t3.seed, func(depth int32, u float64) int {
		if u < 0.0005 {
			time.Sleep(*nap)
		}
		return t3.children(depth, u)
	}}
}
`

const publishedT3 = "4112897 1572 3599034"

// slowUTS is the example, copied to a module of its own.
func slowUTS(t *testing.T) string {
	t.Helper()
	return testnet.BuiltModule(t, "uts", map[string]string{"main.go": testnet.ReadFile(t, "examples/uts/main.go"), "slow.go": slowTree})
}

func TestUTSFromAnotherModuleSurvivesAKilledHost(t *testing.T) {
	mostlyCopies(t)
	for name, c := range map[string]struct {
		policy  string
		runners []string // the first is killed
	}{
		"deterministic": {"deterministic", []string{"native", "native", "native"}},
		"probabilistic": {"probabilistic", []string{"native", "native", "native"}},
		"wasm dies":     {"deterministic", []string{"wasm", "native"}},
		"wasm survives": {"probabilistic", []string{"native", "wasm"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, runner := range c.runners {
				needRunner(t, runner)
			}
			// On a busy machine the job can end before the kill, and then a longer one is tried.
			for _, nap := range []string{"5ms", "15ms", "45ms"} {
				if killDuringUTS(t, c.policy, nap, c.runners) {
					return
				}
			}
			t.Error("no kill made the job re-queue any work")
		})
	}
}

// killDuringUTS kills the host with the first runner, and checks the job's answer.
// It reports whether the kill came in time: work was re-queued, and more than one host took part.
func killDuringUTS(t *testing.T, policy, nap string, runners []string) (inTime bool) {
	t.Helper()
	n := testnet.BNS(t)
	n.StartBroker("--heartbeat-timeout", "5m")
	victim := n.Host("victim", "--runner", runners[0])
	client := n.Client(slowUTS(t), "-tree", "T3", "-steal", policy, "-nap", nap)
	// The victim starts first, or the others might finish while its guest compiles.
	started := n.Await("the job's start", busy("victim"))
	want(t, started.Jobs[0].Steal, policy)
	for _, runner := range runners[1:] {
		n.Host("other", "--runner", runner)
	}
	n.Await("progress", func(s wire.Status) bool { return noJobs(s) || busy("victim")(s) && s.Jobs[0].Leaves > 0 })
	victim.Kill()

	afterDeath := n.Await("the death", func(s wire.Status) bool { return !busy("victim")(s) })
	if runners[1] == "wasm" && !noJobs(afterDeath) {
		// The survivor shows that it goes on alone, and then gets help: SHA-1 is twelve times slower there.
		before := afterDeath.Jobs[0].Leaves
		n.Await("the survivor's work", func(s wire.Status) bool { return noJobs(s) || s.Jobs[0].Leaves > before })
		n.Host("helper", "--slots", "2")
	}
	want(t, client.Output(), publishedT3)
	summary := client.Await(`3,599,034 pieces in \S+ on (\d) hosts?; \S+ steals?, (\S+) re-queued`)
	hosts, requeued := summary[1], summary[2]
	return hosts != "1" && requeued != "0"
}

func TestGoRunOnANetworkOfWasmHosts(t *testing.T) {
	t.Parallel()
	needRunner(t, "wasm")
	n := testnet.Up(t)
	client := goRun(t, testnet.Root(), "./examples/nqueens", "-n", "13", "-invite", n.Invite("client"))
	client.Await("no hosts are connected")
	n.Host("late", "--runner", "wasm")
	want(t, client.Output(), "73712")
}

func TestUTSOnTheEmbeddedNetwork(t *testing.T) {
	mostlyCopies(t)
	want(t, testnet.Start(t, exec.Command(slowUTS(t), "-tree", "T1")).Output(), "4130071 10 3305118")
}

func TestResultsDontDependOnTheSchedule(t *testing.T) {
	t.Parallel()
	var pictures [2]string
	for i, slots := range []string{"1", "3"} {
		path := filepath.Join(t.TempDir(), "out.png")
		want(t, goRun(t, testnet.Root(), "./examples/raytrace", "-slots", slots, "-width", "192", "-height", "108", "-samples", "4", "-o", path).Output(), path)
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pictures[i] = string(data)
	}
	picture, err := png.Decode(strings.NewReader(pictures[0]))
	if err != nil || picture.Bounds().Dx() != 192 || pictures[0] != pictures[1] {
		t.Errorf("the pictures differ or are damaged: %v", err)
	}
}
