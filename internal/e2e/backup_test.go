//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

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
