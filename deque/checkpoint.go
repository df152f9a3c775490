package deque

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A relay's pace is the time between its checkpoints, and so bounds the finished work that dies with it.
// The parent sets the pace by the number of leases that it has out. So the parent's load levels off as
// the network grows, and most joins of a large job happen below the parent.
const (
	minPace      = 150 * time.Millisecond
	maxPace      = 2 * time.Minute
	pacePerLease = 500 * time.Microsecond
	// streamSpeedup is how many times as often a relay checkpoints while the client waits for its results.
	streamSpeedup = 3
	// treesAtOnce is the most trees in one timed checkpoint. With more, checkpoints come more often.
	treesAtOnce = 256
)

// pace returns how often this level's relays should checkpoint.
func (l *Level) pace() time.Duration {
	return min(max(time.Duration(l.leases)*pacePerLease, minPace), maxPace)
}

// noteChange records that the tree r has changed by size bytes and yielded y, for its next report.
func (u *uplink) noteChange(r *root, y lease.Yield, size int) {
	if r.dirty == 0 {
		u.dirty = append(u.dirty, r)
	}
	r.yield.Add(y)
	r.dirty += max(size, 1)
	u.streamed += y.Streamed()
	if r.dirty >= batchSize || y.Fatal != nil || len(y.Commits) > 0 {
		u.urgent = append(u.urgent, r)
	}
}

// checkpointUrgent reports the trees that can't wait for the pace.
func (l *Level) checkpointUrgent() {
	u := l.up
	u.urgent = l.reportFirst(u.urgent, len(u.urgent))
	// With a child idle, the parent may be waiting for just these results.
	if u.online() && l.parked.demand > 0 {
		u.finished = l.reportFirst(u.finished, len(u.finished))
	}
	if u.streamed >= batchSize {
		l.checkpoint(len(u.dirty))
	}
}

// checkpointIfDue makes a checkpoint if the pace calls for one, and reports whether there was one at this instant.
// None is due unless a tree has changed or statusChanged says that there is other news, which could wait until now.
func (l *Level) checkpointIfDue(now time.Duration, statusChanged bool) bool {
	u := l.up
	for len(u.dirty) > 0 && u.dirty[0].removed() {
		u.dirty[0] = nil
		u.dirty = u.dirty[1:]
	}
	hasNews := len(u.dirty) > 0 || statusChanged
	if !u.online() || !hasNews {
		return false
	}
	interval := u.pace / time.Duration(1+len(u.dirty)/treesAtOnce)
	if u.streamed > 0 {
		interval /= streamSpeedup
	}
	if now >= u.lastCheckpoint+interval {
		l.checkpoint(min(len(u.dirty), treesAtOnce))
		u.lastCheckpoint = now
	}
	if len(u.dirty) > 0 || u.lastCheckpoint != now {
		l.wakeAt(u.lastCheckpoint + interval)
	}
	return u.lastCheckpoint == now
}

// checkpoint reports the n trees that changed first, and all that have finished.
func (l *Level) checkpoint(n int) {
	u := l.up
	u.dirty = l.reportFirst(u.dirty, n)
	u.finished = l.reportFirst(u.finished, len(u.finished))
}

// reportFirst reports the first n trees, and returns the list without them.
func (l *Level) reportFirst(trees []*root, n int) (rest []*root) {
	for _, r := range trees[:n] {
		if !r.removed() {
			l.reportTree(r)
		}
	}
	return slices.Delete(trees, 0, n)
}
