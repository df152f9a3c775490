package bns

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/metrics"
	"github.com/javelin/javelin/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestListingsExpireUnlessRenewed(t *testing.T) {
	d := directory{}
	d.list("a", "a:1", 1, 0)
	d.list("b", "b:1", 1, 0)
	d.list("a", "a:1", 1, listingLasts-1)
	if got := d.all(listingLasts); !slices.Equal(got, []string{"a:1"}) {
		t.Errorf("got %v", got)
	}
	if d.list("new", "a:1", 1, listingLasts); len(d) != 1 {
		t.Errorf("a new broker at an old address leaves %v", d)
	}
}

func TestAHostIsOfferedAFewBrokersWithRoom(t *testing.T) {
	d := directory{}
	d.list("full", "full:1", 0, 0)
	if got := d.few(true, 0); len(got) != 1 {
		t.Errorf("with every broker full: %v", got)
	}
	for i := range 10 {
		d.list(fmt.Sprint(i), fmt.Sprint(i, ":1"), 5, 0)
	}
	for range 100 {
		if got := d.few(true, 0); len(got) != choices || slices.Contains(got, "full:1") {
			t.Fatalf("got %v", got)
		}
	}
}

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

// network starts a BNS, and returns a way to enrol in it.
func network(t *testing.T) func(identity.Role) *Client {
	t.Helper()
	dir, l := t.TempDir(), listen(t)
	s, err := New(Config{Dir: dir, Listener: l, Advertise: l.Addr().String(), Log: slog.New(slog.DiscardHandler), Metrics: metrics.New()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	run(t, l)
	return func(role identity.Role) *Client {
		c, err := Enrol(t.Context(), Enrolment{Invite: s.authority.Invite(role).Word(), Role: role})
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
}

func register(t *testing.T, c *Client, l *link.Listener) error {
	t.Helper()
	_, err := c.Ask(t.Context(), &wire.Query{Register: &wire.Register{Address: fmt.Sprint(":", l.Addr().Port), Room: 1}})
	return err
}

func TestJoinTakesTheBrokerThatAnswersAndHasRoom(t *testing.T) {
	enrol := network(t)
	start := func(welcome *wire.Welcome) string {
		c, l := enrol(identity.Broker), listen(t)
		l.Offer(link.Service{Member: c.Member, Refused: func(error) {}, Handle: func(_ context.Context, conn *link.Conn) {
			if _, err := frame.Read[wire.Hello](conn, 1000); err == nil {
				_ = frame.Write(conn, welcome)
			}
		}})
		if welcome != nil {
			run(t, l)
		}
		if err := register(t, c, l); err != nil {
			t.Fatal(err)
		}
		return l.Addr().String()
	}
	start(nil) // never answers
	start(&wire.Welcome{Refusal: &wire.Refusal{Message: "full"}})
	good := start(&wire.Welcome{Timeout: time.Second})
	for range 5 {
		host := enrol(identity.Host)
		conn, _, err := host.Join(t.Context(), &wire.Hello{})
		if err != nil || host.Broker() != good {
			t.Fatalf("joined %q, want %s: %v", host.Broker(), good, err)
		}
		_ = conn.Close()
	}
}

func TestOnlyBrokersRegister(t *testing.T) {
	if err := register(t, network(t)(identity.Host), listen(t)); !IsFinal(err) || !strings.Contains(err.Error(), "javelin invite broker") {
		t.Errorf("got %v", err)
	}
}
