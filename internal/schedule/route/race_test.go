package route

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
)

// path is a route that carries one packet after another.
type path struct {
	delay     time.Duration
	perSecond int // bytes
	freeAt    time.Duration
}

func (p *path) arrival(now time.Duration, packet *mail.Packet) time.Duration {
	p.freeAt = max(p.freeAt, now) + time.Duration(packet.Size())*time.Second/time.Duration(p.perSecond)
	return p.freeAt + p.delay
}

func linkedTo(id string, office mail.Office) *Router {
	r := &Router{}
	r.Learn([]mail.Neighbour{{Card: mail.Card{ID: id}, Offices: []mail.Office{office}}})
	r.Linked(0, id, 1, false, true)
	return r
}

// dropsLink sends a small packet and then a burst of large ones, and reports whether their receiver hangs up.
func dropsLink(direct, byBroker path) bool {
	sender, receiver := linkedTo("receiver", 2), linkedTo("sender", 1)
	sender.Send(0, mail.Packet{From: 1, To: 2})
	for range 8 {
		sender.Send(0, mail.Packet{From: 1, To: 2, Body: make([]byte, mail.MaxBody)})
	}
	type event struct {
		at     time.Duration
		happen func(now time.Duration)
	}
	var events []event
	sent := sender.Flush(0)
	for _, s := range sent.Frames {
		events = append(events, event{direct.arrival(0, &s.Frame.Packet), func(now time.Duration) { receiver.Receive(now, 1, &s.Frame) }})
	}
	for _, p := range sent.ByBroker {
		events = append(events, event{byBroker.arrival(0, &p), func(now time.Duration) { receiver.CameByBroker(now, &p) }})
	}
	slices.SortStableFunc(events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for _, e := range events {
		e.happen(e.at)
	}
	return len(receiver.Flush(events[len(events)-1].at).HangUp) > 0
}

func TestALinkIsDroppedOnlyIfTheBrokerCarriesLargePacketsSooner(t *testing.T) {
	const ms, megabyte = time.Millisecond, 1e6
	for name, c := range map[string]struct {
		direct, byBroker path
		isDropped        bool
	}{
		"a capped link":                {path{perSecond: 2 * megabyte}, path{delay: ms, perSecond: 100 * megabyte}, true},
		"the same, with a far broker":  {path{perSecond: 2 * megabyte}, path{delay: 40 * ms, perSecond: 10 * megabyte}, true},
		"the same, with a slow broker": {path{perSecond: 2 * megabyte}, path{delay: ms, perSecond: megabyte}, false},
		"two alike":                    {path{delay: 3 * ms, perSecond: 100 * megabyte}, path{delay: ms, perSecond: 100 * megabyte}, false},
	} {
		if got := dropsLink(c.direct, c.byBroker); got != c.isDropped {
			t.Errorf("%s: dropped is %v", name, got)
		}
	}
}
