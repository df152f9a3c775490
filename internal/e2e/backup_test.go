//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// notBackedUp matches the files of a running server that mean nothing to a restored one.
var notBackedUp = regexp.MustCompile(`\.lock$|^\.new-|^(backup-port\.json|journal-reserve|browsers)$`)

func TestBackUpsOfRunningServersBringBackAJobWithItsGuestAndData(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	r := newResearcher(t, n.Invite("client"))
	command := "-job kept -mode share -act read -n 4 -arg " + inputFile(t, 1<<20)
	client := r.probe(command)
	client.Await("no host")
	testnet.Until(t, "the job's commit", func() bool { return home.Metric("javelin_broker_journal_commit_seconds_count") > 0 })
	testnet.Until(t, "the client's guests", func() bool {
		stored, _ := filepath.Glob(filepath.Join(home.Dir, "broker-guests", "*", "blob"))
		return len(stored) == len(testnet.CarriedPlatforms())
	})
	client.Kill()

	file := filepath.Join(t.TempDir(), "back-up")
	for _, dir := range []string{n.Dir, home.Dir} {
		running, _ := os.ReadDir(dir)
		testnet.Javelin(t, "backup", "--dir", dir, file).Output()
		testnet.Javelin(t, "restore", "--dir", dir, "--replace", file).Fails("a server is running")
		elsewhere := t.TempDir()
		testnet.Javelin(t, "restore", "--dir", elsewhere, file).Output()
		for _, entry := range running {
			_, err := os.Stat(filepath.Join(elsewhere, entry.Name()))
			inside, _ := os.ReadDir(filepath.Join(dir, entry.Name()))
			isEmptyFolder := entry.IsDir() && len(inside) == 0
			if err != nil && !isEmptyFolder && !notBackedUp.MatchString(entry.Name()) {
				t.Errorf("a back-up lacks %s", entry.Name())
			}
		}
	}

	home.Kill()
	if err := os.Truncate(filepath.Join(home.Dir, "journal.db"), 9000); err != nil {
		t.Fatal(err)
	}
	home.Restart()
	home.Fails("journal.db is damaged.*javelin restore")
	testnet.Javelin(t, "restore", "--dir", home.Dir, "--replace", file).Output()
	home.Restart()
	n.Host("h")
	testnet.Until(t, "the job's end, with no client to send anything", func() bool {
		return strings.Contains(r.javelin("jobs").Output(), "done")
	})
	r.probe(command).Output()
}

// awaitMoreLeaves waits until each of the jobs has ended, or has done this many more leaves than in an earlier status.
func awaitMoreLeaves(n *testnet.Network, earlier wire.Status, more uint64) wire.Status {
	goals := map[string]uint64{}
	for _, job := range earlier.Jobs {
		goals[job.ID] = job.Leaves + more
	}
	return n.Await("more leaves in each job", func(s wire.Status) bool {
		return !slices.ContainsFunc(s.Jobs, func(job wire.JobStatus) bool { return job.Leaves < goals[job.ID] })
	})
}

// restoreBehind takes the home back to a back-up that is older than what its clients have, one job each.
// They sleep until the restored jobs have come further than that, with other results under the same numbers.
// The network must have no host yet: none runs while jobs open or the back-up is made, so no job can end meanwhile.
func restoreBehind(t *testing.T, n *testnet.Network, home *testnet.Server, clients ...*testnet.Process) {
	t.Helper()
	status := n.Await("the jobs' start", func(s wire.Status) bool { return len(s.Jobs) == len(clients) })
	first := n.Host("first", "--slots", "4")
	awaitMoreLeaves(n, status, 5)
	first.Kill()
	file := filepath.Join(t.TempDir(), "back-up")
	testnet.Javelin(t, "backup", "--dir", home.Dir, file).Output()
	status = n.Status()
	n.Host("second", "--slots", "4")
	awaitMoreLeaves(n, status, 20)

	for _, client := range clients {
		client.Signal(syscall.SIGSTOP)
	}
	status = n.Status()
	if len(status.Jobs) != len(clients) {
		t.Fatal("a job was over too soon")
	}
	home.Kill()
	testnet.Javelin(t, "restore", "--dir", home.Dir, "--replace", file).Output()
	home.Restart()
	home.Await("broker registered")
	n.Host("newcomer", "--slots", "4")
	awaitMoreLeaves(n, status, 40)
	for _, client := range clients {
		client.Signal(syscall.SIGCONT)
	}
}

func TestJobsGoOnFromABackUpThatIsBehindTheirClients(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	home := n.NewBroker()
	each := submit(t, n, "-mode each -n 400 -sleep 50ms")
	mapping := submit(t, n, "-mode map -n 400 -sleep 50ms")
	locks := submit(t, n, "-mode share -act count -n 200 -sleep 50ms")
	outputs := submit(t, n, "-mode share -act write -n 250 -pad 100000 -sleep 50ms")
	restoreBehind(t, n, home, each, mapping, locks, outputs)

	finish(n)
	want(t, each.Output(), "400")
	want(t, mapping.Output(), "400")
	want(t, locks.Output(), "200 [0 0] 0 nobody")
	outputs.Output() // which has read and checked each of them
	for _, client := range []*testnet.Process{each, mapping} {
		client.Await("from this client's copy")
	}
	for _, client := range []*testnet.Process{locks, outputs} {
		client.Await("gone back to a back-up; the job goes on from there")
	}
}
