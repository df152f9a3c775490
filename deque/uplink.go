package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

const (
	// batchSize is the amount of results, or of change to one tree, that is reported without waiting.
	batchSize = 4 * limit.Page
	// window is the amount of unacknowledged reports at which a relay stalls.
	window = 16 * limit.Page
)

// uplink is a relay's side of the link to its parent.
type uplink struct {
	// What the parent hasn't heard of. A tree that has been reported stays listed, with no top.
	dirty      []*root // oldest first
	large      []*root
	finished   []*root
	streamed   int
	checkpoint time.Duration
	pace       time.Duration

	// Reports are kept until acknowledged. The first sent of them went out on this link.
	seq         uint64
	unacked     []lease.Report
	unackedSize int
	sent        int

	online  bool
	greeted bool // the first Status has gone out
	got     uint64
	owed    int // the parent's open steals
	paid    int // and those that are to be answered now
	// What the parent believes.
	toldWant  int
	toldSpare int
	told      Stats
}

// Connect starts a link to the parent, which must call AttachRelay. The relay
// replays what wasn't acknowledged, and lists what it holds.
func (l *Level) Connect() {
	l.Disconnect()
	l.up.online = true
}

// Disconnect notes that the link is broken. Work goes on, and its reports wait.
func (l *Level) Disconnect() {
	u := l.up
	u.online, u.greeted, u.owed, u.paid = false, false, 0, 0
	u.sent, u.got = 0, 0
}

// Settled reports whether a relay holds nothing that its parent doesn't have.
func (l *Level) Settled() bool { return len(l.ledger.roots) == 0 && len(l.up.unacked) == 0 }

// Obey takes in an order from a relay's parent.
func (l *Level) Obey(o lease.Order) {
	u := l.up
	if len(o.Revoke) > 0 {
		l.revoke(o.Revoke)
	}
	for u.sent > 0 && u.unacked[0].Seq <= o.Ack {
		u.unackedSize -= u.unacked[0].Update.Size()
		u.unacked[0] = lease.Report{}
		u.unacked, u.sent = u.unacked[1:], u.sent-1
	}
	if o.Grant != nil {
		l.accept(*o.Grant)
	}
	if o.Check != nil {
		l.check(*o.Check)
	}
	if o.Steal {
		u.owed++
	}
	if o.Pace > 0 {
		u.pace = min(o.Pace, maxPace)
	}
}

// check makes up for a grant that was lost. Had it come, the piece would be here
// or in a report that the parent, when it asked, had not seen.
func (l *Level) check(id lease.ID) {
	u := l.up
	if l.ledger.roots[id] == nil && !slices.ContainsFunc(u.unacked, func(r lease.Report) bool { return r.Update.ID == id }) {
		u.got++
		u.send(&lease.Update{ID: id})
	}
}

func (l *Level) accept(n lease.Node) {
	l.up.got++
	l.up.toldWant = max(0, l.up.toldWant-1)
	switch {
	case l.ledger.roots[n.ID] != nil: // granted again across a lost race; work on it goes on
	case l.ledger.pieces[n.ID] != nil:
		l.up.send(&lease.Update{ID: n.ID})
	default:
		p := l.ledger.plant(n)
		l.queueFor(p, &l.inbox).pushNewest(p)
	}
}

// revoke drops the named pieces, and all that unacknowledged reports made of them.
func (l *Level) revoke(ids []lease.ID) {
	void := map[lease.ID]bool{}
	for _, id := range ids {
		void[id] = true
		l.drop(id)
	}
	for _, r := range l.up.unacked {
		if !void[r.Update.ID] {
			continue
		}
		for _, id := range keptIDs(r.Update) {
			void[id] = true
			if l.drop(id) {
				l.up.send(&lease.Update{ID: id})
			}
		}
	}
}

func (l *Level) drop(id lease.ID) bool {
	r := l.ledger.roots[id]
	if r != nil {
		l.discard(r.top)
		l.ledger.uproot(r)
		l.up.streamed -= r.yield.Streamed()
	}
	return r != nil
}

func (u *uplink) send(update *lease.Update) {
	u.seq++
	u.unacked = append(u.unacked, lease.Report{Seq: u.seq, Update: update})
	u.unackedSize += update.Size()
}

// serveParent answers the parent's steals, but for those that children may yet fill. A relay with no children gives up everything.
func (l *Level) serveParent() {
	u := l.up
	if u.online && len(l.children) == 0 {
		for p := l.choose(nil); p != nil; p = l.choose(nil) {
			l.give(p)
		}
		l.checkpoint(len(u.dirty))
	}
	for ; u.owed > 0; u.owed, u.paid = u.owed-1, u.paid+1 {
		if p := l.choose(nil); p != nil {
			l.give(p)
		} else if u.owed <= l.askable.count()+l.awaited {
			return
		} else {
			l.stats.Missed++
		}
	}
}

// give reports p's tree at once, with p for the parent to grant.
func (l *Level) give(p *piece) {
	l.free(p).state = lease.Given
	l.reportTree(p.root)
}

// reportTree hands r to the parent, and replants the work that stays here.
func (l *Level) reportTree(r *root) {
	update := &lease.Update{ID: r.id, Yield: r.yield}
	top := r.top
	l.ledger.uproot(r)
	l.up.streamed, r.yield = l.up.streamed-r.yield.Streamed(), lease.Yield{}
	for p := range top.all() {
		if r.dirty > 0 {
			update.Tree = append(update.Tree, p.node())
		}
		if p.state == lease.Kept {
			l.ledger.replant(p)
		} else {
			l.ledger.forget(p)
		}
	}
	l.up.send(update)
}

// reportUp checkpoints if it is time, and tells the parent what it needs to know.
func (l *Level) reportUp(now time.Duration) {
	u := l.up
	// A child starves only if no steal below will feed it.
	want := max(0, l.parked.hunger-l.awaited)
	timely := l.checkpointIfDue(now, want < u.toldWant)
	news := u.sent < len(u.unacked) || u.paid > 0 || want > u.toldWant || min(l.spare(), maxAsks) > 2*u.toldSpare
	if u.online && (news || timely || !u.greeted) {
		l.sendBatch(want)
	}
}

func (l *Level) sendBatch(want int) {
	u := l.up
	status := &lease.Status{
		Want: want, Got: u.got, Spare: l.spare(), Answered: u.paid,
		Steals:   uint32(l.stats.Steals - u.told.Steals),
		Missed:   uint32(l.stats.Missed - u.told.Missed),
		Requeued: uint32(l.stats.Requeued - u.told.Requeued),
	}
	if !u.greeted {
		status.Held = l.ledger.sortedRoots()
	}
	batch := slices.Clone(u.unacked[u.sent:])
	if len(batch) == 0 {
		batch = []lease.Report{{}}
	}
	batch[len(batch)-1].Status = status
	l.out.Reports = batch
	u.sent, u.greeted, u.paid = len(u.unacked), true, 0
	u.toldWant, u.toldSpare, u.told = want, status.Spare, l.stats
}
