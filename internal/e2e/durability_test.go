//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

func leavesOver(n uint64) func(wire.Status) bool {
	return func(s wire.Status) bool { return len(s.Jobs) > 0 && s.Jobs[0].Leaves > n }
}

func TestHostsKeepTheirWorkAcrossTheHomesRestart(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	host := n.Host("h")
	client := submit(t, n, "-n 1000 -sleep 30ms")
	n.Await("progress", leavesOver(0))
	home.Kill()
	before := host.Metric("javelin_host_leaves_total")
	testnet.Until(t, "work without a broker", func() bool { return host.Metric("javelin_host_leaves_total") > before+20 })
	home.Restart()
	home.Await("(?s)job recovered.*host joined")
	many := finish(n)
	want(t, client.Output(), "1000")
	if leaves := host.Metric("javelin_host_leaves_total") + many.Metric("javelin_host_leaves_total"); leaves != 1000 {
		t.Errorf("1000 leaves were computed %v times", leaves)
	}
}

func TestTheHomeIsKilledAtAnyInstant(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	n.Host("a")
	n.Host("b", "--slots", "2")
	var clients []*testnet.Process
	for _, args := range []string{"-mode run", "-mode each -pad 3000", "-mode map -act heavy -arg 3000"} {
		clients = append(clients, submit(t, n, "-n 1500 -sleep 20ms "+args))
	}
	n.Await("the jobs' start", func(s wire.Status) bool { return len(s.Jobs) == 3 })
	random := rand.New(rand.NewPCG(1, 1))
	for range 5 {
		home.Restart()
		home.Await("host joined")
		<-time.After(time.Duration(random.IntN(200)) * time.Millisecond)
	}
	finish(n)
	for _, client := range clients {
		want(t, client.Output(), "1500")
		client.Await("reconnected")
	}
	n.Await("an empty journal", func(s wire.Status) bool {
		files, _ := os.ReadDir(filepath.Join(home.Dir, "journal-values"))
		return len(files) == 0 && noJobs(s)
	})
}

func TestAClientMovesItsJobsWhenTheHomeIsGone(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	n.Host("first")
	var clients []*testnet.Process
	for _, mode := range []string{"run", "each", "map"} {
		clients = append(clients, submit(t, n, "-n 400 -sleep 50ms -act print -mode "+mode))
	}
	s := n.Await("progress in each job", func(s wire.Status) bool {
		return len(s.Jobs) == 3 && min(s.Jobs[0].Leaves, s.Jobs[1].Leaves, s.Jobs[2].Leaves) > 20
	})
	home.Kill()
	heir := n.NewBroker()
	n.Host("second")
	n.Await("the moves", func(s wire.Status) bool { return len(s.Jobs) == 3 })

	t.Log("the old home returns, and learns that it has been superseded")
	home.Restart()
	home.Await("(?s)(moved to another broker.*){3}")
	finish(n)
	for _, client := range clients {
		want(t, client.Output(), "400")
		client.Await("the job goes on at " + heir.Listen)
	}
	if done := heir.Metric("javelin_broker_leaves_total"); done > float64(1200-s.Jobs[0].Leaves) {
		t.Errorf("the new home had to do %v leaves", done)
	}
}

func TestAClientBringsBackAJobThatTheJournalLost(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	n.Host("h")
	client := submit(t, n, "-mode each -n 500 -sleep 50ms")
	n.Await("progress", leavesOver(10))
	home.Kill()
	journal := filepath.Join(home.Dir, "journal.db")
	if err := os.WriteFile(journal, []byte(strings.Repeat("rubbish", 5000)), 0o600); err != nil {
		t.Fatal(err)
	}
	home.Restart()
	home.Fails("journal.db is damaged.*move it away")
	if err := os.Remove(journal); err != nil {
		t.Fatal(err)
	}
	home.Restart()
	finish(n)
	want(t, client.Output(), "500")
}

// limitFiles makes a process's writes past size fail, as on a full disk.
func limitFiles(t *testing.T, p *testnet.Process, size uint64) {
	t.Helper()
	if err := unix.Prlimit(p.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil); err != nil {
		t.Fatal(err)
	}
}

func TestAFullDiskOnlyDelaysAJob(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	cramped := n.Host("cramped")
	limitFiles(t, cramped, 1000)
	client := submit(t, n, "-mode each -n 500 -sleep 50ms")
	client.Await("waiting: cramped-.* can't run the job.*file too large")
	host := n.Host("roomy")
	n.Await("progress", leavesOver(0))

	limitFiles(t, n.Broker, 0)
	client.Await("waiting: the broker's disk is full")
	many := finish(n)
	testnet.Until(t, "all the leaves", func() bool {
		return host.Metric("javelin_host_leaves_total")+many.Metric("javelin_host_leaves_total") >= 500
	})
	if !client.Running() {
		t.Fatal("results were delivered that are not on disk")
	}
	limitFiles(t, n.Broker, unix.RLIM_INFINITY)
	want(t, client.Output(), "500")
	client.Await(" 0 re-queued")
}

func TestAFrozenBrokerOrBNSDropsNobody(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	n.StartBroker("--heartbeat-timeout", "2s")
	hosts := []*testnet.Process{n.Host("a"), n.Host("b")}
	client := submit(t, n, "-n 2 -act nap -arg 6000")
	client.Await("(?s)napping.*napping")
	n.BNS.Signal(syscall.SIGSTOP)
	// The hosts are frozen too, or it would be they who hang up.
	all := []*testnet.Process{hosts[0], hosts[1], client, n.Broker}
	for _, p := range all {
		p.Signal(syscall.SIGSTOP)
	}
	// After so long a host takes the freeze off its leaf's length. The broker must take it off the other host's silence too.
	<-time.After(6 * time.Second)
	for _, p := range all[1:] {
		p.Signal(syscall.SIGCONT)
	}
	<-time.After(500 * time.Millisecond)
	hosts[0].Signal(syscall.SIGCONT)
	want(t, client.Output(), "2")
	if runs, timeouts := strings.Count(client.Stderr(), "napping"), n.Broker.Metric("javelin_broker_heartbeat_timeouts_total"); runs != 2 || timeouts != 0 {
		t.Errorf("%d runs of 2 leaves, and %v timeouts", runs, timeouts)
	}
}

func TestAJobUsesHostsOnEveryBroker(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	first := n.NewBroker("--max-hosts", "1")
	secondary := n.NewBroker("--max-hosts", "1", "--secondary")
	secondary.Await("lending hosts.*" + first.Listen)
	second := n.NewBroker("--max-hosts", "1")
	second.Await("lending hosts.*" + first.Listen)
	first.Await("lending hosts.*" + second.Listen)
	var hosts []*testnet.Process
	for i := range 3 {
		hosts = append(hosts, n.Host(fmt.Sprint("h", i)))
	}
	// Of several runs, some land on each primary.
	for _, args := range []string{"-mode run -steal deterministic", "-mode each", "-mode map -steal deterministic", "-mode run"} {
		client := submit(t, n, "-n 3 -act meet "+args)
		client.Await("(?s)(waiting for the others.*){3}")
		client.Signal(syscall.SIGINT)
		client.Wait()
		want(t, submit(t, n, "-n 500 -sleep 1ms "+args).Output(), "500")
	}

	first.Kill()
	secondary.Await("lending hosts.*" + second.Listen)
	client := submit(t, n, "-n 2 -act meet")
	client.Await("(?s)(waiting for the others.*){2}")
	for _, host := range hosts {
		if host.Metric("javelin_host_leaves_total") == 0 {
			t.Error("a host finished no leaves")
		}
	}
}
