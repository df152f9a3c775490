package deque

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// Bounds on the numbers that a child sends, so that sums of them can't overflow.
const (
	maxDemand   = 1 << 20
	maxLeafTime = 30 * 24 * time.Hour
)

// Report takes in a child's report. A report that has merely lost a race is no
// error. An error means that the child broke the protocol: detach it.
func (l *Level) Report(name string, r lease.Report) error {
	c := l.children[name]
	if c == nil {
		return errors.New("a report came from outside the job")
	}
	if r.Update != nil {
		if err := l.handleUpdate(c, r.Update); err != nil {
			return err
		}
		c.ackDue = r.Seq
	}
	if r.Status != nil {
		l.handleStatus(c, r.Status)
	}
	return nil
}

// handleUpdate applies or refuses an update from c.
func (l *Level) handleUpdate(c *child, u *lease.Update) error {
	handedBack := len(u.Tree) == 0
	if !handedBack {
		if err := checkShape(u.Tree); err != nil {
			return err
		}
	}
	if u.Crashed() {
		c.crashing = true
	} else if u.Yield.Leaves > 0 {
		c.crashing = false
	}
	p := l.claimLease(c, u.ID)
	switch {
	case p == nil:
		l.refuse(c, u)
	case handedBack, u.Crashed() && p.outlivesCrash(c):
		// To apply a crash would retire the piece's ID, and so stop its other holders for no reason.
		p.hasCrashedAside = p.hasCrashedAside || !handedBack
		unheld := l.release(c, p)
		if unheld {
			l.publish(c, p)
		}
	case !l.ledger.allNew(u.Tree) || !l.commitsAllowed(u):
		l.takeBack(c, []*piece{p})
		l.refuse(c, u)
	default:
		l.apply(c, p, u)
	}
	return nil
}

// outlivesCrash reports whether another holder than c may yet finish p. A frozen one may never go on,
// so it is spared only one crash of a copy.
func (p *piece) outlivesCrash(c *child) bool {
	if len(p.stakes) == 0 || !p.hasCrashedAside {
		return len(p.backups) > 0
	}
	return slices.ContainsFunc(p.stakes, func(s *stake) bool { return s.by != c && !s.frozen })
}

// commitsAllowed asks the function that was given to Guard, if any.
func (l *Level) commitsAllowed(u *lease.Update) bool {
	return l.allow == nil || l.allow(u.Yield.Commits)
}

// claimLease returns the piece id if c may report on it, and otherwise nil. A child that is rejoining
// gets back its lease on a piece that it once held, beside anyone who has taken the piece up meanwhile.
func (l *Level) claimLease(c *child, id lease.ID) *piece {
	p := l.ledger.pieces[id]
	switch {
	case p == nil:
		return nil
	case c.holds(p):
		return p
	case c.rejoining && slices.Contains(p.pastHolders, c.name):
		l.hold(c, p)
		l.undatedChildren = append(l.undatedChildren, c)
		return p
	}
	return nil
}

// refuse tells c to stop the work that it kept in u. A rejoining child is told nothing yet: u is a replay,
// which may have been applied on an earlier link, so reconcile goes by the child's list instead.
func (l *Level) refuse(c *child, u *lease.Update) {
	kept := keptIDs(u)
	if len(kept) > 0 && !c.rejoining {
		l.order(c, lease.Order{Revoke: kept})
	}
}

