//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/volunteer/agent"
)

// laptop is a volunteer's running agent.
type laptop struct {
	volunteer
	agent *testnet.Process
}

func newLaptop(t *testing.T, n *testnet.Network, flags ...string) laptop {
	t.Helper()
	l := laptop{volunteer: volunteer{t, t.TempDir()}}
	l.agent = n.Host("laptop", append(flags, "--dir", l.dir)...)
	return l
}

func (l laptop) status() (s agent.Status) {
	l.t.Helper()
	must(l.t, json.Unmarshal([]byte(l.run("status --json").Output()), &s))
	return s
}

// find returns the agent's descendant whose command line has a word.
func (l laptop) find(word string) (pid int) {
	l.t.Helper()
	testnet.Until(l.t, "a process with "+word, func() bool {
		for _, pid = range l.agent.Descendants() {
			if line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid)); strings.Contains(string(line), word) {
				return true
			}
		}
		return false
	})
	return pid
}

func awaitFrozen(t *testing.T, pid int, frozen bool) {
	t.Helper()
	testnet.Until(t, fmt.Sprint("frozen to be ", frozen), func() bool {
		return testnet.Alive(pid) && strings.HasPrefix(testnet.ProcStatus(pid, "State"), "T") == frozen
	})
}

func wantBeganOnce(t *testing.T, client *testnet.Process) {
	t.Helper()
	if times := strings.Count(client.Stdout()+client.Stderr(), "began"); times != 1 {
		t.Errorf("the leaf began %d times: %s", times, client.Stderr())
	}
}

// patient is a task that runs until it gets SIGUSR1.
const patient = `trap 'echo finished; exit' USR1; echo began >&2; while :; do sleep 0.1; done`

func TestALongTaskOutlivesAllThatHappensToALaptop(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker("--heartbeat-timeout", "3s")
	d := newDesk(t, n.Invite("client"))
	l := newLaptop(t, n, "--slots", "2")
	task := d.shell("--job long --with sleep --cores 2", patient, "patient-one")
	task.Await("began")
	pid := l.find("patient-one")

	t.Log("a pause by hand")
	wantMatch(t, l.run("pause --keep").Output(), "1 leaf is frozen in memory")
	awaitFrozen(t, pid, true)
	task.Await("1 host is paused by its volunteer; 1 unfinished leaf is kept")
	s := n.Status()
	if len(s.Hosts) > 0 || len(s.Paused) != 1 || s.Paused[0].Frozen != 1 || !s.Jobs[0].Held[0].Frozen {
		t.Errorf("the network's status is %+v", s)
	}
	l.run("resume").Output()
	awaitFrozen(t, pid, false)

	t.Log("hours that have ended, and the broker's death meanwhile")
	hour := time.Now().Hour()
	l.run(fmt.Sprintf("set --hours %d-%d", (hour+3)%24, (hour+4)%24)).Output()
	awaitFrozen(t, pid, true)
	home.Restart()
	n.Await("the paused host", func(s wire.Status) bool { return len(s.Paused) == 1 && s.Paused[0].Pause == wire.PausedForHours })

	t.Log("new settings")
	l.run("set --hours always --cpu 50 --disk 4GiB --priority lowest --name renamed").Output()
	awaitFrozen(t, pid, false)
	n.Await("the new terms", func(s wire.Status) bool { return len(s.Hosts) == 1 && s.Hosts[0].CPU == 50 })
	testnet.Until(t, "the lowest priority", func() bool { return niceness(pid) == "19" })

	t.Log("sleep")
	l.agent.Signal(syscall.SIGSTOP)
	n.Await("a missed host", func(s wire.Status) bool { return len(s.Hosts) == 0 })
	l.agent.Signal(syscall.SIGCONT)
	n.Await("its return", func(s wire.Status) bool { return len(s.Hosts) == 1 })

	t.Log("an end with no network")
	home.Kill()
	must(t, syscall.Kill(pid, syscall.SIGUSR1))
	testnet.Until(t, "the leaf's end", func() bool { return l.status().Contributed.Total().Leaves == 1 })
	home.Restart()
	want(t, task.Output(), "finished")
	wantBeganOnce(t, task)
}

