//go:build !javelin_guest

package client

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// dropStreams is a broker that stays connected, but hangs up on each stream without an answer.
func dropStreams(ctx context.Context, conn *link.Conn) {
	session, err := link.Multiplex(ctx, conn, time.Hour)
	if err != nil {
		return
	}
	defer func() { _ = session.Close(nil) }()
	for {
		stream, err := session.Accept()
		if err != nil {
			return
		}
		_ = stream.Close()
	}
}

// connectTo returns a connection and its session with a broker that handle plays.
func connectTo(t *testing.T, handle func(context.Context, *link.Conn)) (*connection, *session) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	authority, _, err := identity.OpenAuthority(t.TempDir(), "127.0.0.1:7400")
	check(err)
	broker, _ := authority.NewMember(identity.Broker)
	researcher, _ := authority.NewMember(identity.Client)

	listener, err := link.Listen(t.Context(), "127.0.0.1:0")
	check(err)
	listener.Offer(link.Service{Member: broker, Handle: handle, Refused: func(error) {}})
	var serving sync.WaitGroup
	serving.Go(func() { _ = listener.Run(t.Context()) })
	t.Cleanup(serving.Wait)

	conn, err := link.Dial(t.Context(), listener.Addr().String(), researcher.DialTLS(identity.Broker))
	check(err)
	s := &session{}
	s.Session, err = link.Multiplex(t.Context(), conn, time.Hour)
	check(err)
	t.Cleanup(func() { _ = s.Close(nil) })
	return &connection{names: &bns.Client{Member: researcher}}, s
}

func TestAGuestIsOwedUntilItsHomeHasConfirmedIt(t *testing.T) {
	c, s := connectTo(t, dropStreams)
	s.offered = map[string]bool{}
	guest := &program{platform: "wasip1/wasm", built: make(chan struct{})}
	c.shared = &shared{programs: &programs{order: []string{guest.platform}, byPlatform: map[string]*program{guest.platform: guest}}}
	c.noted.ID = "home"
	c.open = t.Context()
	c.session = s

	c.offer(s, []string{guest.platform})
	if !c.owesGuests() {
		t.Error("a guest that is still being built isn't owed")
	}
	close(guest.built)
	c.workers.Wait()
	if !c.owesGuests() {
		t.Error("a guest whose upload broke off isn't owed")
	}
	for broker, owed := range map[string]bool{"home": false, "an earlier home": true} {
		c.guestsAt = map[string]string{guest.platform: broker}
		if c.owesGuests() != owed {
			t.Errorf("with the guest at %s, it is owed: %v", broker, !owed)
		}
	}
}

// A session is offered each guest once, so only a new session gets it again.
func TestAGuestThatDidNotArriveEndsItsSession(t *testing.T) {
	c, s := connectTo(t, dropStreams)
	guest := &program{platform: "wasip1/wasm", built: make(chan struct{})}
	guest.hold([]byte("guest"))
	close(guest.built)
	c.upload(s, guest)
	if s.Context().Err() == nil {
		t.Error("the session goes on without the guest, so its jobs would wait for ever")
	}
}
