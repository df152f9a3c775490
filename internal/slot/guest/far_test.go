package guest

import (
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// longLink has replies that have arrived, and those that a guest would have to wait for.
type longLink struct {
	arrived, underway []Reply
	sent              []Call
	waits             int
}

func (l *longLink) far() *Far {
	return &Far{
		Send:  func(c *Call) bool { l.sent = append(l.sent, *c); return true },
		Ready: func() bool { return len(l.arrived) > 0 },
		Receive: func() (r Reply, ok bool) {
			if len(l.arrived) == 0 && len(l.underway) > 0 {
				l.arrived = l.underway[:1]
				l.underway = l.underway[1:]
				l.waits++
			}
			ok = len(l.arrived) > 0
			if ok {
				r = l.arrived[0]
				l.arrived = l.arrived[1:]
			}
			return r, ok
		},
	}
}

func TestAFarGuestWaitsOnlyForWhatItNeeds(t *testing.T) {
	l := &longLink{underway: []Reply{{Piece: &lease.Node{}}}}
	f, kept := l.far(), []lease.Node{{State: lease.Kept}}
	exchange := func(c Call, sent, waits int) Reply {
		t.Helper()
		reply, ok := f.Exchange(&c)
		if !ok || len(l.sent) != sent || l.waits != waits {
			t.Fatalf("%d calls sent and %d waits; want %d and %d", len(l.sent), l.waits, sent, waits)
		}
		return reply
	}
	exchange(Call{}, 1, 1)
	t.Log("reports go on ahead, and it doesn't ask for news that is on its way")
	exchange(Call{Tree: kept}, 2, 1)
	exchange(Call{}, 2, 1)

	t.Log("a wish for work that crossed its publishing is outdated")
	exchange(Call{Tree: []lease.Node{{State: lease.Open}, kept[0], {State: lease.Given}}}, 3, 1)
	l.arrived = []Reply{{Publish: true}}
	if exchange(Call{}, 3, 1).Publish {
		t.Error("it published twice")
	}

	t.Log("a new piece ends the wait for calls that crossed it, and later ones are counted after it")
	l.underway = []Reply{{Piece: &lease.Node{}}}
	if exchange(Call{Aside: &Aside{Read: &Range{}}}, 4, 2).Piece == nil {
		t.Error("it missed the piece")
	}
	for i := range farWindow {
		exchange(Call{Tree: kept}, 5+i, 2)
	}
	l.underway = []Reply{{Yield: true}}
	if !exchange(Call{Tree: kept}, 5+farWindow, 3).Yield || l.sent[3].Pieces != 1 || l.sent[4].Pieces != 2 {
		t.Errorf("past the window: %+v", l.sent[3:5])
	}
}
