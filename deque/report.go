package deque

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// maxWant bounds the hunger of one child, so that sums of it can't overflow.
const maxWant = 1 << 20

// maxLeaf does the same for the time that it says a leaf took.
const maxLeaf = 30 * 24 * time.Hour

// Report takes in a child's report. A report that has merely lost a race is no
// error. An error means that the child broke the protocol: detach it.
func (l *Level) Report(name string, r lease.Report) error {
	c := l.children[name]
	if c == nil {
		return errors.New("a report came from outside the job")
	}
	if r.Update != nil {
		if err := l.update(c, r.Update); err != nil {
			return err
		}
		c.ackDue = r.Seq
	}
	if r.Status != nil {
		l.status(c, r.Status)
	}
	return nil
}

func (l *Level) update(c *child, u *lease.Update) error {
	if len(u.Tree) > 0 {
		if err := checkShape(u.Tree); err != nil {
			return err
		}
	}
	c.crashing = u.Crashed() || c.crashing && u.Yield.Leaves == 0
	p := l.leased(c, u.ID)
	switch {
	case p == nil:
		l.refuse(c, u)
	case len(u.Tree) == 0 || u.Crashed() && len(p.backups) > 0: // a crash is no reason to stop another holder
		if l.letGo(c, p) {
			l.publish(c, p)
		}
	case !l.ledger.fresh(u.Tree) || l.allow != nil && !l.allow(u.Yield.Commits):
		l.takeBack(c, []*piece{p})
		l.refuse(c, u)
	default:
		l.apply(c, p, u)
	}
	return nil
}

// leased returns the piece id if c may report on it. A child that is rejoining
// gets back what it held, beside anyone who has taken that up meanwhile.
func (l *Level) leased(c *child, id lease.ID) *piece {
	p := l.ledger.pieces[id]
	if p != nil && c.rejoining && !c.holds(p) && slices.Contains(p.past, c.name) {
		l.hold(c, p)
		l.heard = append(l.heard, c)
	}
	if p == nil || !c.holds(p) {
		return nil
	}
	return p
}

// refuse tells c to stop what it kept. A replay may have been applied before, so
// a rejoining child is judged by its list instead.
func (l *Level) refuse(c *child, u *lease.Update) {
	if kept := keptIDs(u); len(kept) > 0 && !c.rejoining {
		l.order(c, lease.Order{Revoke: kept})
	}
}

func keptIDs(u *lease.Update) []lease.ID {
	var ids []lease.ID
	for _, n := range u.Tree {
		if n.State == lease.Kept {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

func (l *Level) apply(c *child, old *piece, u *lease.Update) {
	r := old.root
	pieces := l.ledger.graft(l.retire(old, c), u.Tree)
	if l.up == nil {
		l.log(lease.Change{Update: &lease.Update{ID: u.ID, Tree: u.Tree}, Holder: c.name})
	}
	if l.heard = append(l.heard, c); len(u.Yield.Failures) == 0 { // a verdict on a crash proves nothing of a host
		c.longest = max(c.longest, min(u.Yield.Longest, maxLeaf))
	}
	// Backward, so that the part which a walk would reach last is stolen first.
	for i, p := range slices.Backward(pieces) {
		switch u.Tree[i].State {
		case lease.Kept:
			l.hold(c, p)
		case lease.Given:
			if p.trouble != nil && p.trouble.Fresh {
				p.blame(c)
			}
			l.publish(c, p)
		case lease.Open, lease.Done:
		}
	}
	l.record(r, u.Yield, u.Size())
	if top := pieces[0]; top.state == lease.Done && u.Yield.Fatal == nil {
		l.finish(c, top)
	}
}

func (l *Level) finish(c *child, p *piece) {
	r := p.root
	if p.parent == nil {
		l.finishRoot(r, p.data)
		return
	}
	switch join := l.ledger.settle(p); {
	case join == nil:
	case len(join.data) > limit.State:
		l.record(r, lease.Yield{Fatal: &lease.Failure{Index: -1, Cause: fmt.Sprintf(
			"the results for one Join take %s, over the limit of %s; split into fewer parts at a time, or stream the results with Each",
			limit.MiB(len(join.data)), limit.MiB(limit.State))}}, 0)
	default:
		l.inbox.pushOldest(join)
		l.joins = append(l.joins, freshJoin{join, c})
	}
}

func (l *Level) finishRoot(r *root, result []byte) {
	if l.up != nil {
		l.up.finished = append(l.up.finished, r)
		return
	}
	l.out.Result = result
	l.ledger.forget(r.top)
	l.ledger.uproot(r)
}

// record notes a change to the tree r. A fatal failure ends the whole tree.
func (l *Level) record(r *root, y lease.Yield, size int) {
	if l.up != nil {
		l.up.change(r, y, size)
	} else {
		l.out.Yield.Add(y)
	}
	if y.Fatal != nil {
		l.discard(r.top)
		r.top = l.ledger.add(lease.Node{ID: l.mint.Next(), State: lease.Done}, r)
		l.finishRoot(r, nil)
	}
}

func (l *Level) status(c *child, s *lease.Status) {
	if c.rejoining {
		l.reconcile(c, s.Held)
	}
	l.closeAsks(c, s.Answered)
	underway := min(c.granted-min(s.Got, c.granted), maxWant)
	l.parked.setHunger(c, max(0, min(max(s.Want, 0), maxWant)-int(underway)))
	if c.relay {
		c.spare = min(s.Spare, maxAsks)
		l.askable.set(c.seat, c.spare > len(c.asks))
	}
	l.stats.Steals += uint64(s.Steals)
	l.stats.Missed += uint64(s.Missed)
	l.stats.Requeued += uint64(s.Requeued)
	if c.relay && c.ackDue != 0 && !c.touched {
		c.touched, l.touched = true, append(l.touched, c)
	}
}

// reconcile makes both ends agree on what a rejoining child holds.
func (l *Level) reconcile(c *child, held []lease.ID) {
	listed := map[lease.ID]bool{}
	var revoke []lease.ID
	for _, id := range held {
		listed[id] = true
		if l.leased(c, id) == nil {
			revoke = append(revoke, id)
		}
	}
	l.takeBack(c, slices.DeleteFunc(slices.Concat(c.held, c.backups), func(p *piece) bool { return listed[p.id] }))
	if len(revoke) > 0 {
		l.order(c, lease.Order{Revoke: revoke})
	}
	c.rejoining = false
}

func (l *Level) acknowledge() {
	if l.Stalled() {
		return
	}
	for _, c := range l.touched {
		if c.ackDue != 0 {
			l.order(c, lease.Order{Ack: c.ackDue})
		}
		c.ackDue, c.touched = 0, false
	}
	l.touched = slices.Delete(l.touched, 0, len(l.touched))
}
