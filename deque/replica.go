package deque

import (
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A home's ledger is copied, to a journal or to its client, as a Snapshot and the Changes that follow it.
// A copy is a home with no children. All its work is in its inbox, and a piece's latest past holder
// is the child that holds it in the original.

var errDiverged = errors.New("a change doesn't fit the copy of the ledger")

// logChange passes c on to the copies of a home's ledger. A relay has no copies.
func (l *Level) logChange(c lease.Change) {
	if !l.isRelay() {
		l.out.Changes = append(l.out.Changes, c)
	}
}

// Snapshot returns a home's trees in preorder. Take it right after a Flush.
func (l *Level) Snapshot() []lease.Node {
	nodes := make([]lease.Node, 0, len(l.ledger.pieces))
	for _, id := range l.ledger.sortedRoots() {
		for p := range l.ledger.roots[id].top.all() {
			n := p.node()
			if p.parent == nil {
				n.Priority = p.priority
			}
			if leader := p.leader(p.isFrozen(), l.now); leader != nil {
				n.Holder = leader.by.name
			} else if p.holder != nil {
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
		tree := firstTree(nodes)
		if checkShape(tree) != nil || tree[0].State == lease.Done || !l.ledger.allNew(tree) {
			return errMalformed
		}
		placeholder := l.ledger.addRoot(lease.Node{ID: l.ids.Next(), Priority: tree[0].Priority})
		pieces := l.ledger.graft(placeholder, tree)
		for i, p := range pieces {
			l.putInInbox(p, tree[i].Holder)
		}
		nodes = nodes[len(tree):]
	}
	return nil
}

// firstTree returns the nodes of the first tree in a list of trees in preorder, or all nodes if that tree is cut short.
func firstTree(nodes []lease.Node) []lease.Node {
	size := 0
	missing := 1 // the subtrees that are yet to start
	for missing > 0 && size < len(nodes) {
		missing--
		if nodes[size].State == lease.Open {
			missing += min(nodes[size].Parts, len(nodes)) // bounded, so that the sum can't overflow
		}
		size++
	}
	return nodes[:size]
}

// putInInbox makes p the newest piece of the inbox, if p is work.
// In a copy, holder names the child that holds p in the original, if any does.
func (l *Level) putInInbox(p *piece, holder string) {
	if !p.isWork() {
		return
	}
	l.dequeue(p)
	l.inbox.pushNewest(p)
	if holder != "" {
		p.rememberHolder(holder)
	}
}

// Replay brings a copy one change further. After an error the copy is unchanged.
func (l *Level) Replay(c lease.Change) error {
	switch {
	case c.Root != nil && l.ledger.allNew([]lease.Node{*c.Root}):
		l.putInInbox(l.ledger.addRoot(*c.Root), "")
	case c.Lease != nil && l.ledger.pieces[*c.Lease] != nil:
		l.putInInbox(l.ledger.pieces[*c.Lease], c.Holder)
	case c.Update != nil:
		return l.replayUpdate(c.Update, c.Holder)
	default:
		return errDiverged
	}
	return nil
}

// replayUpdate applies to a copy an update that the original had from the child named holder.
func (l *Level) replayUpdate(u *lease.Update, holder string) error {
	if !l.ledger.fits(u) {
		return errDiverged
	}
	old := l.ledger.pieces[u.ID]
	l.dequeue(old)
	pieces := l.ledger.graft(old, u.Tree)
	for i, p := range pieces {
		if u.Tree[i].State == lease.Kept {
			l.putInInbox(p, holder)
		} else {
			l.putInInbox(p, "")
		}
	}
	if pieces[0].state == lease.Done {
		l.finish(nil, pieces[0])
	}
	l.joins = nil // a copy has no child to push them to
	return nil
}

// Reserve turns a copy into a home whose children are away, and returns their names. Each child
// still holds its pieces, until it attaches and lists what it has, or is detached.
func (l *Level) Reserve() (away []string) {
	var next *piece
	for p := l.inbox.oldest; p != nil; p = next {
		next = p.newer // read first, since a lease takes p out of the inbox
		if len(p.pastHolders) == 0 {
			continue
		}
		name := p.pastHolders[len(p.pastHolders)-1]
		if l.children[name] == nil {
			l.AttachRelay(name)
			l.undatedChildren = append(l.undatedChildren, l.children[name])
			away = append(away, name)
		}
		l.hold(l.children[name], p)
	}
	slices.Sort(away)
	return away
}
