package deque

import (
	"slices"
	"time"
)

// child is a level's view of one slot or relay below it.
type child struct {
	name    string
	relay   bool
	seat    int
	held    []*piece
	backups []*piece
	queue   queue // what it has published to this level

	rejoining bool // its first Status hasn't come yet
	granted   uint64
	spare     int
	asks      []*ask // its open steals, oldest first
	pace      time.Duration

	heard    time.Duration // its last update or grant
	crashing bool          // it has crashed since its last leaf
	longest  time.Duration // of its leaves

	hunger     int
	next, prev *child // among the parked

	ackDue  uint64
	touched bool
}

// AttachSlot adds a child that runs one piece at a time.
func (l *Level) AttachSlot(name string) { l.attach(&child{name: name}) }

// AttachRelay adds a child that is a Level itself, or starts a new link to one.
// It may claim again what a child of the same name held, so the name must be authenticated.
func (l *Level) AttachRelay(name string) {
	c := l.children[name]
	if c == nil {
		c = &child{name: name, relay: true}
		l.attach(c)
	}
	l.unlink(c)
	c.rejoining = true
}

// unlink forgets what a child said on its last link.
func (l *Level) unlink(c *child) {
	l.parked.setHunger(c, 0)
	l.closeAsks(c, len(c.asks))
	l.askable.set(c.seat, false)
	c.granted, c.spare, c.ackDue, c.pace = 0, 0, 0, 0
}

func (l *Level) attach(c *child) {
	l.Detach(c.name)
	c.queue.owner = c
	if n := len(l.vacant); n > 0 {
		c.seat, l.vacant = l.vacant[n-1], l.vacant[:n-1]
		l.seats[c.seat] = c
	} else {
		c.seat, l.seats = len(l.seats), append(l.seats, c)
	}
	l.children[c.name] = c
}

// Detach removes a child. What it held is pending again, as of its last report.
func (l *Level) Detach(name string) {
	c := l.children[name]
	if c == nil {
		return
	}
	for c.queue.oldest != nil {
		l.inbox.pushNewest(l.free(c.queue.oldest))
	}
	l.takeBack(c, slices.Concat(c.held, c.backups))
	l.unlink(c)
	l.seats[c.seat], l.vacant = nil, append(l.vacant, c.seat)
	delete(l.children, name)
}

// Published reports whether the child has pieces waiting at this level.
func (l *Level) Published(name string) bool {
	c := l.children[name]
	return c != nil && c.queue.oldest != nil
}

// Load returns how many pieces the child holds, and how many more it could start.
func (l *Level) Load(name string) (held, hunger int) {
	if c := l.children[name]; c != nil {
		return len(c.held) + len(c.backups), c.hunger
	}
	return 0, 0
}
