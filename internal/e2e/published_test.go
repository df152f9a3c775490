//go:build unix

package e2e

import (
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/testnet"
)

// slowTree makes T3 last some seconds on any machine, so that there is a midway.
const slowTree = `package main

import "time"

func init() {
	t3 := trees["T3"]
	trees["T3"] = shape{t3.seed, func(depth int32, u float64) int {
		if u < 0.0005 {
			time.Sleep(5 * time.Millisecond)
		}
		return t3.children(depth, u)
	}}
}
`

func TestUTSFromAnotherModuleSurvivesAKilledHost(t *testing.T) {
	t.Parallel()
	needNative(t)
	module := testnet.Module(t, map[string]string{"main.go": testnet.ReadFile(t, "examples/uts/main.go"), "slow.go": slowTree})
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
			n := testnet.BNS(t)
			n.StartBroker("--heartbeat-timeout", "5m")
			victim := n.Host("victim", "--runner", c.runners[0])
			cmd := exec.Command("go", "run", ".", "-tree", "T3", "-steal", c.policy)
			cmd.Dir, cmd.Env = module, []string{"JAVELIN_INVITE=" + n.Invite("client")}
			client := testnet.Start(t, cmd)
			// The victim starts first, or the others might finish while its guest compiles.
			n.Await("the job's start", busy("victim"))
			for _, runner := range c.runners[1:] {
				n.Host("other", "--runner", runner)
			}
			freezeMidway(t, n, victim, "victim")
			want(t, n.Status().Jobs[0].Steal, c.policy)
			victim.Kill()
			want(t, client.Output(), "4112897 1572 3599034")
			client.Await(`3,599,034 pieces in \S+ on [23] hosts; \S+ steals?, [1-9]\d* re-queued`)
		})
	}
}

func goRun(t *testing.T, dir string, args ...string) *testnet.Process {
	t.Helper()
	cmd := exec.Command("go", append([]string{"run"}, args...)...)
	cmd.Dir = dir
	return testnet.Start(t, cmd)
}

func TestExamplesOnTheEmbeddedNetwork(t *testing.T) {
	t.Parallel()
	for command, answer := range map[string]string{
		"nqueens -n 13":        "73712",
		"uts -tree T1":         "4130071 10 3305118",
		"mersenne -below 1000": "2 3 5 7 13 17 19 31 61 89 107 127 521 607",
	} {
		got := goRun(t, testnet.Root(), strings.Fields("./examples/"+command)...).Output()
		want(t, strings.ReplaceAll(got, "\n", " "), answer)
	}
}

func TestResultsDontDependOnTheSchedule(t *testing.T) {
	t.Parallel()
	var pictures, tables [2]string
	for i, slots := range []string{"1", "3"} {
		path := filepath.Join(t.TempDir(), "out.png")
		want(t, goRun(t, testnet.Root(), "./examples/raytrace", "-slots", slots, "-width", "192", "-height", "108", "-samples", "4", "-o", path).Output(), path)
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pictures[i] = string(data)
		tables[i] = goRun(t, testnet.Root(), "./examples/sweep", "-slots", slots, "-trials", "50").Output()
	}
	picture, err := png.Decode(strings.NewReader(pictures[0]))
	if err != nil || picture.Bounds().Dx() != 192 || pictures[0] != pictures[1] {
		t.Errorf("the pictures differ or are damaged: %v", err)
	}
	if want(t, tables[1], tables[0]); strings.Count(tables[0], "\n") != 40 {
		t.Errorf("the table is\n%s", tables[0])
	}
}
