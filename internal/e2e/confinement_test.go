//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
)

const prowlerSource = "./internal/e2e/testdata/prowler"

// prowler is a command that tries what none may do.
func prowler(t *testing.T) string {
	t.Helper()
	return testnet.PlainBuild(t, prowlerSource)
}

// forEachUser runs a test with a host of the test's own user, which in CI is root, and with one of an ordinary user.
func forEachUser(t *testing.T, flags string, test func(t *testing.T, d desk, host *testnet.Process, dir string)) {
	t.Helper()
	for _, user := range []string{"own", "ordinary"} {
		t.Run(user, func(t *testing.T) {
			n := testnet.Up(t)
			n.HostEnv = []string{"VOLUNTEERS_SECRET=1"}
			d := newDesk(t, n.Invite("client"))
			if user == "ordinary" {
				host, dir := n.OrdinaryHost("h", strings.Fields(flags)...)
				test(t, d, host, dir)
				return
			}
			dir := t.TempDir()
			test(t, d, n.Host("h", append(strings.Fields(flags), "--dir", dir)...), dir)
		})
	}
}

func TestACommandReachesNothingOfTheVolunteers(t *testing.T) {
	t.Parallel()
	forEachUser(t, "", func(t *testing.T, d desk, host *testnet.Process, dir string) {
		var control struct{ Address string }
		must(t, json.Unmarshal([]byte(readFile(t, filepath.Join(dir, "control.json"))), &control))
		abstract := fmt.Sprintf("@javelin-test-%d", host.Pid())
		listener, err := net.Listen("unix", abstract)
		must(t, err)
		defer listener.Close()
		diary := filepath.Join(dir, "diary")
		must(t, os.WriteFile(diary, nil, 0o666), os.Chmod(diary, 0o666))
		words := []string{prowler(t), "prowl", diary, strconv.Itoa(host.Pid()), control.Address, abstract}

		const all = "read stat write chmod climb signal process tcp socket variable trace namespace"
		unconfined := exec.Command(words[0], words[1:]...)
		unconfined.Env = []string{"VOLUNTEERS_SECRET=1"}
		want(t, testnet.Start(t, unconfined).Output(), all)
		want(t, d.run("", words...).Output(), "")
		want(t, d.run("", prowler(t), "powers").Output(), "user 1000, capabilities 0, processes 1, routes 0, name javelin")

		t.Log("it can't end its supervisor, nor change an input or its program")
		d.write("data/kept", "kept")
		d.run("--tries 1 --in data", prowler(t), "vandalise", "data/kept").Output()
		want(t, d.run("--in data", "cat", "data/kept").Output(), "kept")
	})
}

func TestTheNextTaskSeesNothingOfTheLast(t *testing.T) {
	t.Parallel()
	forEachUser(t, "", func(t *testing.T, d desk, _ *testnet.Process, _ string) {
		d.write("data/kept", "kept")
		const all = "./litter data/litter /tmp/litter /dev/shm/litter closed segment daemon port"
		// Each prints what it finds, leaves its own, and prints what it finds then.
		got := d.run("--in data", prowler(t), "litter", ":::", "1", "2", "3").Output()
		want(t, got+"\n", strings.Repeat("\n"+all+"\n", 3))
	})
}

func TestATaskThatPassesALimitFailsAlone(t *testing.T) {
	mostlyCopies(t)
	forEachUser(t, "--slot-memory 128MiB", func(t *testing.T, d desk, host *testnet.Process, _ string) {
		const memory, disk = "memory", "it wrote or printed over 16 MiB"
		causes := map[string]string{
			"children": memory, "shm": memory, "segments": memory, "mapped": memory,
			"disk": disk, "deleted": disk, "flood": disk,
			"fork": "over 256 processes",
		}
		words := []string{prowler(t), "hog", ":::"}
		for way := range causes {
			words = append(words, way, "nothing")
		}
		tasks := d.run("--tries 1 --disk 16MiB --joblog log.tsv", words...)
		tasks.Fails(fmt.Sprintf("%d of %d tasks failed", len(causes), 2*len(causes)))
		for way, cause := range causes {
			wantMatch(t, d.read("log.tsv"), "hog "+way+"\t.*"+cause)
		}
		d.run("--tries 1 --timeout 200ms", prowler(t), "hog", "time").Fails("over its time limit")
		if !host.Running() {
			t.Error("the host has ended")
		}
	})
}

func TestATasksProcessesTogetherKeepToTheVolunteersShare(t *testing.T) {
	mostlyCopies(t)
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	n.OrdinaryHost("h", "--cpu", "20%")
	// Other load can only lower the share, so this bound doesn't depend on the machine's speed.
	share, err := strconv.ParseFloat(d.run("", prowler(t), "spin").Output(), 64)
	if err != nil || share > 0.35 {
		t.Errorf("it used %v of a core: %v", share, err)
	}
}

func TestNoProcessOfATaskOutlivesItsHost(t *testing.T) {
	t.Parallel()
	forEachUser(t, "", func(t *testing.T, d desk, host *testnet.Process, _ string) {
		mark := fmt.Sprint("of-host-", host.Pid())
		d.run("", prowler(t), "linger", mark)
		daemons := func() (count int) {
			files, _ := filepath.Glob("/proc/[0-9]*/cmdline")
			for _, file := range files {
				if words, _ := os.ReadFile(file); strings.HasSuffix(string(words), "daemon\x00"+mark+"\x00") {
					count++
				}
			}
			return count
		}
		testnet.Until(t, "the task's daemon", func() bool { return daemons() == 1 })
		host.Kill()
		testnet.Until(t, "the daemon's end", func() bool { return daemons() == 0 })
	})
}
