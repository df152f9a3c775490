//go:build unix

package e2e

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/transport/identity"
)

func TestAWrongInviteSaysWhatToDo(t *testing.T) {
	t.Parallel()
	n, other := testnet.Up(t), testnet.Up(t)
	word := n.Invite("host")
	altered := func(change func(*identity.Invite)) string {
		invite, err := identity.ParseInvite(word)
		if err != nil {
			t.Fatal(err)
		}
		change(&invite)
		return invite.Word()
	}
	for invite, message := range map[string]string{
		"":                 "no invite.*javelin invite host",
		"hello":            "not an invite.*javelin invite",
		word[:len(word)-9]: "cut short or mistyped; copy",
		n.Invite("client"): "for a client, not a host.*javelin invite host",
		altered(func(i *identity.Invite) { i.Secret[0]++ }):                               "doesn't accept this invite; ask its operator",
		altered(func(i *identity.Invite) { i.Addresses = []string{other.BNS.Address()} }): "another Javelin network: its fingerprint.*new invite",
	} {
		host := testnet.Javelin(t, "host", "--dir", t.TempDir(), "--invite", invite)
		host.Fails(message)
		if plain.HideInvites(host.Stderr()) != host.Stderr() {
			t.Error("the message holds the invite")
		}
	}
	// A host's secret doesn't become a client's by a change of label.
	testnet.Start(t, exec.Command(probe(t), "-invite", altered(func(i *identity.Invite) { i.Role = identity.Client }))).Fails("doesn't accept this invite")
	testnet.Start(t, exec.Command(probe(t), "-invite", word)).Fails("for a host, not a client")

	address := other.BNS.Address()
	other.Invite("client")
	other.BNS.Kill()
	submit(t, other, "").Fails(regexp.QuoteMeta(address) + ".*check that it is running")
}

func TestAHostKeepsItsIdentity(t *testing.T) {
	t.Parallel()
	n, dir := testnet.Up(t), t.TempDir()
	first := n.Host("h", "--dir", dir)
	id := n.Status().Hosts[0].ID
	n.StartHost("twin", "--dir", dir).Fails("already running.*its own --dir")
	first.Kill()
	testnet.Up(t).StartHost("h", "--dir", dir).Fails("another network.*new --dir")

	testnet.Javelin(t, "host", "--dir", dir, "--on-battery").Await("lending slots")
	if hosts := n.Status().Hosts; len(hosts) != 1 || hosts[0].ID != id {
		t.Errorf("the hosts are %+v, want only %s", hosts, id)
	}
}

func TestAFullBrokerMakesAHostWait(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--max-hosts", "1")
	first := n.Host("first")
	second := n.StartHost("second")
	second.Await("it is full.*--max-hosts")
	first.Signal(syscall.SIGTERM)
	first.Output()
	second.Await("lending slots")
}

func TestASilentHostIsDroppedAndComesBack(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--heartbeat-timeout", "2s")
	frozen := n.Host("frozen")
	client := submit(t, n, "-mode each -n 400 -sleep 100ms")
	freezeMidway(t, n, frozen, "frozen")
	n.Broker.Await(`host left.*frozen.*no heartbeat for 2s`)
	n.Host("other")
	n.Await("the re-queued work", busy("other"))
	frozen.Signal(syscall.SIGCONT)
	finish(n)
	want(t, client.Output(), "400")
	client.Await(`[1-9]\d* re-queued`)
	n.Await("the host's return", func(s wire.Status) bool { return len(s.Hosts) == 3 })
}

func TestSIGTERMHandsWorkBack(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	leaver := n.Host("leaver")
	client := submit(t, n, "-n 2000 -act print -sleep 10ms")
	client.Await("leaf 100\n")
	leaver.Signal(syscall.SIGTERM)
	leaver.Output()
	finish(n)
	want(t, client.Output(), "2000")
	if runs := strings.Count(client.Stderr(), "leaf "); runs != 2000 {
		t.Errorf("2000 leaves ran %d times", runs)
	}
	client.Await("on 2 hosts")
}

