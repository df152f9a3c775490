package peer

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
)

const job = "job"

var onLoopback = Terms{Mode: Any, Listen: netip.MustParseAddrPort("127.0.0.1:0")}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newAuthority(t *testing.T) *identity.Authority {
	authority, _, err := identity.OpenAuthority(t.TempDir(), "bns:1")
	check(t, err)
	return authority
}

// newEcho starts a member that answers links for ranks with the caller's ID, and then with what it is sent.
func newEcho(t *testing.T, authority *identity.Authority, role identity.Role) *Net {
	self, err := authority.NewMember(role)
	check(t, err)
	n := New(self)
	n.Handle(Ranks, func(_ context.Context, _ wire.JobID, id string, conn net.Conn) {
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader(id), conn))
	})
	n.Apply(t.Context(), onLoopback)
	check(t, n.Trouble())
	t.Cleanup(n.Close)
	return n
}

func cardsOf(n *Net) []mail.Card {
	return []mail.Card{{ID: n.ID(), Addresses: n.Offer().Addresses}}
}

// newPair starts two hosts that have been introduced to each other.
func newPair(t *testing.T) (a, b *Net) {
	authority := newAuthority(t)
	a = newEcho(t, authority, identity.Host)
	b = newEcho(t, authority, identity.Host)
	a.Introduce(job, Ranks, cardsOf(b))
	b.Introduce(job, Ranks, cardsOf(a))
	return a, b
}

func mustDial(t *testing.T, from, to *Net) net.Conn {
	t.Helper()
	conn, err := from.Dial(t.Context(), job, Ranks, to.ID())
	check(t, err)
	check(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	caller := make([]byte, identity.IDSize)
	_, err = io.ReadFull(conn, caller)
	check(t, err)
	if string(caller) != from.ID() {
		t.Fatalf("the handler took %s for %s", from.ID(), caller)
	}
	return conn
}

func TestALinkEndsWithItsIntroductionOrItsTerms(t *testing.T) {
	for name, end := range map[string]func(a, b *Net){
		"the caller forgets":  func(a, _ *Net) { a.Introduce(job, Ranks, nil) },
		"the other replaces":  func(_, b *Net) { b.Introduce(job, Ranks, []mail.Card{{ID: "another"}}) },
		"the caller goes off": func(a, _ *Net) { a.Apply(t.Context(), Terms{}) },
		"the other goes off":  func(_, b *Net) { b.Apply(t.Context(), Terms{}) },
	} {
		a, b := newPair(t)
		conn := mustDial(t, a, b)
		b.Introduce(job, Ranks, cardsOf(a))
		b.Apply(t.Context(), onLoopback)
		_, err := conn.Write([]byte{1})
		check(t, err)
		_, err = conn.Read(make([]byte, 1))
		check(t, err)

		end(a, b)
		if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, io.EOF) && !errors.Is(err, net.ErrClosed) {
			t.Errorf("%s: the link gave %v", name, err)
		}
		if received, sent := a.Bytes(Ranks); received == 0 || sent == 0 {
			t.Errorf("%s: counted %d and %d bytes", name, received, sent)
		}
	}
}

func TestDialNeedsTermsAndAnIntroduction(t *testing.T) {
	a, b := newPair(t)
	if _, err := a.Dial(t.Context(), job, Data, b.ID()); !errors.Is(err, ErrNotIntroduced) {
		t.Errorf("for another purpose: %v", err)
	}
	a.Close()
	if _, err := a.Dial(t.Context(), job, Ranks, b.ID()); !errors.Is(err, ErrOff) || a.Offer() != nil {
		t.Errorf("when off: %v, with the offer %v", err, a.Offer())
	}
}

func TestACallerIsRefusedForAJobThatItDoesNotShare(t *testing.T) {
	t.Parallel()
	a, b := newPair(t)
	a.Introduce("another", Ranks, cardsOf(b))
	if _, err := a.Dial(t.Context(), "another", Ranks, b.ID()); !wire.RefusedFor(err, "link") {
		t.Errorf("got %v", err)
	}
}

