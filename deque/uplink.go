package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

const (
	// batchSize is the amount of results, or of change to one tree, that is reported without waiting.
	batchSize = 4 * limit.Page
	// window is the amount of unacknowledged reports at which a relay stalls.
	window = 16 * limit.Page
)

// linkState is the state of a relay's link to its parent.
type linkState uint8

const (
	linkDown linkState = iota
	linkNew            // the first Status, which lists what the relay holds, is yet to be sent
	linkUp
)

// uplink is a relay's side of the link to its parent.
type uplink struct {
	// The trees with changes that the parent hasn't heard of. A tree may be in several
	// lists. When it is reported it leaves the ledger, and the other lists then skip it.
	dirty    []*root // all of them, in the order of their first changes
	urgent   []*root // those with a large change, a commit or a fatal failure
	finished []*root // those that are done
	streamed int     // the bytes in their yields that the client is waiting for

	// restaked are the pieces whose stakes the parent hasn't heard of.
	restaked ordered.Set[*piece]

	pace           time.Duration // the time between checkpoints, as the parent has set it
	lastCheckpoint time.Duration

	// Reports are kept until acknowledged, so that a new link can replay them.
	seq         uint64 // the number of the latest report
	unacked     []lease.Report
	unackedSize int

	// The state of the current link.
	state          linkState
	sent           int    // how many of the reports in unacked have gone out
	grantsReceived uint64 // for Status.Got
	openSteals     int    // the parent's steals that have no answer yet
	answeredSteals int    // the parent's steals whose answer goes with the next Status

	// What the parent believes, from the last Status and its own grants since.
	toldWant  int
	toldSpare int
	toldStats Stats
}

func (u *uplink) online() bool { return u.state != linkDown }

// Connect starts a link to the parent, which must call AttachRelay. The relay
// replays what wasn't acknowledged, and lists what it holds.
func (l *Level) Connect() {
	l.Disconnect()
	l.up.state = linkNew
}

// Disconnect notes that the link is broken. Work goes on, and its reports wait.
func (l *Level) Disconnect() {
	u := l.up
	u.state = linkDown
	u.sent = 0
	u.grantsReceived = 0
	u.openSteals = 0
	u.answeredSteals = 0
}

// Settled reports whether a relay holds nothing that its parent doesn't have.
func (l *Level) Settled() bool { return len(l.ledger.roots) == 0 && len(l.up.unacked) == 0 }

// HasUnsent reports whether a relay has done work that its parent may not have.
func (l *Level) HasUnsent() bool { return len(l.up.dirty) > 0 || len(l.up.unacked) > 0 }

// Obey takes in an order from a relay's parent.
func (l *Level) Obey(o lease.Order) {
	u := l.up
	if len(o.Revoke) > 0 {
		l.handleRevoke(o.Revoke)
	}
	u.handleAck(o.Ack)
	if o.Grant != nil {
		l.handleGrant(*o.Grant)
	}
	if o.Check != nil {
		l.handleCheck(*o.Check)
	}
	if o.Steal {
		u.openSteals++
	}
	if o.Pace > 0 {
		u.pace = min(o.Pace, maxPace)
	}
}

// handleAck forgets the reports up to number seq that were sent on this link.
func (u *uplink) handleAck(seq uint64) {
	for u.sent > 0 && u.unacked[0].Seq <= seq {
		u.unackedSize -= u.unacked[0].Update.Size()
		u.unacked[0] = lease.Report{}
		u.unacked = u.unacked[1:]
		u.sent--
	}
}

// handleCheck hands back the piece id if its grant was lost. Had the grant come, the piece would
// be here, or in a report that the parent had not seen when it asked, and so has not acknowledged.
func (l *Level) handleCheck(id lease.ID) {
	u := l.up
	isAboutPiece := func(r lease.Report) bool { return r.Update.ID == id }
	if l.ledger.roots[id] != nil || slices.ContainsFunc(u.unacked, isAboutPiece) {
		return
	}
	u.grantsReceived++ // or the parent would count the grant as under way for ever
	u.handBack(id)
}

// handleGrant starts a tree from a piece that the parent has granted.
func (l *Level) handleGrant(n lease.Node) {
	u := l.up
	u.grantsReceived++
	u.toldWant = max(0, u.toldWant-1)
	switch {
	case l.ledger.roots[n.ID] != nil:
		// The piece was granted again after a lost race, and the work on it goes on.
	case l.ledger.pieces[n.ID] != nil:
		// The ID is in use inside one of this relay's trees, so it can't be a root too.
		u.handBack(n.ID)
	default:
		n.Priority = 0
		p := l.ledger.addRoot(n)
		l.queueFor(p, &l.inbox).pushNewest(p)
	}
}

// handleRevoke drops the named pieces, and all that unacknowledged reports made of them.
// It also hands the latter back, in case the parent applies those reports after all.
func (l *Level) handleRevoke(ids []lease.ID) {
	revoked := map[lease.ID]bool{}
	for _, id := range ids {
		revoked[id] = true
		l.dropTree(id)
	}
	for _, r := range l.up.unacked {
		if !revoked[r.Update.ID] {
			continue
		}
		for _, id := range keptIDs(r.Update) {
			revoked[id] = true
			wasHeld := l.dropTree(id)
			if wasHeld {
				l.up.handBack(id)
			}
		}
	}
}

