package route

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
)

const (
	// patience is how long a link may go without acknowledging anything, while some packet waits for that.
	patience = time.Second
	// What has come is acknowledged with the next packet, or else after ackAfter or ackBytes.
	ackAfter = 50 * time.Millisecond
	ackBytes = 4 << 20
)

// link is a connection to a neighbour.
type link struct {
	number    Link
	neighbour *neighbour
	madeAt    time.Duration
	// isOnTrial says that an earlier link has failed, so that each packet goes by the broker too until one is acknowledged.
	isOnTrial bool

	// kept are the packets that have left, after the first so many that are acknowledged.
	kept         []mail.Packet
	keptBytes    int
	acknowledged uint32
	awaitedSince time.Duration
	races        [classes]races
	racingBytes  int // of the kept packets that race

	// got counts the packets that have come. owed is the bytes of those that aren't acknowledged, from owedSince on.
	got       uint32
	owed      int
	owedSince time.Duration
}

func (r *Router) sendDirect(now time.Duration, l *link, p mail.Packet) {
	if len(l.kept) == 0 {
		l.awaitedSince = now
	}
	c := classOf(&p)
	p.Race = l.races[c].next(now, c, l.keptBytes-l.racingBytes)
	if p.Race != 0 {
		l.racingBytes += p.Size()
	}
	l.kept = append(l.kept, p)
	l.keptBytes += p.Size()
	r.kept += p.Size()
	r.write(l, p)
	if p.Race != 0 || l.isOnTrial {
		r.effects.ByBroker = append(r.effects.ByBroker, p)
	}
}

func (r *Router) write(l *link, p mail.Packet) {
	l.owed = 0
	r.effects.Frames = append(r.effects.Frames, Sending{Link: l.number, Frame: mail.Frame{Got: l.got, Packet: p}})
}

// Receive takes in a frame, and reports whether it has a packet that the link's host may send.
func (r *Router) Receive(now time.Duration, number Link, f *mail.Frame) bool {
	l := r.links.Get(number)
	if l == nil {
		return false
	}
	r.acknowledge(now, l, f.Got-l.acknowledged)
	if f.Packet.To == 0 {
		return false
	}
	if l.owed == 0 {
		l.owedSince = now
	}
	l.got++
	l.owed += f.Packet.Size()
	n := l.neighbour
	if f.Packet.Race != 0 {
		c := classOf(&f.Packet)
		n.judges[c].cameDirectly(now, c, f.Packet.Race)
		r.dropIfSlow(now, n, c)
	}
	return r.byOffice[f.Packet.From] == n
}

func (r *Router) acknowledge(now time.Duration, l *link, more uint32) {
	if more == 0 || more > uint32(len(l.kept)) {
		return
	}
	for _, p := range l.kept[:more] {
		if p.Race != 0 {
			l.racingBytes -= p.Size()
		}
		l.keptBytes -= p.Size()
		r.kept -= p.Size()
	}
	clear(l.kept[:more])
	l.kept = l.kept[more:]
	l.acknowledged += more
	l.awaitedSince = now
	l.isOnTrial = false
}

// tend sends an acknowledgement if one is due, and sets the link's alarms.
func (r *Router) tend(now time.Duration, l *link) {
	switch {
	case l.owed == 0:
	case l.owed >= ackBytes || now >= l.owedSince+ackAfter:
		r.write(l, mail.Packet{})
	default:
		r.wakeAt(l.owedSince + ackAfter)
	}
	if len(l.kept) > 0 {
		r.wakeAt(l.awaitedSince + patience)
	}
}
