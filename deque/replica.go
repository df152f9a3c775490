package deque

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A home's ledger is copied, to a journal or to its client, as a Snapshot and
// the Changes that follow it. A copy is a home with no children.

var errDiverged = errors.New("a change doesn't fit the copy of the ledger")

func (l *Level) log(c lease.Change) {
	if l.up == nil {
		l.out.Changes = append(l.out.Changes, c)
	}
}

// Snapshot returns a home's trees in preorder. Take it right after a Flush.
func (l *Level) Snapshot() []lease.Node {
	nodes := make([]lease.Node, 0, len(l.ledger.pieces))
	for _, id := range l.ledger.sortedRoots() {
		for p := range l.ledger.roots[id].top.all() {
			n := p.node()
			if p.holder != nil {
				n.Holder = p.holder.name
			}
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// Restore adds a snapshot's trees to a new home.
func (l *Level) Restore(nodes []lease.Node) error {
	for len(nodes) > 0 {
		size := 0
		for missing := 1; missing > 0 && size < len(nodes); size++ {
			if missing--; nodes[size].State == lease.Open {
				missing += min(nodes[size].Parts, len(nodes))
			}
		}
		tree := nodes[:size]
		if checkShape(tree) != nil || tree[0].State == lease.Done || !l.ledger.fresh(tree) {
			return errMalformed
		}
		for i, p := range l.ledger.graft(l.ledger.plant(lease.Node{ID: l.mint.Next()}), tree) {
			l.shelve(p, tree[i].Holder)
		}
		nodes = nodes[size:]
	}
	return nil
}

// shelve queues work in a copy, and notes who holds it in the original.
func (l *Level) shelve(p *piece, holder string) {
	if !p.isWork() {
		return
	}
	l.inbox.pushNewest(l.free(p))
	if holder != "" {
		p.remember(holder)
	}
}

// Replay brings a copy one change further. After an error the copy is unchanged.
func (l *Level) Replay(c lease.Change) error {
	switch {
	case c.Root != nil && l.ledger.fresh([]lease.Node{*c.Root}):
		l.shelve(l.ledger.plant(*c.Root), "")
	case c.Lease != nil && l.ledger.pieces[*c.Lease] != nil:
		l.shelve(l.ledger.pieces[*c.Lease], c.Holder)
	case c.Update != nil:
		return l.replayUpdate(c.Update, c.Holder)
	default:
		return errDiverged
	}
	return nil
}

func (l *Level) replayUpdate(u *lease.Update, holder string) error {
	old := l.ledger.pieces[u.ID]
	if old == nil || !old.isWork() || checkShape(u.Tree) != nil || !l.ledger.fresh(u.Tree) {
		return errDiverged
	}
	pieces := l.ledger.graft(l.free(old), u.Tree)
	for i, p := range pieces {
		if u.Tree[i].State == lease.Kept {
			l.shelve(p, holder)
		} else {
			l.shelve(p, "")
		}
	}
	if pieces[0].state == lease.Done {
		l.finish(nil, pieces[0])
	}
	l.joins = nil
	return nil
}

// Reserve turns a copy into a home whose children are away: each still holds
// its pieces, until it attaches and has its say or is detached. It returns their names.
func (l *Level) Reserve() (away []string) {
	for p, next := l.inbox.oldest, (*piece)(nil); p != nil; p = next {
		if next = p.newer; len(p.past) == 0 {
			continue
		}
		name := p.past[len(p.past)-1]
		if l.children[name] == nil {
			l.AttachRelay(name)
			away, l.heard = append(away, name), append(l.heard, l.children[name])
		}
		l.hold(l.children[name], p)
	}
	slices.Sort(away)
	return away
}