func TestAHostWithALongLeafWaitsForItsHomeThoughAnotherBrokerIsThere(t *testing.T) {
	mostlyWaits(t)
	n := testnet.BNS(t)
	home := n.NewBroker()
	d := newDesk(t, n.Invite("client"))
	l := newLaptop(t, n)
	task := d.shell("--job long --with sleep", patient, "patient-one")
	task.Await("began")
	task.Kill() // or it would carry the job to the other broker
	n.NewBroker()

	n.Await("a long leaf", func(s wire.Status) bool { return s.Jobs[0].Seconds > 5 })
	home.Kill()
	l.agent.Await("it waits with its long leaves")
	home.Restart()
	must(t, syscall.Kill(l.find("patient-one"), syscall.SIGUSR1))
	again := d.shell("--job long --with sleep", patient, "patient-one")
	want(t, again.Output(), "finished")
}

// mostlyWaits is Parallel for a test whose time goes on real time limits.
func mostlyWaits(t *testing.T) {
	t.Helper()
	if testnet.Race() || !testnet.All() {
		t.Skip("it waits out real time limits: it runs with -all or CI=true, and without -race")
	}
	t.Parallel()
}

func TestAnotherJobFreezesALongTaskAndDoesNotEndIt(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	l := newLaptop(t, n, "--slots", "2")
	tasks := d.shell("--with sleep", patient, "patient-one", "patient-two")
	tasks.Await(`(?s)began.*began`)
	pids := []int{l.find("patient-one"), l.find("patient-two")}

	other := submit(t, n, "-n 1 -act meet -invite "+operate(t, n, "invite client --name bob"))
	other.Await("waiting for the others")
	n.Await("a frozen leaf", func(s wire.Status) bool { return s.Hosts[0].Frozen == 1 })
	other.Signal(os.Interrupt)
	for _, pid := range pids {
		awaitFrozen(t, pid, false)
		must(t, syscall.Kill(pid, syscall.SIGUSR1))
	}
	want(t, tasks.Output(), "finished\nfinished")
	want(t, fmt.Sprint(strings.Count(tasks.Stderr(), "began")), "2")
}

func TestAFrozenLeafIsDoneElsewhereAndThenFreed(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	l := newLaptop(t, n)
	task := d.shell("--with sleep", patient, "patient-one")
	task.Await("began")
	frozen := l.find("patient-one")
	l.run("pause --keep").Output()

	other := newLaptop(t, n)
	task.Await(`(?s)began.*began`)
	awaitFrozen(t, frozen, true)
	must(t, syscall.Kill(other.find("patient-one"), syscall.SIGUSR1))
	want(t, task.Output(), "finished")
	testnet.Until(t, "the paused host to free its memory", func() bool { return len(l.agent.Children()) == 0 })
}

func TestAVolunteerCanHaveLongLeavesDropped(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	l := newLaptop(t, n, "--long-leaves", "drop")
	submit(t, n, "-n 1 -act meet").Await("waiting for the others")
	hour := time.Now().Hour()
	l.run(fmt.Sprintf("set --hours %d-%d", (hour+3)%24, (hour+4)%24)).Output()
	testnet.Until(t, "the memory to be freed", func() bool { return len(l.agent.Children()) == 0 })
	n.Await("the piece's return", func(s wire.Status) bool { return len(s.Jobs[0].Held) == 0 })
}

// freezeFor waits until a leaf has begun, and freezes it for a time.
func (l laptop) freezeFor(length time.Duration, client *testnet.Process) {
	l.t.Helper()
	client.Await("began")
	wantMatch(l.t, l.run("pause --keep").Output(), "frozen in memory")
	time.Sleep(length)
	l.run("resume").Output()
}

