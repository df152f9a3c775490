package deque

import (
	"slices"
	"time"
)

// child is a level's view of one slot or relay below it.
type child struct {
	name     string
	relay    bool // the child is a Level itself, and not a slot
	position int  // its index in Level.positions, and its place in the Deterministic policy's tree

	// The memory of its smallest and its largest slot, as far as SetSlotMemory has told.
	leastMemory, mostMemory int64

	held    []*piece // the pieces of which it is the first holder
	backups []*piece // the pieces that it holds beside a first holder
	queue   queue    // the pending pieces that it has published to this level

	rating Rating
	// away says that the child has no link, and keeps only the leases in which it has a stake.
	away bool

	// The state of the child's current link.
	rejoining bool          // its first Status, which lists what it holds, hasn't come yet
	granted   uint64        // how many grants it has been sent
	spare     int           // how many steals it last said would find work
	steals    []*steal      // the steals that it has yet to answer, oldest first
	pace      time.Duration // the pace that it was last told
	ackDue    uint64        // the number of its latest update, or zero once that is acknowledged

	// What its reports say of its speed and health.
	lastActive  time.Duration // when it last had an update applied, or was granted a piece
	crashing    bool          // it has reported a crash, and no finished leaf since
	longestLeaf time.Duration // the time of its slowest leaf, or zero if it has finished none

	demand     int    // how many more pieces it could start; it is parked while this is above zero
	next, prev *child // its neighbours in the ring of parked children
	ackListed  bool   // it is in Level.toAcknowledge
}

// AttachSlot adds a child that runs one piece at a time.
func (l *Level) AttachSlot(name string) { l.attach(&child{name: name}) }

// AttachRelay adds a child that is a Level itself, or starts a new link to one.
// The child may claim again what a child of the same name held, so the name must be authenticated.
func (l *Level) AttachRelay(name string) {
	c := l.children[name]
	if c == nil {
		c = &child{name: name, relay: true}
		l.attach(c)
	}
	l.unlink(c)
	c.rejoining = true
	c.away = false
}

// unlink forgets what a child said on its last link. The child keeps its leases.
func (l *Level) unlink(c *child) {
	l.parked.setDemand(c, 0)
	l.closeSteals(c, len(c.steals))
	l.withSpare.set(c.position, false)
	c.granted = 0
	c.spare = 0
	c.ackDue = 0
	c.pace = 0
}

// attach adds c in place of any child of the same name. It reuses a vacant position if there is one.
func (l *Level) attach(c *child) {
	l.Detach(c.name)
	c.queue.owner = c
	if n := len(l.vacant); n > 0 {
		c.position = l.vacant[n-1]
		l.vacant = l.vacant[:n-1]
		l.positions[c.position] = c
	} else {
		c.position = len(l.positions)
		l.positions = append(l.positions, c)
	}
	l.children[c.name] = c
}

// Detach removes a child. What it held is pending again, as of its last report.
func (l *Level) Detach(name string) {
	c := l.children[name]
	if c == nil {
		return
	}
	l.emptyQueue(c)
	l.takeBack(c, slices.Concat(c.held, c.backups))
	l.unlink(c)
	l.positions[c.position] = nil
	l.vacant = append(l.vacant, c.position)
	delete(l.children, name)
}

// emptyQueue moves what a child has published to the inbox.
func (l *Level) emptyQueue(c *child) {
	for c.queue.oldest != nil {
		p := c.queue.oldest
		l.dequeue(p)
		l.inbox.pushNewest(p)
	}
}

// Quiet returns for how long a child that holds pieces has reported on none.
func (l *Level) Quiet(name string, now time.Duration) time.Duration {
	c := l.children[name]
	if c == nil || len(c.held)+len(c.backups) == 0 {
		return 0
	}
	return now - c.lastActive
}

// Published reports whether the child has pieces waiting at this level.
func (l *Level) Published(name string) bool {
	c := l.children[name]
	return c != nil && c.queue.oldest != nil
}

// Load returns how many pieces the child holds, and how many more it could start.
func (l *Level) Load(name string) (held, demand int) {
	c := l.children[name]
	if c == nil {
		return 0, 0
	}
	return len(c.held) + len(c.backups), c.demand
}
