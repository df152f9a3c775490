//go:build linux

package e2e

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
)

// bothReleases returns the programs of release 1 and those of the checkout.
func bothReleases(t *testing.T) (first, current testnet.Release) {
	t.Helper()
	mostlyCompiles(t)
	return testnet.FirstRelease(t, probeSource), testnet.Release{Javelin: testnet.GoBuild(t, "./cmd/javelin"), Client: probe(t)}
}

func TestReleaseOneWorksInOneNetworkWithThisOne(t *testing.T) {
	first, current := bothReleases(t)
	for name, c := range map[string]struct{ home, others testnet.Release }{
		"a new home":  {current, first},
		"an old home": {first, current},
	} {
		t.Run(name, func(t *testing.T) {
			n := testnet.BNS(t)
			others := n.With(c.others.Javelin)
			n.With(c.home.Javelin).NewBroker("--max-hosts", "1")
			near := others.Host("near")
			runEachKindOfJob(t, n, c.others.Client)

			t.Log("a broker of the other release lends a host of the home's release")
			others.NewBroker("--secondary").Await("lending hosts")
			far := n.With(c.home.Javelin).Host("far")
			// Two items that wait for each other, and two ranks that each fill a slot, need both hosts.
			want(t, runClient(n, c.others.Client, "-mode share -act climb -n 2"), "0 [0 0] 2 item 1")
			want(t, runClient(n, c.others.Client, "-mode ranks -n 2 -jobs 60 -memory 2000000000"), "60")
			// A new program's packets pass the old host and the old broker.
			want(t, runClient(n, c.home.Client, "-mode ranks -n 2 -jobs 60 -pad 400000 -memory 2000000000"), "60")

			t.Log("with the near host gone, all work goes through the lender")
			near.Kill()
			n.Await("the near host's end", func(s wire.Status) bool { return len(s.Hosts) == 1 })
			before := far.Metric("javelin_host_leaves_total")
			runEachKindOfJob(t, n, c.others.Client)
			if far.Metric("javelin_host_leaves_total") == before {
				t.Error("the lent host finished no leaves")
			}
		})
	}
}

func TestAPausedHostLeavesABrokerOfReleaseOneAndComesBackWithItsLeaf(t *testing.T) {
	first, current := bothReleases(t)
	n := testnet.BNS(t)
	n.With(first.Javelin).NewBroker()
	l := newLaptop(t, n)
	client := n.Client(current.Client, strings.Fields("-n 1 -act outlast -arg 2000")...)
	client.Await("began")
	wantMatch(t, l.run("pause --keep").Output(), "frozen in memory")
	n.Await("no host", func(s wire.Status) bool { return len(s.Hosts) == 0 })
	time.Sleep(2 * time.Second) // which is what the leaf waits for
	l.run("resume").Output()
	client.Output()
	wantBeganOnce(t, client)
}

func runClient(n *testnet.Network, client, args string) string {
	return n.Client(client, strings.Fields(args)...).Output()
}

func runEachKindOfJob(t *testing.T, n *testnet.Network, client string) {
	t.Helper()
	for _, job := range []struct{ args, output string }{
		{"-mode run -n 200", "200"},
		{"-mode each -n 200", "200"},
		{"-mode share -act count -n 20", "20 [0 0] 0 nobody"},
		{"-mode share -act write -n 2 -pad 1500000", "0 [0 0] 0 nobody"},
		{"-mode member -n 3 -jobs 60", "180"},
	} {
		want(t, runClient(n, client, job.args), job.output)
	}
}