func TestFrozenTimeCountsAgainstNoTimeLimit(t *testing.T) {
	mostlyWaits(t)
	const frozenFor = 22 * time.Second
	t.Run("a Go leaf", func(t *testing.T) {
		t.Parallel()
		n := testnet.Up(t)
		l := newLaptop(t, n)
		client := submit(t, n, "-n 1 -act outlast -arg 20000 -timeout 20s")
		l.freezeFor(frozenFor, client)
		client.Output()
		wantBeganOnce(t, client)
	})
	for program, target := range map[string][]string{"outlast": nil, "outlast.wasm": {"--target=wasm32-wasi"}} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			needPrograms(t, "clang")
			n := testnet.Up(t)
			d := newDesk(t, n.Invite("client"))
			source := filepath.Join(testnet.Root(), "internal/e2e/testdata/libc/outlast.c")
			testnet.Start(t, exec.Command("clang", slices.Concat(target, []string{"-o", d.path(program), source})...)).Output()
			l := newLaptop(t, n)
			task := d.run("--timeout 20s", "./"+program, "20")
			l.freezeFor(frozenFor, task)
			want(t, task.Output(), "outlasted")
			wantBeganOnce(t, task)
		})
	}
}

func TestCreditIsTheProcessorsTimeAndCountsWhileALeafRuns(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	sleeper := newLaptop(t, n)
	submit(t, n, "-n 1 -act nap -arg 6000").Output()
	// A leaf that sleeps can't use seconds of the processor, however busy the machine is.
	credit := func() (seconds float64) {
		var members []struct{ Seconds float64 }
		must(t, json.Unmarshal([]byte(operate(t, n, "members --json")), &members))
		for _, m := range members {
			seconds += m.Seconds
		}
		return seconds
	}
	slept := sleeper.status().Contributed.Total().Seconds
	if slept > 1 || credit() > 1 {
		t.Errorf("six seconds of sleep count as %v s, and are credited %v s", slept, credit())
	}

	d.run("", "sh", "-c", "while :; do :; done")
	testnet.Until(t, "an endless task's time to count", func() bool {
		return sleeper.status().Contributed.Total().Seconds > slept+1 && credit() > 1
	})
}

func TestANetworksFaceReachesEveryVolunteer(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	n.NewBroker()
	l := newLaptop(t, n)
	describe := func(flags ...string) *testnet.Process {
		return testnet.Javelin(t, append([]string{"describe", "--dir", n.Dir}, flags...)...)
	}
	wantMatch(t, describe().Output(), "no name yet")
	describe("--link", "javascript:alert(1)").Fails("give a whole web address")
	describe("--name", strings.Repeat("é", 81)).Fails("81 characters, and the limit is 80")
	describe("--name", "Smith\x1b[2J Lab", "--description", "Folds\nproteins.", "--link", "https://lab.example.org").Output()
	describe("--contact", "ada@example.org").Output()
	testnet.Javelin(t, "invite", "host", "--purpose", "x", "--dir", n.Dir).Fails("describes a researcher")
	invite := testnet.Javelin(t, "invite", "client", "--name", "ada", "--purpose", "malaria drugs", "--dir", n.Dir).Output()

	face := "network: Smith\uFFFD[2J Lab\nabout: Folds proteins.\nlink: https://lab.example.org\ncontact: ada@example.org"
	l.awaitStatus(face)
	submit(t, n, "-n 1 -act meet -invite "+invite)
	l.awaitStatus("malaria drugs")
	want(t, n.Status().Jobs[0].Purpose, "malaria drugs")
	testnet.Javelin(t, "invite", "client", "--name", "ada", "--purpose", "dengue drugs", "--dir", n.Dir).Output()
	l.awaitStatus("dengue drugs")

	l.agent.Signal(sigterm)
	l.agent.Wait()
	l.awaitStatus("stopped", face)
}