// keptIDs lists the pieces that the sender of u goes on with.
func keptIDs(u *lease.Update) []lease.ID {
	var ids []lease.ID
	for _, n := range u.Tree {
		if n.State == lease.Kept {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// apply replaces the piece old, which c holds, by the tree of c's update.
func (l *Level) apply(c *child, old *piece, u *lease.Update) {
	r := old.root
	l.retire(old, c)
	pieces := l.ledger.graft(old, u.Tree)
	if !l.isRelay() { // spares a relay the allocation
		l.logChange(lease.Change{Update: &lease.Update{ID: u.ID, Tree: u.Tree}, Holder: c.name})
	}
	l.undatedChildren = append(l.undatedChildren, c)
	// A failure may be the last of a leaf's crashes, which doesn't show that the host can finish a leaf.
	if len(u.Yield.Failures) == 0 {
		c.longestLeaf = max(c.longestLeaf, min(u.Yield.Longest, maxLeafTime))
	}
	// Backward, so that the part which a walk would reach last is stolen first.
	for i, p := range slices.Backward(pieces) {
		switch u.Tree[i].State {
		case lease.Kept:
			l.hold(c, p)
		case lease.Given:
			if p.justCrashed() {
				p.noteCrash(c)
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

// finish follows up p's being done: it ends p's tree, or queues the join that p makes ready.
// The child c reported p, and is nil in Decide and Replay.
func (l *Level) finish(c *child, p *piece) {
	r := p.root
	if p.parent == nil {
		l.finishRoot(r, p.data)
		return
	}
	join := l.ledger.settle(p)
	if join == nil {
		return
	}
	if len(join.data) > limit.State {
		l.record(r, lease.Yield{Fatal: joinTooLarge(len(join.data))}, 0)
		return
	}
	l.inbox.pushOldest(join)
	l.joins = append(l.joins, readyJoin{piece: join, by: c})
}

func joinTooLarge(size int) *lease.Failure {
	cause := fmt.Sprintf("the results for one Join take %s, over the limit of %s; "+
		"split into fewer parts at a time, or stream the results with Each", limit.MiB(size), limit.MiB(limit.State))
	return &lease.Failure{Index: -1, Cause: cause}
}

// finishRoot passes on a finished tree: a relay lists it for its parent, and the home hands out its result.
func (l *Level) finishRoot(r *root, result []byte) {
	if l.isRelay() {
		l.up.finished = append(l.up.finished, r)
		return
	}
	l.out.Result = result
	l.ledger.forget(r.top)
	l.ledger.removeRoot(r)
}

// record notes that the tree r has changed by size bytes and yielded y. A fatal failure ends the whole tree.
func (l *Level) record(r *root, y lease.Yield, size int) {
	if l.isRelay() {
		l.up.noteChange(r, y, size)
	} else {
		l.out.Yield.Add(y)
	}
	if y.Fatal != nil {
		l.discard(r.top)
		r.top = l.ledger.add(lease.Node{ID: l.ids.Next(), State: lease.Done}, r)
		l.finishRoot(r, nil)
	}
}

// handleStatus takes in the Status that ends a batch of c's reports.
func (l *Level) handleStatus(c *child, s *lease.Status) {
	if c.rejoining {
		l.reconcile(c, s.Held)
	}
	l.closeSteals(c, s.Answered)
	for _, told := range s.Stakes {
		l.noteStake(c, told)
	}

	// Grants that the child had not received when it wrote s will meet part of what it wants.
	received := min(s.Got, c.granted)
	underway := int(min(c.granted-received, maxDemand))
	want := min(max(s.Want, 0), maxDemand)
	l.parked.setDemand(c, max(0, want-underway))

	if c.relay {
		c.spare = min(s.Spare, maxOpenSteals)
		l.withSpare.set(c.position, c.spare > len(c.steals))
	}
	if l.IsRanked() && c.spare > 0 {
		l.ranking.suspects = append(l.ranking.suspects, c)
	}
	l.stats.Steals += uint64(s.Steals)
	l.stats.Missed += uint64(s.Missed)
	l.stats.Requeued += uint64(s.Requeued)
	if c.relay && c.ackDue != 0 && !c.ackListed {
		c.ackListed = true
		l.toAcknowledge = append(l.toAcknowledge, c)
	}
}

// reconcile makes both ends agree on what a rejoining child holds. It re-queues
// what the child doesn't list, and revokes what the child lists but has no right to.
func (l *Level) reconcile(c *child, held []lease.ID) {
	listed := map[lease.ID]bool{}
	var revoke []lease.ID
	for _, id := range held {
		listed[id] = true
		p := l.claimLease(c, id)
		if p == nil {
			revoke = append(revoke, id)
		} else {
			l.noteStake(c, lease.Stake{ID: id}) // the same Status has those that still stand
		}
	}
	leased := slices.Concat(c.held, c.backups)
	unlisted := slices.DeleteFunc(leased, func(p *piece) bool { return listed[p.id] })
	l.takeBack(c, unlisted)
	if len(revoke) > 0 {
		l.order(c, lease.Order{Revoke: revoke})
	}
	c.rejoining = false
}

// acknowledge lets relays forget the updates that have arrived. A stalled level waits, and so stalls them too.
func (l *Level) acknowledge() {
	if l.Stalled() {
		return
	}
	for _, c := range l.toAcknowledge {
		if c.ackDue != 0 {
			l.order(c, lease.Order{Ack: c.ackDue})
		}
		c.ackDue = 0
		c.ackListed = false
	}
	clear(l.toAcknowledge)
	l.toAcknowledge = l.toAcknowledge[:0]
}