func TestACallerMayBeAheadOfItsIntroduction(t *testing.T) {
	a, b := newPair(t)
	b.Introduce(job, Ranks, nil)
	cards := cardsOf(a)
	time.AfterFunc(50*time.Millisecond, func() { b.Introduce(job, Ranks, cards) })
	mustDial(t, a, b)
}

func TestOnlyTheNamedHostsCertificateWillDo(t *testing.T) {
	authority := newAuthority(t)
	a := newEcho(t, authority, identity.Host)
	for name, other := range map[string]*Net{
		"a client":               newEcho(t, authority, identity.Client),
		"another network's host": newEcho(t, newAuthority(t), identity.Host),
	} {
		a.Introduce(job, Ranks, cardsOf(other))
		other.Introduce(job, Ranks, cardsOf(a))
		if _, err := a.Dial(t.Context(), job, Ranks, other.ID()); err == nil {
			t.Errorf("a host called %s", name)
		}
		if _, err := other.Dial(t.Context(), job, Ranks, a.ID()); err == nil {
			t.Errorf("%s called a host", name)
		}
	}

	wanted := newEcho(t, authority, identity.Host)
	wrong := newEcho(t, authority, identity.Host)
	wanted.Introduce(job, Ranks, cardsOf(a))
	wrong.Introduce(job, Ranks, cardsOf(a))
	a.Introduce(job, Ranks, []mail.Card{{ID: wanted.ID(), Addresses: []string{wrong.Address(), wanted.Address()}}})
	if reached := mustDial(t, a, wanted).RemoteAddr().String(); reached != wanted.Address() {
		t.Errorf("reached %s, and not %s", reached, wanted.Address())
	}
}

func TestAServiceThatIsNoHostGetsOnlyATLSGreeting(t *testing.T) {
	service, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	defer service.Close()
	heard := make(chan []byte, 1)
	go func() {
		defer close(heard)
		if conn, err := service.Accept(); err == nil {
			defer conn.Close()
			_ = conn.(*net.TCPConn).CloseWrite()
			all, _ := io.ReadAll(conn)
			heard <- all
		}
	}()
	a := newEcho(t, newAuthority(t), identity.Host)
	a.Introduce(job, Ranks, []mail.Card{{ID: "b", Addresses: []string{service.Addr().String()}}})
	if _, err := a.Dial(t.Context(), job, Ranks, "b"); err == nil {
		t.Fatal("it made a link")
	}
	const handshakeRecord, headerSize = 22, 5
	got := <-heard
	if len(got) < headerSize || got[0] != handshakeRecord || len(got) != headerSize+int(got[3])<<8+int(got[4]) {
		t.Errorf("the service got %x", got)
	}
}

func TestLinksWithOneMemberAreBounded(t *testing.T) {
	a, b := newPair(t)
	for range maxMemberLinks {
		mustDial(t, a, b)
	}
	if _, err := a.Dial(t.Context(), job, Ranks, b.ID()); !errors.Is(err, errTooManyLinks) {
		t.Errorf("got %v", err)
	}
}

func TestSilentCallersDoNotLockAMemberOut(t *testing.T) {
	a, b := newPair(t)
	for range maxStrangers + 1 {
		silent, err := new(net.Dialer).DialContext(t.Context(), "tcp", b.Address())
		check(t, err)
		defer silent.Close()
	}
	mustDial(t, a, b)
}

func TestAllLinksDrawOnOneCapAndCloseEndsTheWait(t *testing.T) {
	a, b := newPair(t)
	first := mustDial(t, a, b)
	second := mustDial(t, a, b)
	a.upload.Store(rate.NewLimiter(1, uploadBurst))
	most := make([]byte, uploadBurst*3/4)
	_, err := first.Write(most)
	check(t, err)
	time.AfterFunc(50*time.Millisecond, func() { _ = second.Close() })
	if _, err := second.Write(most); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the write that passed the cap gave %v", err)
	}
}