func TestAServerOfReleaseOneIsUpgradedUnderItsRunningJobs(t *testing.T) {
	first, current := bothReleases(t)
	dir, listen := t.TempDir(), testnet.FreeAddress()
	command := func(r testnet.Release, args string) *testnet.Process {
		return testnet.Start(t, exec.Command(r.Javelin, append(strings.Fields(args), "--dir", dir)...))
	}
	up := "up --web 127.0.0.1:0 --listen " + listen
	server := command(first, up)
	server.Await("name service ready")
	startHost := func(r testnet.Release, slots string) *testnet.Process {
		args := []string{"host", "--dir", t.TempDir(), "--slots", slots, "--invite", command(r, "invite host").Output()}
		return testnet.Start(t, exec.Command(r.Javelin, append(args, testnet.Unhindered()...)...))
	}
	host := startHost(first, "4")

	r := newResearcher(t, command(first, "invite client").Output())
	jobs := map[string]string{ // the output for each command line
		"-job run -mode run -n 200 -sleep 40ms":                "200",
		"-job each -mode each -n 200 -sleep 40ms":              "200",
		"-job share -mode share -act count -n 200 -sleep 40ms": "200 [0 0] 0 nobody",
		"-job ranks -mode ranks -n 2 -jobs 200 -sleep 40ms":    "200",
	}
	clients := map[string]*testnet.Process{}
	for args := range jobs {
		clients[args] = r.run(first.Client, args)
	}
	testnet.Until(t, "stored progress in each job", func() bool {
		var status wire.Status
		must(t, json.Unmarshal([]byte(command(first, "status --json").Output()), &status))
		underWay := slices.DeleteFunc(status.Jobs, func(j wire.JobStatus) bool { return j.Leaves < 10 })
		return len(underWay) == 3 && server.Metric("javelin_broker_rank_checkpoints_total") > 0
	})

	server.Kill()
	server = command(current, up)
	server.Await(`(?s)(job recovered.*){4}`)
	for args, client := range clients {
		want(t, client.Output(), jobs[args])
		client.Await("reconnected")
	}

	t.Log("the named results are kept, and need no host")
	host.Kill()
	for args, output := range jobs {
		want(t, r.run(first.Client, args).Output(), output)
	}
	if strings.Contains(server.Stderr(), "ERROR") {
		t.Error("the new server logged an error")
	}
}

func TestAClientOfReleaseOneIsNeverGivenTwoHistories(t *testing.T) {
	first, _ := bothReleases(t)
	n := testnet.BNS(t)
	home := n.NewBroker()
	r := newResearcher(t, n.Invite("client"))
	const locking = "-job locks -mode share -act count -n 200 -sleep 50ms"
	each := r.run(first.Client, "-mode each -n 400 -sleep 50ms")
	mapping := r.run(first.Client, "-mode map -n 400 -sleep 50ms")
	locks := r.run(first.Client, locking)
	restoreBehind(t, n, home, each, mapping, locks)

	finish(n)
	for _, client := range []*testnet.Process{each, mapping} {
		want(t, client.Output(), "400")
		client.Await("from this client's copy")
	}
	locks.Fails("gone back to a back-up.*run the program again")
	again := r.run(first.Client, locking)
	want(t, again.Output(), "200 [0 0] 0 nobody")
	again.Await(`attached to job 1 of "locks", with [1-9]`)
}

func TestPoolsAndReleaseOne(t *testing.T) {
	first, _ := bothReleases(t)

	t.Log("an old host runs a pool's items, and a job that needs more of it says so")
	n := testnet.Up(t)
	n.With(first.Javelin).Host("old")
	r := newResearcher(t, n.Invite("client"))
	want(t, r.items("-job c -call pool a b").Output(), "A1 B1")
	again := r.items("-job c -call stream b new")
	want(t, again.Output(), "B1 NEW3")
	want(t, computed(again), "new")
	want(t, r.items("-timeout 200ms best").Output(), "BEST4")
	r.items("-tries 5 a").Await("waiting.*release")

	t.Log("an old broker runs a named Map as it did, and refuses a pool")
	n = testnet.BNS(t)
	n.With(first.Javelin).NewBroker()
	n.Host("new")
	r = newResearcher(t, n.Invite("client"))
	want(t, r.items("-job c a b").Output(), "A1 B1")
	again = r.items("-job c a b")
	want(t, again.Output(), "A1 B1")
	want(t, computed(again), "")
	r.items("-call pool a").Fails("release 1.*upgrade")
	r.javelin("results c").Fails("release 1.*upgrade")
}

func TestCommandsAndReleaseOne(t *testing.T) {
	first, _ := bothReleases(t)
	n := testnet.Up(t)
	d := newDesk(t, n.Invite("client"))
	dir := t.TempDir()
	old := n.With(first.Javelin).Host("old", "--dir", dir)
	task := d.run("", "echo", "ran")
	task.Await("no host runs commands.*release 1")

	t.Log("its volunteer was promised that a guest starts no process, which holds after an upgrade")
	old.Kill()
	n.Host("old", "--dir", dir)
	task.Await("only WASI modules")
	d.javelin("host set --commands on --dir " + dir).Output()
	want(t, task.Output(), "ran")

	n = testnet.BNS(t)
	n.With(first.Javelin).NewBroker()
	n.Host("new")
	newDesk(t, n.Invite("client")).run("", "echo").Fails("release 1.*upgrade")
}
