package route

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
)

// Now and then a packet takes both routes. A link that loses a whole series of such races is slower than the broker.
const (
	series = 3
	// The races of a series are raceGap apart. The pause after each series is twice the one before.
	raceGap      = 100 * time.Millisecond
	firstPause   = 2 * time.Second
	longestPause = time.Minute
	// A link loses only by more than margin, and doesn't race with more than fairLoad ahead of the packet.
	margin   = 5 * time.Millisecond
	fairLoad = 64 << 10
)

// races is the sender's side.
type races struct {
	count uint32
	dueAt time.Duration
	pause time.Duration
}

// next returns the number of the race that a packet is to run, or zero.
func (s *races) next(now time.Duration, load int) uint32 {
	if now < s.dueAt || load > fairLoad {
		return 0
	}
	s.count++
	s.dueAt = now + raceGap
	if s.count%series == 0 {
		s.pause = min(max(2*s.pause, firstPause), longestPause)
		s.dueAt = now + s.pause
	}
	return s.count
}

// judge is the receiver's side.
type judge struct {
	latestDirect uint32
	// ahead is a race whose packet has come only by the broker so far, at aheadAt. It is zero if there is none.
	ahead   uint32
	aheadAt time.Duration
	losses  int // in a row
}

func (j *judge) cameByBroker(now time.Duration, race uint32) {
	if race <= j.latestDirect {
		return
	}
	if j.ahead != 0 && now-j.aheadAt > margin {
		j.losses++
	}
	j.ahead = race
	j.aheadAt = now
}

func (j *judge) cameDirectly(now time.Duration, race uint32) {
	j.latestDirect = race
	switch {
	case race < j.ahead: // it is already counted
		return
	case race == j.ahead && now-j.aheadAt > margin:
		j.losses++
	default:
		j.losses = 0
	}
	j.ahead = 0
}

// CameByBroker takes note of a packet from another host.
func (r *Router) CameByBroker(now time.Duration, p *mail.Packet) {
	if n := r.byOffice[p.From]; n != nil && p.Race != 0 {
		n.judge.cameByBroker(now, p.Race)
		r.dropIfSlow(now, n)
	}
}

func (r *Router) dropIfSlow(now time.Duration, n *neighbour) {
	if n.judge.losses < series {
		return
	}
	n.judge = judge{}
	n.isSlow = true
	for _, l := range slices.Clone(r.links.Values()) {
		if l.neighbour == n {
			r.fail(now, l)
		}
	}
}