func TestABusyPortIsExplained(t *testing.T) {
	a, b := newPair(t)
	a.Apply(t.Context(), Terms{Mode: LAN, Listen: netip.MustParseAddrPort(b.Address())})
	if err := a.Trouble(); err == nil || !strings.Contains(err.Error(), "--peer-listen") || a.Offer() != nil {
		t.Errorf("got %v, with the offer %v", err, a.Offer())
	}
}

// The tests from here on only ask the rules, and open no socket.

func TestWhichAddressesAreCalled(t *testing.T) {
	for text, want := range map[string][]Mode{
		"192.168.1.5": {LAN, Any}, "::ffff:10.0.0.1": {LAN, Any}, "fd12::1": {LAN, Any},
		"203.0.113.7": {Any}, "2001:db8::1": {Any}, "100.64.0.1": {Any},
		"127.0.0.1": nil, "::1": nil, "::ffff:127.0.0.1": nil, "0.0.0.0": nil, "::": nil, "0.1.2.3": nil,
		"169.254.1.1": nil, "fe80::1": nil, "224.0.0.1": nil, "ff02::1": nil, "255.255.255.255": nil,
		"fd00:ec2::1": nil, "64:ff9b::a00:1": nil,
	} {
		address := parseAddresses([]string{net.JoinHostPort(text, "1")})[0].Addr()
		for _, mode := range []Mode{Off, LAN, Any} {
			p := &port{mode: mode}
			if got := p.mayDial(address); got != slices.Contains(want, mode) {
				t.Errorf("%s dials %s: %v", mode, text, got)
			}
			if got := p.takesCallFrom(address); got != slices.Contains(want, mode) && !address.IsLoopback() {
				t.Errorf("%s takes a call from %s: %v", mode, text, got)
			}
		}
	}
}

func TestWhatAHostOffersAndItsBrokerPassesOn(t *testing.T) {
	machine := func() []netip.Addr {
		return []netip.Addr{netip.MustParseAddr("127.0.0.1"), netip.MustParseAddr("10.0.0.2"), netip.MustParseAddr("2001:db8::2")}
	}
	router := net.TCPAddrFromAddrPort(netip.MustParseAddrPort("203.0.113.7:5000"))
	for mode, want := range map[Mode]string{LAN: "10.0.0.2:7401", Any: "10.0.0.2:7401 [2001:db8::2]:7401 203.0.113.7:7401"} {
		p := &port{mode: mode, bound: netip.MustParseAddrPort("[::]:7401")}
		vetted := Vet(p.offer(machine), router)
		if strings.Join(vetted.Addresses, " ") != want || vetted.Site != "203.0.113.0/24" {
			t.Errorf("%s: got %+v", mode, vetted)
		}
	}
	if vetted := Vet(&wire.PeerOffer{Addresses: []string{"name.invalid:1", "10.0.0.1:0", "[fe80::1%eth0]:1"}}, router); vetted != nil {
		t.Errorf("of bad addresses it kept %v", vetted.Addresses)
	}
	many := &wire.PeerOffer{Addresses: slices.Repeat([]string{"10.0.0.1:1"}, 100), OutsidePort: 1}
	if kept := len(Vet(many, router).Addresses); kept != MaxAddresses {
		t.Errorf("it kept %d addresses", kept)
	}
}

func TestWhereToListen(t *testing.T) {
	for text, want := range map[string]string{
		"7401": "0.0.0.0:7401", ":7401": "0.0.0.0:7401", "10.0.0.2": "10.0.0.2:0", "::1": "[::1]:0", "[::1]:7": "[::1]:7",
		"": "such as", "localhost:1": "such as", ":70000": "such as", "203.0.113.7": "--peers any", "224.0.0.1": "no host calls",
	} {
		listen, err := ParseListen(text)
		if err == nil {
			err = Terms{Mode: LAN, Listen: listen}.Check()
		}
		if err == nil && listen.String() != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v and %v, want %s", text, listen, err, want)
		}
	}
}
