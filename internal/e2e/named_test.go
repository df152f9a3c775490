//go:build unix

package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// researcher runs programs with the same settings each time.
type researcher struct {
	t   *testing.T
	env []string
}

func newResearcher(t *testing.T, invite string) researcher {
	t.Helper()
	return researcher{t, []string{"XDG_CONFIG_HOME=" + t.TempDir(), "JAVELIN_INVITE=" + invite}}
}

func (r researcher) run(program, args string, env ...string) *testnet.Process {
	r.t.Helper()
	cmd := exec.Command(program, strings.Fields(args)...)
	cmd.Env = slices.Concat(env, r.env)
	return testnet.Start(r.t, cmd)
}

func (r researcher) probe(args string, env ...string) *testnet.Process {
	r.t.Helper()
	return r.run(probe(r.t), args, env...)
}

func (r researcher) javelin(args string) *testnet.Process {
	r.t.Helper()
	return r.run(testnet.GoBuild(r.t, "./cmd/javelin"), args)
}

func TestANamedJobOutlivesItsClientAndItsBroker(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"run", "each", "map"} {
		t.Run(mode, func(t *testing.T) {
			n := testnet.BNS(t)
			home := n.NewBroker()
			host := n.Host("h")
			r := newResearcher(t, n.Invite("client"))
			command := "-job long -n 100 -sleep 10ms -act print -mode " + mode
			first := r.probe(command)
			first.Await("leaf 10\n")
			first.Kill()
			testnet.Until(t, "the job's end", func() bool { return strings.Contains(r.javelin("jobs").Output(), "done") })

			home.Kill()
			r.javelin("jobs").Await(`the home of "long", doesn't answer`)
			second := r.probe(command)
			second.Await("waiting for the home of the job.*javelin cancel long")
			home.Restart()
			want(t, second.Output(), "100")
			if leaves := host.Metric("javelin_host_leaves_total"); leaves != 100 {
				t.Errorf("100 leaves were computed %v times", leaves)
			}
		})
	}
}

func TestANameRefusesADifferentJobUntilCancelled(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	r := newResearcher(t, n.Invite("client"))
	want(t, r.probe("-job mine").Output(), "8")
	r.probe("-job mine -n 9").Fails("flags have changed.*javelin cancel mine")
	r.probe("-job mine", "PROBE_MORE=1").Fails("root, items or options have changed")
	r.probe("-job ../mine").Fails("can't be named")

	stranger := newResearcher(t, n.Invite("client"))
	want(t, stranger.probe("-job mine -n 9").Output(), "9")
	want(t, stranger.javelin("cancel all").Output()[:9], "cancelled")
	stranger.javelin("cancel mine").Fails("you have no job")

	r.javelin("cancel mine").Output()
	want(t, r.javelin("jobs").Output(), "No jobs.")
	want(t, r.probe("-job mine -n 9").Output(), "9")
}

func TestARunningJobIsTakenOverOrCancelled(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--heartbeat-timeout", "2s")
	n.Host("h")
	r := newResearcher(t, n.Invite("client"))
	first := r.probe("-job one -act meet")
	first.Await("waiting for the others")
	second := r.probe("-job one -act meet")
	first.Fails("another run of the program has attached")
	testnet.Javelin(t, "cancel", "--dir", n.Dir, "last").Output()
	second.Fails("cancelled with `javelin cancel`")

	t.Log("a client that was away during the cancel doesn't bring its job back")
	sleeper := r.probe("-job two -act meet")
	sleeper.Await("waiting for the others")
	sleeper.Signal(syscall.SIGSTOP)
	n.Await("the client's absence", func(s wire.Status) bool { return len(s.Jobs) == 1 && !s.Jobs[0].Attached })
	r.javelin("cancel two").Output()
	sleeper.Signal(syscall.SIGCONT)
	sleeper.Fails("cancelled with `javelin cancel`")
	n.Await("the job's end", noJobs)
}

func TestOldJobsExpire(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--keep-jobs", "2s")
	n.Host("h")
	r := newResearcher(t, n.Invite("client"))
	r.probe("-job old -jobs 5 -n 1 -sleep 1s").Output()
	if strings.Contains(n.Broker.Stderr(), "expired") {
		t.Error("the first jobs expired while their program was running")
	}
	n.Broker.Await("(?s)(a job expired.*){5}")
	want(t, r.javelin("jobs --json").Output(), "[]")
}

func TestSeveralJobsResumeOnTheEmbeddedNetwork(t *testing.T) {
	t.Parallel()
	for naming, signal := range map[string]syscall.Signal{"-job steps": syscall.SIGINT, "-name steps -mode each": syscall.SIGKILL} {
		r := newResearcher(t, "")
		command := naming + " -slots 1 -jobs 3 -n 60 -sleep 10ms -act print"
		first := r.probe(command)
		first.Await("(?s)leaf 59\n.*leaf 50\n")
		first.Signal(signal)
		first.Wait()

		second := r.probe(command)
		want(t, second.Output(), "60\n60\n60")
		// It needs the third job's leaves, and those of the second that weren't saved.
		if runs := strings.Count(second.Stderr(), "leaf "); runs > 110 {
			t.Errorf("%s: the second run computed %d leaves", naming, runs)
		}
		r.javelin("cancel steps").Output()
		want(t, r.javelin("jobs --json").Output(), "[]")
	}
}

func TestANamedJobWaitsForHostsWithoutItsClient(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	r := newResearcher(t, n.Invite("client"))
	testnet.Until(t, "a run that hands over all of the program", func() bool {
		client := r.probe("-job later")
		client.Await("no hosts are connected")
		client.Signal(syscall.SIGINT)
		client.Fails(`"later" is kept`)
		return !strings.Contains(client.Stderr(), "hasn't reached the broker")
	})
	n.Host("h")
	n.Await("the job's end", func(s wire.Status) bool { return len(s.Jobs) == 0 })
	want(t, r.probe("-job later").Output(), "8")
}

func TestTheSameSourceInAnotherFolderAttaches(t *testing.T) {
	mostlyCompiles(t)
	r := newResearcher(t, "")
	run := func(source string) *testnet.Process {
		return r.run("go", "run -C "+testnet.Module(t, map[string]string{"main.go": source})+" . -job squares")
	}
	want(t, run(tinyProgram).Output(), "[4 9]")
	again := run(tinyProgram)
	want(t, again.Output(), "[4 9]")
	again.Await(`0 pieces.* and 2 reused`)
	r.probe("-job squares").Fails("code has changed")
}
