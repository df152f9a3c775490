package route

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
)

// Now and then a packet takes both routes. A link that loses a whole series of such races is slower than the broker.
//
// Small packets show a route's delay, and large ones its rate. A link may win with the one and lose with the other,
// so each class has races of its own.
const (
	series = 3
	// The pause after each series is twice the one before.
	firstPause   = 2 * time.Second
	longestPause = time.Minute
	// No packet races with more than fairLoad ahead of it on the link that the broker's route doesn't carry too.
	fairLoad = 64 << 10
	// leastLarge is the size of the smallest large packet.
	leastLarge = 32 << 10
)

// class is that of a packet's size.
type class int

const (
	small class = iota
	large
	classes
)

func classOf(p *mail.Packet) class {
	if p.Size() >= leastLarge {
		return large
	}
	return small
}

// gap is the least time between two races of a series. Large packets race one behind another, as a burst begins.
func (c class) gap() time.Duration {
	if c == large {
		return 0
	}
	return 100 * time.Millisecond
}

// margin is by how much a link must be behind to lose. One hitch would lose it a whole series of large packets.
func (c class) margin() time.Duration {
	if c == large {
		return 25 * time.Millisecond
	}
	return 5 * time.Millisecond
}

// races is the sender's side, for one class.
type races struct {
	count uint32
	dueAt time.Duration
	pause time.Duration
}

// next returns the number of the race that a packet is to run, or zero.
func (s *races) next(now time.Duration, c class, load int) uint32 {
	if now < s.dueAt || load > fairLoad {
		return 0
	}
	s.count++
	s.dueAt = now + c.gap()
	if s.count%series == 0 {
		s.pause = min(max(2*s.pause, firstPause), longestPause)
		s.dueAt = now + s.pause
	}
	return s.count
}

// judge is the receiver's side, for one class.
type judge struct {
	latestDirect, latestByBroker uint32
	// ahead has the undecided races whose packets have come only by the broker, oldest first.
	ahead  []arrival
	losses int // in a row
}

type arrival struct {
	race uint32
	at   time.Duration
}

// countLosses decides the races in which the link is too far behind.
func (j *judge) countLosses(now time.Duration, c class) {
	for len(j.ahead) > 0 && now-j.ahead[0].at > c.margin() {
		j.ahead = j.ahead[1:]
		j.losses++
	}
}

func (j *judge) cameByBroker(now time.Duration, c class, race uint32) {
	j.countLosses(now, c)
	if race > j.latestDirect && len(j.ahead) < series {
		j.ahead = append(j.ahead, arrival{race, now})
	}
	j.latestByBroker = race
}

func (j *judge) cameDirectly(now time.Duration, c class, race uint32) {
	j.countLosses(now, c)
	j.latestDirect = race
	undecided := len(j.ahead)
	j.ahead = slices.DeleteFunc(j.ahead, func(a arrival) bool { return a.race <= race })
	if race > j.latestByBroker || len(j.ahead) < undecided {
		j.losses = 0
	}
}

// CameByBroker takes note of a packet from another host.
func (r *Router) CameByBroker(now time.Duration, p *mail.Packet) {
	if n := r.byOffice[p.From]; n != nil && p.Race != 0 {
		c := classOf(p)
		n.judges[c].cameByBroker(now, c, p.Race)
		r.dropIfSlow(now, n, c)
	}
}

func (r *Router) dropIfSlow(now time.Duration, n *neighbour, c class) {
	if n.judges[c].losses < series {
		return
	}
	n.judges = [classes]judge{}
	n.isSlow = true
	for _, l := range slices.Clone(r.links.Values()) {
		if l.neighbour == n {
			r.fail(now, l)
		}
	}
}
