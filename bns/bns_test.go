package bns

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/metrics"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func listen(t *testing.T) *link.Listener {
	t.Helper()
	l, err := link.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func run(t *testing.T, l *link.Listener) {
	t.Helper()
	ended := make(chan error)
	go func() { ended <- l.Run(t.Context()) }()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Error(err)
		}
	})
}

// network is a running BNS.
type network struct {
	t *testing.T
	*Server
	listener *link.Listener
}

func newNetwork(t *testing.T) *network {
	t.Helper()
	l := listen(t)
	s, err := New(t.Context(), Config{Dir: t.TempDir(), Listener: l, Advertise: l.Addr().String(), Log: slog.New(slog.DiscardHandler), Metrics: metrics.New()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	run(t, l)
	return &network{t, s, l}
}

func (n *network) enrol(role identity.Role, file string) *Client {
	n.t.Helper()
	c, err := Enrol(n.t.Context(), Enrolment{Invite: n.authority.Invite(role).Word(), Role: role, File: file})
	if err != nil {
		n.t.Fatal(err)
	}
	return c
}

// fakeBroker gives every hello the same welcome, or none while that is nil.
type fakeBroker struct {
	*Client
	address string
	welcome atomic.Pointer[wire.Welcome]
	hellos  atomic.Int32
}

func (n *network) unlisted(welcome *wire.Welcome) *fakeBroker {
	l := listen(n.t)
	b := &fakeBroker{Client: n.enrol(identity.Broker, ""), address: l.Addr().String()}
	b.welcome.Store(welcome)
	l.Offer(link.Service{Member: b.Member, Refused: func(error) {}, Handle: func(ctx context.Context, conn *link.Conn) {
		if _, err := frame.Read[wire.Hello](conn, 1000); err != nil {
			return
		}
		b.hellos.Add(1)
		if welcome := b.welcome.Load(); welcome != nil {
			_ = frame.Write(conn, welcome)
		} else {
			<-ctx.Done()
		}
	}})
	run(n.t, l)
	return b
}

func (n *network) listed(welcome *wire.Welcome, r wire.Register) *fakeBroker {
	n.t.Helper()
	b := n.unlisted(welcome)
	r.Address = strings.TrimPrefix(b.address, "127.0.0.1")
	if _, err := b.Ask(n.t.Context(), &wire.Query{Register: &r}); err != nil {
		n.t.Fatal(err)
	}
	return b
}

func welcoming(others ...wire.Listing) *wire.Welcome {
	return &wire.Welcome{Timeout: time.Second, Others: others}
}

func full(others ...wire.Listing) *wire.Welcome {
	return &wire.Welcome{Refusal: &wire.Refusal{Reason: "full", Message: "it is full"}, Others: others}
}

var hostHello, clientHello = &wire.Hello{Host: &wire.HostHello{}}, &wire.Hello{Client: &wire.ClientHello{}}

func wantJoin(t *testing.T, c *Client, hello *wire.Hello, b *fakeBroker) {
	t.Helper()
	conn, _, err := c.Join(t.Context(), hello)
	if err != nil || c.Broker() != b.address {
		t.Fatalf("joined %q, want %s: %v", c.Broker(), b.address, err)
	}
	_ = conn.Close()
}

func wantError(t *testing.T, err error, final bool, parts ...string) {
	t.Helper()
	if err == nil || IsFinal(err) != final || slices.ContainsFunc(parts, func(p string) bool { return !strings.Contains(err.Error(), p) }) {
		t.Errorf("got %v; want final=%v and %q", err, final, parts)
	}
}

// silent is the address of a socket that accepts and never speaks.
func silent(t *testing.T) string { return listen(t).Addr().String() }

func TestJoinTakesTheBrokerThatAnswersAndHasRoom(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	n.listed(nil, wire.Register{Room: 1})
	n.listed(full(), wire.Register{Room: 1})
	good := n.listed(welcoming(), wire.Register{Room: 1})
	wantJoin(t, n.enrol(identity.Host, ""), hostHello, good)
}

func TestAFullBrokerSendsAHostOn(t *testing.T) {
	n := newNetwork(t)
	roomy, crowded := n.unlisted(welcoming()), n.unlisted(full())
	n.listed(full(wire.Listing{Address: crowded.address}, wire.Listing{Address: roomy.address, Secondary: true, Room: 1}), wire.Register{})
	wantJoin(t, n.enrol(identity.Host, ""), hostHello, roomy)
	if crowded.hellos.Load() > 0 {
		t.Error("the host went on to a broker with no room")
	}
	roomy.welcome.Store(full())
	_, _, err := n.enrol(identity.Host, "").Join(t.Context(), hostHello)
	wantError(t, err, false, "all brokers are full", "waits")
}

func TestAClientIsNeverOfferedASecondary(t *testing.T) {
	n := newNetwork(t)
	secondary := n.listed(welcoming(), wire.Register{Secondary: true, Room: 1})
	client := n.enrol(identity.Client, "")
	_, _, err := client.Join(t.Context(), clientHello)
	wantError(t, err, false, "only secondary brokers", "without --secondary")

	primary := n.listed(full(wire.Listing{Address: secondary.address, Secondary: true, Room: 1}), wire.Register{})
	_, _, err = client.Join(t.Context(), clientHello)
	wantError(t, err, false, primary.address)

	primary.welcome.Store(welcoming())
	client.Prefer(secondary.address)
	_ = n.listener.Close()
	wantJoin(t, client, clientHello, primary)
	if secondary.hellos.Load() > 0 {
		t.Error("the client said hello to a secondary")
	}
}

func TestTheLastBrokerComesFirstUntilItIsSlow(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	last, other, host := n.unlisted(welcoming()), n.listed(welcoming(), wire.Register{Room: 1}), n.enrol(identity.Host, "")
	host.Prefer(last.address)
	wantJoin(t, host, hostHello, last)
	last.welcome.Store(nil)
	wantJoin(t, host, hostHello, other)
}

func TestSilenceBringsInRememberedBrokers(t *testing.T) {
	s := search{last: "last:1", remembered: []wire.Listing{{Address: "known:1", Room: 1}}, failures: map[string]error{}}
	first := s.next()
	s.slow = true
	if then := s.next(); !slices.Equal(first, []string{"last:1"}) || !slices.Equal(then, []string{"known:1"}) {
		t.Errorf("dialed %v and then %v", first, then)
	}
}

func TestASilentNameServerDoesntHoldUpTheNext(t *testing.T) {
	t.Parallel()
	got, err := firstOf(t.Context(), []string{"silent", "down", "up"}, func(ctx context.Context, address string) (string, error) {
		switch address {
		case "silent":
			<-ctx.Done()
		case "up":
			return address, nil
		}
		return "", net.ErrClosed
	})
	if got != "up" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestARestartedMemberNeedsNoBNS(t *testing.T) {
	n, file := newNetwork(t), filepath.Join(t.TempDir(), "host.json")
	status := func(w *wire.Welcome) *wire.Welcome {
		w.Status = &wire.Status{Brokers: []wire.BrokerStatus{{}}}
		return w
	}
	heardOf := n.unlisted(nil)
	first := n.listed(status(welcoming(wire.Listing{Address: heardOf.address})), wire.Register{Room: 1})
	heardOf.welcome.Store(status(welcoming(wire.Listing{Address: first.address})))
	wantJoin(t, n.enrol(identity.Host, file), hostHello, first)
	_ = n.listener.Close()
	if s, err := n.enrol(identity.Host, file).Status(t.Context()); err != nil || len(s.Brokers) != 2 {
		t.Errorf("the status is %+v, %v", s, err)
	}
	first.welcome.Store(full())
	wantJoin(t, n.enrol(identity.Host, file), hostHello, heardOf)
}

func TestRivalEnrolmentsEndWithOneKey(t *testing.T) {
	n, file := newNetwork(t), filepath.Join(t.TempDir(), "client.json")
	ids := make([]string, 8)
	var rivals sync.WaitGroup
	for i := range ids {
		rivals.Go(func() {
			if c, err := Enrol(t.Context(), Enrolment{Invite: n.authority.Invite(identity.Client).Word(), File: file}); err == nil {
				ids[i] = c.Member.ID
			}
		})
	}
	rivals.Wait()
	if kept := n.enrol(identity.Client, file).Member.ID; !slices.Equal(distinct(ids), []string{kept}) {
		t.Errorf("the file has %s, and the rivals %q", kept, ids)
	}
}

func TestAnAddressMustLeadToItsBroker(t *testing.T) {
	t.Parallel()
	n := newNetwork(t)
	b, other := n.unlisted(nil), n.listed(nil, wire.Register{})
	register := func(address string) error {
		_, err := b.Ask(t.Context(), &wire.Query{Register: &wire.Register{Address: address}})
		return err
	}
	for address, reason := range map[string]string{
		other.address: "another broker answers", n.listener.Addr().String(): "no Javelin server of the expected kind", silent(t): "gave no answer",
	} {
		wantError(t, register(address), true, address, reason, "--advertise")
	}
	if got := addresses(n.listings()); !slices.Equal(got, []string{other.address}) {
		t.Errorf("the list is %v", got)
	}
	n.Vouch(b.Member.ID)
	if err := register(silent(t)); err != nil {
		t.Errorf("the broker beside the BNS: %v", err)
	}
}

func TestSecretsAreForServers(t *testing.T) {
	n := newNetwork(t)
	for _, role := range []identity.Role{identity.Host, identity.Client} {
		c, secret := n.enrol(role, ""), n.authority.Invite(role).Secret
		_, err := c.Ask(t.Context(), &wire.Query{Register: &wire.Register{Address: ":1"}})
		wantError(t, err, true, "javelin invite broker")
		for _, q := range []wire.Query{{Introduce: &identity.NameServer{}}, {Replicate: &wire.Replicate{Secret: secret[:]}}} {
			_, err = c.Ask(t.Context(), &q)
			wantError(t, err, true, "javelin bns invite")
		}
	}
}

func at(address string, room int, now time.Duration) listing {
	return listing{Listing: wire.Listing{Address: address, Room: room}, renewed: now}
}

func TestListingsExpireUnlessRenewed(t *testing.T) {
	d := directory{}
	d.list("a", at("a:1", 1, 0))
	d.list("b", at("b:1", 1, 0))
	d.list("a", at("a:1", 1, listingLasts-1))
	if got := addresses(d.all(listingLasts)); !slices.Equal(got, []string{"a:1"}) {
		t.Errorf("got %v", got)
	}
	d.list("new", at("a:1", 1, listingLasts))
	if len(d) != 1 {
		t.Errorf("a new broker at an old address leaves %v", d)
	}
}

func TestGossipEndsOnlyAListingThatIsOverdue(t *testing.T) {
	d := directory{}
	d.list("a", at("a:1", 1, 0))
	d.doubt("a:1")
	if due, overdue := d.all(wire.RenewEvery), d.all(2*wire.RenewEvery); len(due) != 1 || len(overdue) != 0 {
		t.Errorf("got %v and then %v", due, overdue)
	}
}

func TestAHostIsOfferedAFewBrokersWithRoom(t *testing.T) {
	all := []wire.Listing{{Address: "full:1"}}
	if got := offer(all, false); len(got) != 1 {
		t.Errorf("with every broker full: %v", got)
	}
	for i := range 10 {
		all = append(all, wire.Listing{Address: fmt.Sprint(i, ":1"), Room: 5, Secondary: true})
	}
	for range 100 {
		if got := offer(all, false); len(got) != choices || slices.Contains(got, all[0]) {
			t.Fatalf("got %v", got)
		}
	}
}

func TestAMemberRemembersAFewBrokersAndPrimariesFirst(t *testing.T) {
	var heard []wire.Listing
	for i := range 100 {
		heard = append(heard, wire.Listing{Address: fmt.Sprint(i, ":1"), Secondary: i < 99})
	}
	if got := remember([]identity.KnownBroker{{Address: "old:1"}}, heard); len(got) != maxRemembered || got[0].Address != "99:1" {
		t.Errorf("got %v", got)
	}
}
