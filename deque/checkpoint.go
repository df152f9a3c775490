package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// The pace of checkpoints bounds the finished work that dies with a relay. Its
// parent sets it, by how many leases it would otherwise hear of: so the parent's
// load levels off as the network grows, and most joins of a large job happen below it.
const (
	minPace, maxPace = 150 * time.Millisecond, 2 * time.Minute
	pacePerLease     = 500 * time.Microsecond
	// Results that the client is waiting for travel this many times as often.
	streamHaste = 3
	// A checkpoint of more trees than this is spread over time.
	treesAtOnce = 256
)

func (l *Level) pace() time.Duration {
	return min(max(time.Duration(l.leases)*pacePerLease, minPace), maxPace)
}

func (u *uplink) change(r *root, y lease.Yield, size int) {
	if r.dirty == 0 {
		u.dirty = append(u.dirty, r)
	}
	r.yield.Add(y)
	r.dirty, u.streamed = r.dirty+max(size, 1), u.streamed+y.Streamed()
	if r.dirty >= batchSize || y.Fatal != nil || len(y.Commits) > 0 {
		u.large = append(u.large, r)
	}
}

// checkpointIfDue reports whether the pace has come round with something to tell.
func (l *Level) checkpointIfDue(now time.Duration, news bool) bool {
	u := l.up
	u.large = l.reportFirst(u.large, len(u.large))
	// With a child idle, the parent may be waiting for just these results.
	if u.online && l.parked.hunger > 0 {
		u.finished = l.reportFirst(u.finished, len(u.finished))
	}
	if u.streamed >= batchSize {
		l.checkpoint(len(u.dirty))
	}
	for len(u.dirty) > 0 && u.dirty[0].top == nil {
		u.dirty[0], u.dirty = nil, u.dirty[1:]
	}
	if !u.online || len(u.dirty) == 0 && !news {
		return false
	}
	every := u.pace / time.Duration(1+len(u.dirty)/treesAtOnce)
	if u.streamed > 0 {
		every /= streamHaste
	}
	if now >= u.checkpoint+every {
		l.checkpoint(min(len(u.dirty), treesAtOnce))
		u.checkpoint = now
	}
	if len(u.dirty) > 0 || u.checkpoint != now {
		l.wakeAt(u.checkpoint + every)
	}
	return u.checkpoint == now
}

// checkpoint reports the n trees that changed first, and all that have finished.
func (l *Level) checkpoint(n int) {
	u := l.up
	u.dirty, u.finished = l.reportFirst(u.dirty, n), l.reportFirst(u.finished, len(u.finished))
}

func (l *Level) reportFirst(trees []*root, n int) (rest []*root) {
	for _, r := range trees[:n] {
		if r.top != nil {
			l.reportTree(r)
		}
	}
	return slices.Delete(trees, 0, n)
}
