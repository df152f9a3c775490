// Package route decides which way a host sends one job's packets to other hosts: by a direct link, or by the broker.
// It is passive.
//
// A packet is kept until the neighbour has acknowledged it, and goes by the broker if its link fails first. Offices drop
// repeats, so no fault of a link loses a packet, and none costs more than patience.
package route

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/mail"
)

const (
	// maxLinked bounds the neighbours that a host calls for one job. maxKept bounds the unacknowledged bytes of all links.
	maxLinked = 64
	maxKept   = 128 << 20

	// A neighbour whose link has failed is left alone for firstRest, and then for twice as long each time.
	firstRest   = 2 * time.Second
	longestRest = 5 * time.Minute
)

// Router is not safe for concurrent use. Call Flush after each event. Its zero value is ready.
type Router struct {
	neighbours ordered.Map[string, *neighbour]
	byOffice   map[mail.Office]*neighbour
	links      ordered.Map[Link, *link]
	dialing    int
	kept       int // bytes
	effects    Effects
}

// Link names a connection. The owner chooses the numbers, and uses each once.
type Link int

// Effects is what the owner must do after a Flush, in the order of the fields.
type Effects struct {
	// HasNewCards says that Cards replaces the hosts that may link with this one for the job.
	HasNewCards bool
	Cards       []mail.Card
	// Dial has the IDs of hosts to call. Answer each with Linked or DialFailed.
	Dial   []string
	Frames []Sending
	HangUp []Link
	// ByBroker has the packets that are to go that way.
	ByBroker []mail.Packet
	// Wake, unless zero, is when to flush again if nothing else happens.
	Wake time.Duration
}

// Sending is a frame for a link.
type Sending struct {
	Link  Link
	Frame mail.Frame
}

// neighbour is another host of the job.
type neighbour struct {
	id        string
	current   *link // that packets leave by, or nil
	isDialing bool

	// rest is how long it was last left alone, and is zero once a link has lasted.
	rest      time.Duration
	restUntil time.Duration
	// isSlow says that it rests because its link was slower than the broker, so that its calls are refused too.
	isSlow bool
	judges [classes]judge
}

// Learn takes in the job's other hosts that take direct links. It ends the links to any others.
func (r *Router) Learn(all []mail.Neighbour) {
	if len(all) == 0 && r.neighbours.Len() == 0 {
		return
	}
	before := r.neighbours
	r.neighbours = ordered.Map[string, *neighbour]{}
	r.byOffice = map[mail.Office]*neighbour{}
	r.effects.HasNewCards = true
	r.effects.Cards = nil
	for _, listed := range all {
		n := before.Get(listed.Card.ID)
		if n == nil {
			n = &neighbour{id: listed.Card.ID}
		}
		r.neighbours.Put(n.id, n)
		r.effects.Cards = append(r.effects.Cards, listed.Card)
		for _, office := range listed.Offices {
			r.byOffice[office] = n
		}
	}
	for _, l := range slices.Clone(r.links.Values()) {
		if r.neighbours.Get(l.neighbour.id) == nil {
			r.hangUp(l)
		}
	}
}

// Send takes a packet for another host.
func (r *Router) Send(now time.Duration, p mail.Packet) {
	n := r.byOffice[p.To]
	switch {
	case n == nil || p.ByHome || r.kept+p.Size() > maxKept:
	case n.current != nil:
		r.sendDirect(now, n.current, p)
		return
	case !n.isDialing && now >= n.restUntil && r.dialing+r.links.Len() < maxLinked:
		n.isDialing = true
		r.dialing++
		r.effects.Dial = append(r.effects.Dial, n.id)
	}
	r.effects.ByBroker = append(r.effects.ByBroker, p)
}

// DialFailed answers a Dial.
func (r *Router) DialFailed(now time.Duration, id string) {
	r.dialing--
	if n := r.neighbours.Get(id); n != nil {
		n.isDialing = false
		n.beginRest(now)
	}
}

// Linked takes in a new link. If both hosts have called, both use the link that is preferred, which they must agree on.
func (r *Router) Linked(now time.Duration, id string, number Link, dialed, isPreferred bool) {
	n := r.neighbours.Get(id)
	if dialed {
		r.dialing--
	}
	if n != nil && dialed {
		n.isDialing = false
	}
	if n == nil || n.isSlow && now < n.restUntil {
		r.effects.HangUp = append(r.effects.HangUp, number)
		return
	}
	l := &link{number: number, neighbour: n, madeAt: now, isOnTrial: n.rest > 0}
	r.links.Put(number, l)
	if n.current == nil || isPreferred {
		n.current = l
	}
	n.isSlow = false
	n.judges = [classes]judge{}
}

// Unlinked takes in the end of a link, or has the router end one.
func (r *Router) Unlinked(now time.Duration, number Link) {
	if l := r.links.Get(number); l != nil {
		r.fail(now, l)
	}
}

// fail gives up on all links to a neighbour for a while, if the given one was in use.
func (r *Router) fail(now time.Duration, l *link) {
	n := l.neighbour
	if n.current == l {
		if now-l.madeAt > longestRest {
			n.rest = 0
		}
		n.beginRest(now)
	}
	r.hangUp(l)
}

func (n *neighbour) beginRest(now time.Duration) {
	n.rest = min(max(2*n.rest, firstRest), longestRest)
	n.restUntil = now + n.rest
}

// hangUp ends a link, and sends by the broker what it may have lost.
func (r *Router) hangUp(l *link) {
	r.links.Delete(l.number)
	if l.neighbour.current == l {
		l.neighbour.current = nil
	}
	r.kept -= l.keptBytes
	for i := range l.kept {
		l.kept[i].Race = 0
	}
	r.effects.ByBroker = append(r.effects.ByBroker, l.kept...)
	r.effects.HangUp = append(r.effects.HangUp, l.number)
}

// Flush returns what is to be done.
func (r *Router) Flush(now time.Duration) Effects {
	var silent []*link
	for _, l := range r.links.Values() {
		if len(l.kept) > 0 && now >= l.awaitedSince+patience {
			silent = append(silent, l)
		} else {
			r.tend(now, l)
		}
	}
	for _, l := range silent {
		r.fail(now, l)
	}
	e := r.effects
	r.effects = Effects{}
	return e
}

func (r *Router) wakeAt(at time.Duration) {
	if r.effects.Wake == 0 || at < r.effects.Wake {
		r.effects.Wake = at
	}
}