func TestMembersRideOutABrokenLink(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	relay := testnet.NewRelay(t)
	n.StartBroker("--listen", relay.Behind, "--advertise", relay.Address)
	host := n.Host("h")
	for _, mode := range []string{"run", "each", "map"} {
		client := submit(t, n, "-n 300 -sleep 5ms -act print -mode "+mode)
		client.Await("leaf 20\n")
		relay.Cut()
		want(t, client.Output(), "300")
		client.Await("(?s)lost the broker.*reconnected")
	}
	if leaves := host.Metric("javelin_host_leaves_total"); leaves != 900 {
		t.Errorf("the host computed %v leaves, so it didn't keep its work", leaves)
	}
}

func TestAJobEndsWhenItsClientStaysAway(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--client-grace", "2s")
	n.Host("h")
	client := submit(t, n, "-act nap -arg 3600000")
	client.Await("napping")
	client.Kill()
	n.Await("the job's end", noJobs)
}

func TestANewJobGetsItsShare(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("a", "--slots", "2")
	n.Host("b", "--slots", "2")
	shares := func(slots ...int) func(wire.Status) bool {
		return func(s wire.Status) bool {
			return slices.EqualFunc(s.Jobs, slots, func(j wire.JobStatus, n int) bool { return j.Slots == n }) && s.Hosts[0].Busy+s.Hosts[1].Busy == 4
		}
	}
	submit(t, n, "-n 1000 -sleep 1h")
	n.Await("the first job on all slots", shares(4))
	second := submit(t, n, "-n 100000 -sleep 5ms")
	n.Await("two equal shares", shares(2, 2))
	want(t, submit(t, n, "").Output(), "8")
	second.Signal(syscall.SIGINT)
	n.Await("the slots' return", shares(4))
}

func TestSlotsStayWarmForOneClient(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	for _, args := range []string{"-jobs 100", "-jobs 100 -mode together"} {
		client := submit(t, n, args)
		want(t, client.Output(), strings.TrimSpace(strings.Repeat("8\n", 100)))
		wantNoSecondSlot(t, client)
	}
}

func TestASlowClientHoldsUpOnlyItself(t *testing.T) {
	mostlyCopies(t)
	n := testnet.Up(t)
	n.Host("h")
	client, resume := stall(t, n, "-n 2000 -pad 100000 -act flood -at 5 -arg 40000000")
	n.Await("the pause", func(s wire.Status) bool { return strings.Contains(s.Jobs[0].Reason, "piling up") })
	want(t, submit(t, n, "").Output(), "8")
	if size := n.Broker.Metric("javelin_broker_ledger_bytes"); size > 32<<20 {
		t.Errorf("the broker holds %v bytes of a job's 200 MB", size)
	}
	resume.Close()
	want(t, client.Output(), "2000")
	client.Await("bytes that pieces printed .* were dropped")
}

func TestStatusAndMetricsOfEveryRole(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	if empty := testnet.Javelin(t, "status", "--json", "--dir", n.Dir).Output(); strings.Count(empty, ": []") != 3 {
		t.Errorf("an empty network's status is %s", empty)
	}
	n.StartBroker("--max-hosts", "7")
	host := n.Host("evil\x1b[2J\nname")
	client := submit(t, n, "-act nap -arg 3600000 -at 7 -web 127.0.0.1:0")
	s := n.Await("seven leaves", func(s wire.Status) bool { return len(s.Jobs) == 1 && s.Jobs[0].Leaves == 7 })
	var printed struct {
		Brokers, Hosts, Jobs []struct{ Name, Broker string }
	}
	if err := json.Unmarshal([]byte(testnet.Javelin(t, "status", "--json", "--dir", n.Dir).Output()), &printed); err != nil || len(printed.Jobs) != 1 {
		t.Fatalf("%+v, %v", printed, err)
	}
	want(t, printed.Hosts[0].Broker, s.Brokers[0].Name)
	table := testnet.Javelin(t, "status", "--invite", n.Invite("host")).Output()
	if !regexp.MustCompile(`(?s)1 of 7.*evil\x{FFFD}\[2J name-.*1 of 1.*probe.*running`).MatchString(table) {
		t.Errorf("the status is\n%s", table)
	}
	for _, c := range []struct {
		process *testnet.Process
		metric  string
		value   float64
	}{
		{n.BNS, "javelin_bns_brokers", 1},
		{n.Broker, "javelin_broker_hosts", 1},
		{n.Broker, "javelin_broker_leaves_total", 7},
		{host, "javelin_host_slots_busy", 1},
		{client, "javelin_client_leaves_total", 7},
	} {
		testnet.Until(t, c.metric, func() bool { return c.process.Metric(c.metric) == c.value })
	}
}
