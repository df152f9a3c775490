package sim

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/ordered"
)

// process is one life of a broker, a host or a client. It takes one event at a time.
type process struct {
	*world
	name string
	// flush carries out what follows from an event.
	flush func()
	conns ordered.Set[*conn]
	dead  bool

	// offset is how far the process's own clock is ahead of the world's.
	offset time.Duration
	// alarmAt is when the earliest alarm that has been set goes off.
	alarmAt time.Duration
	// A frozen process has a backlog of the events that arrive until it thaws.
	thaws   time.Duration
	backlog []func()

	// cost is the time that it takes for a message. It is busy with earlier ones until busyUntil.
	cost, busyUntil, spent time.Duration
}

// Now is the time on the process's own clock.
func (p *process) Now() time.Duration { return p.now + p.offset }

// Date is the same on every machine.
func (p *process) Date() time.Time { return time.Unix(1_800_000_000, 0).Add(p.now) }

func (p *process) isFrozen() bool { return p.now < p.thaws || len(p.backlog) > 0 }

// handle runs an event, and then what follows from it.
func (p *process) handle(do func()) {
	switch {
	case p.dead:
	case p.isFrozen():
		p.backlog = append(p.backlog, do)
	default:
		do()
		p.flush()
	}
}

func (p *process) after(d time.Duration, do func()) { p.in(d, func() { p.handle(do) }) }

// setAlarm has ring called at a time on the process's clock, unless that is zero or an earlier alarm is set.
func (p *process) setAlarm(wake time.Duration, ring func()) {
	at := wake - p.offset
	if wake != 0 && (p.alarmAt <= p.now || at < p.alarmAt) {
		p.alarmAt = at
		p.after(at-p.now, ring)
	}
}

func (p *process) freeze(d time.Duration) {
	if p.isFrozen() {
		return
	}
	p.thaws = p.now + d
	p.at(p.thaws, func() {
		backlog := p.backlog
		p.backlog = nil
		for _, do := range backlog {
			p.handle(do)
		}
	})
}

// kill ends the process. Its peers notice within patience.
func (p *process) kill(patience time.Duration) {
	p.dead = true
	p.cutOff(patience)
}

func (p *process) cutOff(patience time.Duration) {
	for _, c := range slices.Clone(p.conns.Keys()) {
		c.sever(patience)
	}
}

// charge books the process's time for some messages, and returns when that starts.
func (p *process) charge(messages int) (turn time.Duration) {
	if p.cost == 0 {
		return p.now
	}
	turn = max(p.now, p.busyUntil)
	cost := time.Duration(messages) * p.cost
	p.busyUntil = turn + cost
	p.spent += cost
	return turn
}

// conn is one connection. Each direction delivers in order, until it is cut.
type conn struct{ caller, broker end }

// end is one side of a connection.
type end struct {
	*process
	// onClose runs when this side finds the connection gone. From then on it takes no more messages.
	onClose func()
	closed  bool
	// cut says that nothing more arrives here. free is when the last message on its way does.
	cut  bool
	free time.Duration
}

// dial starts a connection. The caller's onClose runs when it fails, or breaks later.
func (p *process) dial(broker *process, onClose func()) *conn {
	c := &conn{caller: end{process: p, onClose: onClose}, broker: end{process: broker, onClose: func() {}}}
	p.conns.Add(c)
	broker.conns.Add(c)
	if broker.dead {
		c.broker.cut = true
		c.sever(p.FaultEvery / 4)
	}
	return c
}

func (c *conn) up(weight int, deliver func())   { c.caller.send(&c.broker, weight, deliver) }
func (c *conn) down(weight int, deliver func()) { c.broker.send(&c.caller, weight, deliver) }

func (from *end) send(to *end, weight int, deliver func()) {
	from.charge(weight)
	to.free = max(to.free, from.now+from.about(from.Delay))
	receive := func() {
		if !to.closed {
			deliver()
		}
	}
	from.at(to.free, func() {
		if to.cut {
			return
		}
		if turn := to.charge(weight); turn > to.now {
			to.at(turn, func() { to.handle(receive) })
		} else {
			to.handle(receive)
		}
	})
}

func (c *conn) close(e *end) {
	if !e.closed {
		e.closed = true
		e.conns.Delete(c)
		e.onClose()
	}
}

// hangUp closes one side at once. The other gets all that was sent, and then closes too.
func (c *conn) hangUp(from, to *end) {
	from.send(to, 0, func() { c.close(to) })
	c.close(from)
}

// sever cuts a connection, one direction perhaps later. Each side notices within patience.
func (c *conn) sever(patience time.Duration) {
	w := c.caller.world
	first, second := &c.caller, &c.broker
	if w.rand.IntN(2) == 0 {
		first, second = second, first
	}
	first.cut = true
	w.in(w.about(patience/2), func() { second.cut = true })
	c.broker.after(w.about(patience), func() { c.close(&c.broker) })
	c.caller.after(w.about(patience+w.Delay), func() { c.close(&c.caller) })
}
