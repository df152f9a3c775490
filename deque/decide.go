package deque

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A verified job's home leases nothing itself. The Level's owner takes pieces out with Take, has
// them computed and checked, and brings back the accepted result with Decide.

// Take removes the next pending piece from the queue, in an order that makes the walk depth first. There must be one.
// It also reports whether the piece is a join that Decide has made ready. A join that came in a
// snapshot or by Replay can't be told from other work.
func (l *Level) Take() (work lease.Node, isJoin bool) {
	p := l.inbox.newest
	if l.IsRanked() {
		p = l.inbox.oldest
	}
	l.dequeue(p)
	return p.node(), p.isJoin
}

// Pending counts the pieces that Take would return.
func (l *Level) Pending() int { return l.inbox.count }

// TakeAgain takes a piece that was taken from an earlier copy of the ledger out of this copy's queue too.
// It reports whether this copy has that piece, with the same work.
func (l *Level) TakeAgain(work lease.Node) bool {
	p := l.ledger.pieces[work.ID]
	if p == nil || !p.isWork() || !slices.Equal(p.data, work.Data) {
		return false
	}
	l.dequeue(p)
	return true
}

// Decide applies an update of the owner's, and queues all the work in it. Any child that holds the piece is told
// to stop. After an error the ledger is unchanged.
func (l *Level) Decide(u *lease.Update) error {
	if !l.ledger.fits(u) {
		return errMalformed
	}
	old := l.ledger.pieces[u.ID]
	r := old.root
	l.retire(old, nil)
	pieces := l.ledger.graft(old, u.Tree)
	l.logChange(lease.Change{Update: &lease.Update{ID: u.ID, Tree: u.Tree}})
	for _, p := range slices.Backward(pieces) {
		if l.IsRanked() && p.isWork() {
			l.inbox.pushOldest(p)
		} else {
			l.putInInbox(p, "")
		}
	}
	l.record(r, u.Yield, 0)
	if pieces[0].state == lease.Done && u.Yield.Fatal == nil {
		l.finish(nil, pieces[0])
	}
	// Joins move to the end that Take serves first, since the results in them take memory.
	for _, j := range l.joins {
		j.piece.isJoin = true
		l.putInInbox(j.piece, "")
	}
	l.joins = nil
	return nil
}
