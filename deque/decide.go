package deque

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A verified job's home leases nothing itself. Its owner takes pieces out, has
// them computed and checked, and brings back what was decided.

// Take removes the newest pending piece from the queue, so that the walk is depth first.
// There must be one. A join is one that this copy of the ledger has made ready.
func (l *Level) Take() (work lease.Node, isJoin bool) {
	p := l.free(l.inbox.newest)
	return p.node(), p.isJoin
}

// Pending counts the pieces that Take would return.
func (l *Level) Pending() int { return l.inbox.count }

// TakeAgain is Take for one piece, in a new copy of the ledger. It reports whether that has the same work.
func (l *Level) TakeAgain(work lease.Node) bool {
	p := l.ledger.pieces[work.ID]
	if p == nil || !p.isWork() || !slices.Equal(p.data, work.Data) {
		return false
	}
	l.free(p)
	return true
}

// Decide applies an update that keeps nothing. After an error the ledger is unchanged.
func (l *Level) Decide(u *lease.Update) error {
	old := l.ledger.pieces[u.ID]
	if old == nil || !old.isWork() || checkShape(u.Tree) != nil || !l.ledger.fresh(u.Tree) {
		return errMalformed
	}
	r := old.root
	pieces := l.ledger.graft(l.free(old), u.Tree)
	l.log(lease.Change{Update: &lease.Update{ID: u.ID, Tree: u.Tree}})
	for _, p := range slices.Backward(pieces) {
		l.shelve(p, "")
	}
	if l.record(r, u.Yield, 0); pieces[0].state == lease.Done && u.Yield.Fatal == nil {
		l.finish(nil, pieces[0])
	}
	for _, j := range l.joins {
		j.piece.isJoin = true
		l.shelve(j.piece, "") // to the front, since its results take memory
	}
	l.joins = nil
	return nil
}
