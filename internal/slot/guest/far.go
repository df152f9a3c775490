package guest

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// FarName is what a guest is called, in its arguments, when its host is across the internet.
const FarName = "javelin-far-guest"

const (
	// farStep is longStep for such a guest: each leaf that it isolates costs a round trip.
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

	open    int
	outdone int // of those, the calls from before it last published
	pieces  uint64
	holds   bool
}

// Exchange is Host.Exchange.
func (f *Far) Exchange(c *Call) (news Reply, ok bool) {
	if len(c.Tree) > 0 || c.Retry {
		f.holds = slices.ContainsFunc(c.Tree, func(n lease.Node) bool { return n.State == lease.Kept })
	}
	if len(c.Tree) > 1 {
		f.outdone = f.open
	}
	a := c.Aside
	waits := !f.holds || c.Exact || a != nil && (a.Ask != nil || a.Offer != nil || a.Read != nil || a.Put != nil || a.Post != nil)
	if waits || len(c.Tree) > 0 || f.open == 0 {
		if c.Pieces = f.pieces; !f.Send(c) {
			return news, false
		}
		f.open++
	}
	for f.open > 0 && (waits || f.open > farWindow || f.Ready()) {
		scores := news.Scores
		if news, ok = f.Receive(); !ok {
			return news, false
		}
		if news.Scores == nil && news.Job == nil {
			news.Scores = scores
		}
		news.Publish = news.Publish && f.outdone == 0
		if f.open, f.outdone = f.open-1, max(f.outdone-1, 0); news.Piece != nil {
			f.open, f.outdone, f.pieces, f.holds = 0, 0, f.pieces+1, true
		}
	}
	return news, true
}