// dropTree discards the tree id with its unreported results, and reports whether there was such a tree.
func (l *Level) dropTree(id lease.ID) bool {
	r := l.ledger.roots[id]
	if r == nil {
		return false
	}
	l.discard(r.top)
	l.ledger.removeRoot(r)
	l.up.streamed -= r.yield.Streamed()
	return true
}

// queueUpdate numbers an update, and keeps it for the next batch of reports.
func (u *uplink) queueUpdate(update *lease.Update) {
	u.seq++
	u.unacked = append(u.unacked, lease.Report{Seq: u.seq, Update: update})
	u.unackedSize += update.Size()
}

// handBack returns the piece id to the parent unchanged.
func (u *uplink) handBack(id lease.ID) { u.queueUpdate(&lease.Update{ID: id}) }

// serveParent answers the parent's steals, except those for which a child may yet give up work.
// A relay with no child that could take them gives up all its pending pieces unasked.
func (l *Level) serveParent() {
	u := l.up
	if u.online() && len(l.children) == l.frozenSlots() {
		l.giveAllToParent()
	}
	for u.openSteals > 0 {
		p := l.choosePiece(nil)
		switch {
		case p != nil:
			l.giveToParent(p)
		case u.openSteals <= l.withSpare.count()+l.awaitedSteals:
			return // steals from the children may meet all that are left
		default:
			l.stats.Missed++
		}
		u.openSteals--
		u.answeredSteals++
	}
}

// giveAllToParent gives up every pending piece, and reports every change.
func (l *Level) giveAllToParent() {
	for l.tooLarge.oldest != nil {
		l.giveToParent(l.tooLarge.oldest)
	}
	for {
		p := l.choosePiece(nil)
		if p == nil {
			break
		}
		l.giveToParent(p)
	}
	l.checkpoint(len(l.up.dirty))
}

// giveToParent reports p's tree at once, with p for the parent to grant.
func (l *Level) giveToParent(p *piece) {
	l.dequeue(p)
	p.state = lease.Given
	l.reportTree(p.root)
}

// reportTree hands the tree r to the parent. Each piece of work that stays here becomes a tree of its own.
// A tree that has not changed is one piece, which the report hands back.
func (l *Level) reportTree(r *root) {
	update := &lease.Update{ID: r.id, Yield: r.yield}
	top := r.top
	l.ledger.removeRoot(r)
	l.up.streamed -= r.yield.Streamed()
	r.yield = lease.Yield{}
	for p := range top.all() {
		if r.dirty > 0 {
			update.Tree = append(update.Tree, p.node())
		}
		if p.state == lease.Kept {
			l.ledger.makeRoot(p)
		} else {
			l.ledger.forget(p)
		}
	}
	l.up.queueUpdate(update)
}

// reportUp checkpoints if it is time, and tells the parent what it needs to know.
func (l *Level) reportUp(now time.Duration) {
	u := l.up
	// The parent is asked only for the work that no steal from a child will bring.
	want := max(0, l.parked.demand-l.awaitedSteals)
	l.checkpointUrgent()
	// That the relay wants less can wait for the pace. That it wants more can't, since a slot is idle.
	checkpointed := l.checkpointIfDue(now, want < u.toldWant)
	if !u.online() {
		u.restaked.Take() // a new link starts with all that stand
		return
	}
	stakes := l.takeStakes(now)
	hasAnswers := u.sent < len(u.unacked) || u.answeredSteals > 0 || len(stakes) > 0
	spareDoubled := min(l.spare(), maxOpenSteals) > 2*u.toldSpare
	if u.state == linkNew || checkpointed || hasAnswers || want > u.toldWant || spareDoubled {
		l.sendBatch(want, stakes)
	}
}

// sendBatch sends the reports that have not gone out on this link, with a Status on the last.
func (l *Level) sendBatch(want int, stakes []lease.Stake) {
	u := l.up
	status := &lease.Status{
		Want:     want,
		Stakes:   stakes,
		Got:      u.grantsReceived,
		Spare:    l.spare(),
		Answered: u.answeredSteals,
		Steals:   uint32(l.stats.Steals - u.toldStats.Steals),
		Missed:   uint32(l.stats.Missed - u.toldStats.Missed),
		Requeued: uint32(l.stats.Requeued - u.toldStats.Requeued),
	}
	if u.state == linkNew {
		status.Held = l.ledger.sortedRoots()
	}
	batch := slices.Clone(u.unacked[u.sent:])
	if len(batch) == 0 {
		batch = []lease.Report{{}}
	}
	batch[len(batch)-1].Status = status
	l.out.Reports = batch

	u.state = linkUp
	u.sent = len(u.unacked)
	u.answeredSteals = 0
	u.toldWant = want
	u.toldSpare = status.Spare
	u.toldStats = l.stats
}
