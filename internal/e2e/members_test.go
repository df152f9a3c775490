//go:build unix

package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// operate runs a command on the name service's folder.
func operate(t *testing.T, n *testnet.Network, command string) string {
	t.Helper()
	return testnet.Javelin(t, append(strings.Fields(command), "--dir", n.Dir)...).Output()
}

func TestInvitesHaveTermsAndRotateWithoutEvictions(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--enrol-burst", "4")
	refusal := func(invite string) string {
		if _, err := bns.Enrol(t.Context(), bns.Enrolment{Invite: invite}); err != nil {
			return err.Error()
		}
		return ""
	}
	wantRefusal := func(invite, part string) {
		t.Helper()
		if got := refusal(invite); !strings.Contains(got, part) {
			t.Errorf("got %q, want %q", got, part)
		}
	}
	once := operate(t, n, "invite host --name Lab --uses 1 --expires 30d")
	want(t, operate(t, n, "invite host --name lab"), once)
	host := n.Host("first", "--invite", once)
	wantRefusal(once, "is used up")

	rotated := operate(t, n, "invite host --name lab --rotate")
	wantRefusal(once, "doesn't accept this invite")
	want(t, refusal(rotated), "")
	wantRefusal(operate(t, n, "invite client --name brief --expires 1ns"), "expired at")
	operate(t, n, "invite host --withdraw")
	wantRefusal(n.Invite("host"), "withdrawn")
	want(t, submit(t, n, "").Output(), "8")
	if listed := operate(t, n, "invites"); !strings.Contains(listed, "1 of 1") || strings.Contains(listed, "javelin1") || host.Metric("javelin_host_connections_total") != 1 {
		t.Errorf("the host was evicted, or the list is wrong:\n%s", listed)
	}
	testnet.Until(t, "the limit on enrolment", func() bool { return strings.Contains(refusal(n.Invite("client")), "--enrol-burst") })
	for flags, message := range map[string]string{"--expires soon": "such as 48h", "--name a/b": "such as smith-lab", "--name new --rotate": "no host invite named"} {
		testnet.Javelin(t, strings.Fields("invite host --dir "+n.Dir+" "+flags)...).Fails(message)
	}
}

func TestARevocationReachesEveryBrokerAndOutlastsTheBNS(t *testing.T) {
	t.Parallel()
	n := testnet.BNS(t)
	first := n.NewBroker("--max-hosts", "1")
	a := n.Host("a", "--invite", operate(t, n, "invite host --name lab"))
	second := n.NewBroker("--max-hosts", "1")
	b := n.Host("b", "--invite", operate(t, n, "invite host --name lab"))
	operate(t, n, "revoke --invited-by lab")
	a.Await("operator has revoked")
	b.Await("operator has revoked")
	operate(t, n, "revoke --undo a")
	client := submit(t, n, "-act meet -invite "+operate(t, n, "invite client --name ada"))
	client.Await("waiting for the others")
	operate(t, n, "revoke --invited-by ada")
	n.Await("the end of its job", noJobs)
	client.Fails("revoked")

	operate(t, n, "revoke "+second.Listen)
	second.Fails("revoked")
	n.BNS.Kill()
	first.Signal(sigterm)
	first.Wait()
	first.Restart()
	first.Await("host joined.*host=a-")
	testnet.Until(t, "a refusal", func() bool { return first.Metric(`javelin_broker_refusals_total{reason="barred"}`) > 0 })
}

func TestARenamedHostIsRevokedByItsNewNameAndStopsWorking(t *testing.T) {
	t.Parallel()
	n, v := testnet.Up(t), volunteer{t, t.TempDir()}
	n.Host("first", "--dir", v.dir, "--invite", operate(t, n, "invite host --name lab"))
	v.run("set --name second").Output()
	n.Await("the new name", func(s wire.Status) bool { return len(s.Hosts) == 1 && strings.HasPrefix(s.Hosts[0].Name, "second-") })
	submit(t, n, "-act meet").Await("waiting for the others")
	testnet.Javelin(t, "revoke", "lab", "--dir", n.Dir).Fails("give it as --invited-by")
	testnet.Javelin(t, "revoke", "second", "--dir", n.Dir).Await("javelin invite host --name lab --rotate")
	v.awaitStatus("waiting: it has no broker")
	want(t, v.run("drain").Output(), "drained")
}

func TestCreditCountsEachLeafOnce(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--max-hosts", "1")
	n.Host("near")
	n.StartBroker("--secondary").Await("lending hosts")
	victim := n.Host("far")
	client := submit(t, n, "-n 400 -sleep 200ms")
	freezeMidway(t, n, victim, "far")
	victim.Kill()
	finish(n)
	want(t, client.Output(), "400")
	var members []struct {
		Leaves  uint64
		Seconds float64
	}
	if err := json.Unmarshal([]byte(operate(t, n, "members --json")), &members); err != nil {
		t.Fatal(err)
	}
	leaves, seconds := uint64(0), 0.0
	for _, m := range members {
		leaves += m.Leaves
		seconds += m.Seconds
	}
	if leaves != 400 || seconds == 0 {
		t.Errorf("credit for %d leaves and %v s", leaves, seconds)
	}
}

