package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/lease"
	"github.com/javelin/javelin/internal/limit"
)

const (
	// checkpointEvery bounds the finished work that dies with a relay.
	checkpointEvery = time.Second
	// streamEvery is the pace of reports while results are waiting for the client.
	streamEvery = 50 * time.Millisecond
	// batchSize is the amount of change that is reported without waiting.
	batchSize = 4 * limit.Page
	// window is the amount of unacknowledged reports at which a relay stalls.
	window = 16 * limit.Page
)

// uplink is a relay's side of the link to its parent.
type uplink struct {
	// What has changed since the last checkpoint.
	dirty      []*root
	dirtySize  int
	streaming  bool
	finished   bool // some tree is done
	checkpoint time.Duration

	// Reports are kept until acknowledged. The first sent of them went out on this link.
	seq         uint64
	unacked     []lease.Report
	unackedSize int
	sent        int

	online  bool
	greeted bool // the first Status has gone out
	got     uint64
	owed    bool // the parent's steal is open
	paid    bool // and is to be answered now
	// What the parent believes.
	toldWant  int
	toldSpare bool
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
	u.online, u.greeted, u.owed, u.paid = false, false, false, false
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
	u.owed = u.owed || o.Steal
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
	}
	return r != nil
}

func (u *uplink) change(r *root, y lease.Yield, size int) {
	if !r.dirty {
		r.dirty, u.dirty = true, append(u.dirty, r)
	}
	r.yield.Add(y)
	u.dirtySize += size
	u.streaming = u.streaming || y.Streamed() > 0
	if y.Fatal != nil {
		u.dirtySize += batchSize
	}
}

func (u *uplink) send(update *lease.Update) {
	u.seq++
	u.unacked = append(u.unacked, lease.Report{Seq: u.seq, Update: update})
	u.unackedSize += update.Size()
}

// serveParent answers the parent's steal. A relay with no children gives up everything.
func (l *Level) serveParent() {
	u := l.up
	if u.online && len(l.children) == 0 {
		for p := l.choose(nil); p != nil; p = l.choose(nil) {
			l.give(p)
		}
		l.checkpoint()
	}
	if !u.owed {
		return
	}
	if p := l.choose(nil); p != nil {
		l.give(p)
	} else if l.askable.count() > 0 || len(l.asks) > 0 {
		return
	}
	u.owed, u.paid = false, true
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
	for p := range top.all() {
		if r.dirty {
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

func (l *Level) checkpoint() {
	u := l.up
	for _, r := range u.dirty {
		if r.top != nil {
			l.reportTree(r)
		}
	}
	u.dirty = slices.Delete(u.dirty, 0, len(u.dirty))
	u.dirtySize, u.streaming, u.finished = 0, false, false
}

// reportUp checkpoints if it is time, and tells the parent what it needs to know.
func (l *Level) reportUp(now time.Duration) {
	u := l.up
	due := u.checkpoint + checkpointEvery
	if u.streaming {
		due = u.checkpoint + streamEvery
	}
	want := l.parked.hunger
	stale := u.online && (len(u.dirty) > 0 || want < u.toldWant)
	// With a child idle, the parent may be waiting for just this result.
	urgent := u.online && u.finished && want > 0
	timely := stale && now >= due
	if timely || urgent || u.dirtySize >= batchSize {
		l.checkpoint()
		u.checkpoint = now
	} else if stale {
		l.wakeAt(due)
	}
	news := u.sent < len(u.unacked) || u.paid || want > u.toldWant || l.spare() && !u.toldSpare
	if u.online && (news || timely || !u.greeted) {
		l.sendBatch(want)
	}
}

func (l *Level) sendBatch(want int) {
	u := l.up
	status := &lease.Status{
		Want: want, Got: u.got, Spare: l.spare(), Answered: u.paid,
		Steals:   uint32(l.stats.Steals - u.told.Steals),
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
	u.sent, u.greeted, u.paid = len(u.unacked), true, false
	u.toldWant, u.toldSpare, u.told = want, status.Spare, l.stats
}
