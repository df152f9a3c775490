//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

// leafScripts has a Go leaf run each script in a shell.
func (d desk) leafScripts(flags string, scripts ...string) *testnet.Process {
	d.t.Helper()
	args := strings.Fields("-mode scripts -word sh -word cat -word head -word sleep -arg -c " + flags)
	cmd := exec.Command(probe(d.t), append(args, scripts...)...)
	cmd.Env = d.env
	return testnet.Start(d.t, cmd)
}

func TestALeafRunsAProgram(t *testing.T) {
	onBothNetworks(t, func(t *testing.T, r researcher) {
		d := newDesk(t, "")
		d.researcher = r
		var scripts, outcomes []string
		for _, c := range []struct{ script, outcome string }{
			{"cat; cat in/a >out/b; echo $GREETING >&2; exit 10", `10 "input" "hello\n" map["out/b":"a"]`},
			{"cat out/b 2>/tmp/log || echo clean", `0 "clean\n" ""`},
			{"exec 2>/tmp/log; echo x >in/a; cat in/a", `0 "a" ""`},
			{"cat pad", `0 (2000000 bytes) ""`},
			{"cat pad; kill -9 $$", `-1 (65536 bytes) "" running a program: it died of SIGKILL (killed)`},
			{"head -c 17000000 /dev/zero >out/b", `0 "" "" running a program: its output and files take over 16 MiB; ` +
				"have it write less, or run it by `javelin run`"},
		} {
			scripts = append(scripts, c.script)
			outcomes = append(outcomes, c.outcome)
		}
		want(t, d.leafScripts("-pad 2000000", scripts...).Output(), strings.Join(outcomes, "\n"))
		want(t, d.leafScripts("-sleep 500ms", "sleep 3600").Output(), `-1 "" "" at its deadline`)
		want(t, d.leafScripts("-act cancel", "echo started").Output(), `-1 "" "" cancelled`)
		d.leafScripts("-word no-such-solver").Fails("packing sh: no-such-solver: there is no program .* as a further argument of command.Pack")
	})
}

func TestALeafsProgramNeedsAHostThatAllowsItAndEndsWithItsJob(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	refusing := n.Host("refusing", "--commands", "off")
	client := d.leafScripts("", "exec sleep 3600")
	client.Await("waiting: no host runs commands")
	if slots := refusing.Children(); len(slots) > 0 {
		t.Errorf("the host that refuses commands has started %v", slots)
	}

	willing := n.Host("willing")
	var program int
	testnet.Until(t, "the program's start", func() bool {
		program = descendantNamed(willing.Pid(), "sleep")
		return program != 0
	})
	client.Signal(sigterm)
	client.Wait()
	testnet.Until(t, "the program's end", func() bool { return !testnet.Alive(program) })
}

// descendantNamed returns zero if a process has none with this name.
func descendantNamed(ancestor int, name string) int {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		own, _ := os.ReadFile(filepath.Join("/proc", entry.Name(), "comm")) // it may have ended
		if strings.TrimSpace(string(own)) == name && descendsFrom(pid, ancestor) {
			return pid
		}
	}
	return 0
}

func descendsFrom(pid, ancestor int) bool {
	for pid > 1 && pid != ancestor {
		pid, _ = strconv.Atoi(testnet.ProcStatus(pid, "PPid")) // zero if it has ended
	}
	return pid == ancestor
}

func TestTheSolverExampleFindsAPublishedBound(t *testing.T) {
	mostlyCompiles(t)
	needPrograms(t, "minisat")
	example := goRun(t, testnet.Root(), "./examples/sat", "-slots", "2", "-colours", "3", "-n", "14", "-depth", "4")
	want(t, example.Output(), "there is no such colouring")
	example.Await("14 pieces")
}