func TestResearchersHaveQuotasAndKeepToTheirOwnJobs(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t, "--researcher-jobs", "1", "--researcher-disk", "3MiB")
	n.Host("h", "--slots", "2")
	ada := operate(t, n, "invite client --name ada")
	newResearcher(t, ada).probe("-job secret -act meet -n 1").Await("waiting for the others")
	newResearcher(t, ada).probe("").Fails("quota of 1 running jobs")
	other := newResearcher(t, n.Invite("client"))
	other.probe("-mode share -act read -arg " + inputFile(t, 24<<20)).Fails("quota of 3.0 MiB")
	other.probe("-job big -mode each -n 1000 -pad 100000 -sleep 10ms").Fails("quota of 3.0 MiB")

	id := n.Status().Jobs[0].ID
	if seen := other.javelin("status --json").Output(); strings.Contains(seen, "secret") || strings.Contains(seen, id) || !strings.Contains(seen, `"ada"`) {
		t.Errorf("another researcher sees %s", seen)
	}
	names, err := bns.Enrol(t.Context(), bns.Enrolment{Invite: n.Invite("client")})
	if err != nil {
		t.Fatal(err)
	}
	if _, _, err := names.Join(t.Context(), &wire.Hello{Cancel: wire.JobID(id)}); err == nil || !strings.Contains(err.Error(), "another client's") {
		t.Errorf("cancelling it: %v", err)
	}
	conn, welcome, err := names.Join(t.Context(), &wire.Hello{Timeline: &wire.TimelineQuery{Job: wire.JobID(id), Most: 1}})
	if err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	if welcome.Timeline != nil {
		t.Error("another researcher gets its timeline")
	}
	t.Log("nor can it be taken over, at its home or by way of another primary")
	lender := n.NewBroker()
	testnet.Until(t, "the job at the lender", func() bool { return lender.Metric("javelin_broker_jobs") > 0 })
	for _, address := range []string{n.BNS.Address(), lender.Listen} {
		answer, _ := frame.Read[wire.ToClient](openJob(t, names, address, wire.Open{ID: wire.JobID(id), Epoch: 9}), 1<<20)
		if r := answer.Refusal; r == nil || r.Reason != "owner" {
			t.Errorf("opening it at %s: %v", address, r)
		}
	}
	if !slices.ContainsFunc(n.Status().Jobs, func(j wire.JobStatus) bool { return j.ID == id }) {
		t.Error("the job is gone")
	}
}

func TestANamedJobStaysWithTheWordThatStartedIt(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	n.Host("h")
	ada := newResearcher(t, operate(t, n, "invite client --name ada"))
	ada.probe("-job keep").Output()
	rotated := operate(t, n, "invite client --name ada --rotate")
	ada.javelin("jobs --invite " + rotated).Await("only that one reaches them: keep")
	ada.probe("-job keep -invite " + rotated).Await(`the job "keep" starts anew`)
	ada.probe("-job keep").Await("attached to job 1")
}

func openJob(t *testing.T, names *bns.Client, address string, open wire.Open) *link.Stream {
	t.Helper()
	conn, welcome, err := names.Greet(t.Context(), address, &wire.Hello{Client: &wire.ClientHello{}})
	if err != nil {
		t.Fatal(err)
	}
	session, err := link.Multiplex(t.Context(), conn, welcome.Timeout)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = session.Close(nil) })
	stream, err := session.Open()
	if err == nil {
		err = frame.Write(stream, &wire.Request{Open: &open})
	}
	if err != nil {
		t.Fatal(err)
	}
	return stream
}

func TestTwoNameServersShareInvitesAndMembers(t *testing.T) {
	t.Parallel()
	n := testnet.Up(t)
	withdrawn := n.Invite("client")
	operate(t, n, "invite client --withdraw")
	replica := n.NewServer("bns", "--replicate", operate(t, n, "bns invite"))
	replica.Await("name service ready")
	there := func(command string) string {
		return testnet.Javelin(t, append(strings.Fields(command), "--dir", replica.Dir)...).Output()
	}
	invite, _ := identity.ParseInvite(withdrawn)
	if _, err := bns.Try(t.Context(), link.Route{}, invite, replica.Listen); err == nil || !strings.Contains(err.Error(), "withdrawn") {
		t.Errorf("the new one judges a withdrawn invite so: %v", err)
	}
	host := n.Host("h", "--invite", there("invite host --name lab"))
	testnet.Until(t, "the invite and its use at the first", func() bool { return regexp.MustCompile(`lab +1 `).MatchString(operate(t, n, "invites")) })
	there("revoke h")
	host.Await("operator has revoked")
}
