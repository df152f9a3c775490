package guest

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// FarName is what a guest is called, in its arguments, when its host is across the internet.
const FarName = "javelin-far-guest"

const (
	// farStep and farCareful replace longStep and firstCareful in a far guest: each leaf that it isolates costs a round trip.
	farStep    = 2 * time.Second
	farCareful = 2
	// farWindow is how many calls may be unanswered.
	farWindow = 32
)

// Far is the talk of a guest whose host is across the internet. The guest goes on after
// any call that needs no answer, and takes in the replies as they come. The host's end
// hides that: it drops the calls that crossed a new piece, which their Pieces shows.
type Far struct {
	Send    func(*Call) bool
	Receive func() (Reply, bool)
	// Ready reports whether a reply has begun to arrive.
	Ready func() bool

	open    int    // calls that have had no reply
	outdone int    // the open calls that came before the guest last published, whose wish for work is met
	pieces  uint64 // received so far
	holds   bool   // the guest has a piece
}

// Exchange serves as Host.Exchange. It returns the latest reply that has come, or else an empty one.
func (f *Far) Exchange(c *Call) (news Reply, ok bool) {
	if len(c.Tree) > 0 || c.Retry {
		f.holds = slices.ContainsFunc(c.Tree, func(n lease.Node) bool { return n.State == lease.Kept })
	}
	if len(c.Tree) > 1 {
		f.outdone = f.open
	}
	waits := !f.holds || c.Exact || c.Aside.needsAnswer()
	if waits || len(c.Tree) > 0 || f.open == 0 {
		c.Pieces = f.pieces
		sent := f.Send(c)
		if !sent {
			return news, false
		}
		f.open++
	}
	for f.open > 0 && (waits || f.open > farWindow || f.Ready()) {
		scores := news.Scores
		news, ok = f.Receive()
		if !ok {
			return news, false
		}
		if news.Scores == nil && news.Job == nil {
			news.Scores = scores
		}
		news.Publish = news.Publish && f.outdone == 0
		f.open--
		f.outdone = max(f.outdone-1, 0)
		if news.Piece != nil {
			f.open = 0
			f.outdone = 0
			f.pieces++
			f.holds = true
		}
	}
	return news, true
}
