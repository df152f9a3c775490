package resources

import (
	"cmp"
	"container/list"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// A holder is stalled once it has kept others waiting for minPatience more than
// twice a recent leaf's hold. Each such loss in a row doubles that for the lock, so
// leaves that are merely long get through.
const minPatience = 5 * time.Second

// Locks is a job's locks, at its home. Times are durations since any fixed instant.
type Locks struct {
	origin, serial uint64 // their sum is the latest token
	holders        map[lease.ID]*holder
	byToken        map[uint64]*holder
	locks          map[lease.Cell]*lock
	usual          time.Duration // about the longest that recent leaves took from their last grant to their commit
	answers        []lease.Answer
}

// holder is one run of a leaf.
type holder struct {
	id      lease.ID
	token   uint64
	age     uint64 // the order of holders' first asks, so that a higher one is younger
	held    []*lock
	granted time.Duration // when it got its latest lock
	wants   *lock         // the lock that it waits for, or nil
	place   *list.Element // in wants.queue
}

type lock struct {
	cell   lease.Cell
	holder *holder
	queue  list.List     // of *holder
	wanted time.Duration // since when the queue has not been empty
	losses int           // holders in a row that have stalled
}

// NewLocks needs a random seed, which keeps its tokens apart from those of the home's earlier lives.
func NewLocks(seed uint64) *Locks {
	return &Locks{
		origin:  seed >> 1,
		holders: map[lease.ID]*holder{},
		byToken: map[uint64]*holder{},
		locks:   map[lease.Cell]*lock{},
	}
}

// Ask takes in an ask for a lock, or a release.
func (t *Locks) Ask(a lease.Ask, now time.Duration) {
	h := t.holders[a.ID]
	if a.Release {
		t.end(h, now)
		return
	}
	lostLocks := a.Token != 0 && (h == nil || h.token != a.Token)
	overLimit := h != nil && len(h.held) > limit.Locks
	if lostLocks || overLimit {
		t.answers = append(t.answers, lease.Answer{ID: a.ID, Cell: a.Cell, Retry: true})
		t.end(h, now)
		return
	}
	if h == nil {
		t.serial++
		h = &holder{id: a.ID, token: t.origin + t.serial, age: t.serial}
		t.holders[h.id] = h
		t.byToken[h.token] = h
	}
	switch l := t.locks[a.Cell]; {
	case h.wants != nil:
	case l == nil:
		t.locks[a.Cell] = &lock{cell: a.Cell}
		t.grant(t.locks[a.Cell], h, now)
	case l.holder == h: // its answer was lost
		t.answers = append(t.answers, lease.Answer{ID: h.id, Cell: l.cell, Token: h.token})
	default:
		if l.queue.Len() == 0 {
			l.wanted = now
		}
		h.wants = l
		h.place = l.queue.PushBack(h)
		t.end(youngestInCycle(h), now)
	}
}

// youngestInCycle returns nil unless h's wait has closed a cycle. The oldest leaf is never
// chosen, so some leaf always finishes. No other cycle exists, since each is broken as it closes.
func youngestInCycle(h *holder) *holder {
	youngest := h
	for next := h.wants.holder; next != h; next = next.wants.holder {
		if next.wants == nil {
			return nil
		}
		if next.age > youngest.age {
			youngest = next
		}
	}
	return youngest
}

func (t *Locks) grant(l *lock, h *holder, now time.Duration) {
	l.holder = h
	h.held = append(h.held, l)
	h.granted = now
	h.wants = nil
	t.answers = append(t.answers, lease.Answer{ID: h.id, Cell: l.cell, Token: h.token})
}

// end passes h's locks on, and makes its token worthless.
func (t *Locks) end(h *holder, now time.Duration) {
	if h == nil {
		return
	}
	delete(t.holders, h.id)
	delete(t.byToken, h.token)
	if l := h.wants; l != nil {
		l.queue.Remove(h.place)
		t.answers = append(t.answers, lease.Answer{ID: h.id, Cell: l.cell, Retry: true})
	}
	for _, l := range h.held {
		if l.queue.Len() == 0 {
			delete(t.locks, l.cell)
		} else {
			next := l.queue.Remove(l.queue.Front()).(*holder)
			t.grant(l, next, now)
		}
	}
}

// Allow reports whether the commits' leaves still hold all that they locked, and write nothing else.
func (t *Locks) Allow(commits []lease.Commit) bool {
	for _, c := range commits {
		h := t.byToken[c.Token]
		notHeld := func(w lease.Write) bool { return t.locks[w.Cell] == nil || t.locks[w.Cell].holder != h }
		if h == nil || slices.ContainsFunc(c.Writes, notHeld) {
			return false
		}
	}
	return true
}

// Committed releases the locks of a leaf whose writes have been made.
func (t *Locks) Committed(c lease.Commit, now time.Duration) {
	h := t.byToken[c.Token]
	if h == nil {
		return
	}
	t.usual = max(now-h.granted, t.usual-t.usual/8)
	for _, l := range h.held {
		l.losses = 0
	}
	t.end(h, now)
}

// Expire takes their locks from stalled holders, and returns how many those were. It reads every lock.
func (t *Locks) Expire(now time.Duration) int {
	var stalled []*holder
	for _, l := range t.locks {
		// A holder that is waiting for another lock is not the one to blame.
		h := l.holder
		if l.queue.Len() == 0 || h.wants != nil {
			continue
		}
		patience := (minPatience + 2*t.usual) << l.losses
		if now-max(l.wanted, h.granted) > patience {
			l.losses = min(l.losses+1, 12)
			stalled = append(stalled, h)
		}
	}
	slices.SortFunc(stalled, func(a, b *holder) int { return cmp.Compare(a.age, b.age) })
	stalled = slices.Compact(stalled)
	for _, h := range stalled {
		t.end(h, now)
	}
	return len(stalled)
}

// Flush returns the answers so far. The caller adds the cell's value to each that isn't a Retry.
func (t *Locks) Flush() (answers []lease.Answer) {
	answers = t.answers
	t.answers = nil
	return answers
}
