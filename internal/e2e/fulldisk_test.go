//go:build linux

package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/test/testnet"
)

// smallDisk returns a folder on a tmpfs of this many MiB. The mount is private to an idle process, and
// others reach it through that process's root. So it needs no privilege, and outlasts a server's restart.
func smallDisk(t *testing.T, mib int) string {
	t.Helper()
	dir := t.TempDir()
	mountAndRun := func(command string) *exec.Cmd {
		script := fmt.Sprintf(`mount -t tmpfs -o size=%dm tmpfs "$0" && %s`, mib, command)
		return exec.Command("unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, dir)
	}
	if out, err := mountAndRun("true").CombinedOutput(); err != nil {
		testnet.Skip(t, fmt.Sprintf("can't mount a tmpfs in a user namespace: %v: %s", err, out))
	}
	keeper := testnet.Start(t, mountAndRun("echo mounted >&2 && exec sleep 3600"))
	keeper.Await("mounted")
	return fmt.Sprintf("/proc/%d/root%s", keeper.Pid(), dir)
}

// journalBytes is the room that a broker's journal takes. The disk's free room would also depend on
// how many of a built client's guests have arrived.
func journalBytes(dir string) (bytes int64) {
	values, _ := filepath.Glob(filepath.Join(dir, journal.ValuesName, "*"))
	for _, path := range append(values, filepath.Join(dir, journal.DatabaseName)) {
		var file unix.Stat_t
		if err := unix.Stat(path, &file); err == nil {
			bytes += file.Blocks * 512
		}
	}
	return bytes
}

func TestACancelFreesAFullDiskForGood(t *testing.T) {
	t.Parallel()
	dir := smallDisk(t, 32)
	n := testnet.BNS(t)
	home := n.NewBroker("--dir", dir)
	n.Host("h", "--slots", "2")
	ada, bob := newResearcher(t, n.Invite("client")), newResearcher(t, n.Invite("client"))
	want(t, bob.probe("").Output(), "8") // which stores the guest

	hog := ada.probe("-job hog -mode each -n 100000 -pad 20000")
	hog.Await("waiting: the broker's disk is full")
	want(t, bob.probe("").Output(), "8") // a job that needs no room isn't held up
	other := bob.probe("-job other -mode each -n 100 -pad 40000")
	other.Await("waiting: the broker's disk is full")
	whenFull := journalBytes(dir)

	ada.javelin("cancel hog").Output()
	hog.Fails("cancelled with `javelin cancel`")
	want(t, other.Output(), "100")
	testnet.Until(t, "the hog's space", func() bool { return journalBytes(dir) < whenFull/2 })

	home.Restart()
	home.Await("broker registered")
	kept := testnet.Javelin(t, "jobs", "--dir", n.Dir).Output()
	if strings.Contains(kept, "hog") || !strings.Contains(kept, "other") {
		t.Errorf("after a restart the jobs are:\n%s", kept)
	}
}
