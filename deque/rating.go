package deque

import (
	"cmp"
	"time"
)

const (
	// usualStay is how long a child of which nothing is known is taken to stay.
	usualStay = 2 * time.Hour
	// usualAbsence is what each departure is taken to cost.
	usualAbsence = time.Hour
	// clearlyBetter is the factor by which a thief must outrate the one whose turn it is. Ratings are rough.
	clearlyBetter = 1.25
	// thievesCompared bounds the search for a better thief in a job whose grants may be many.
	thievesCompared = 8
)

// Rating says how well a child suits long work. A zero field stands for what is usual.
type Rating struct {
	// Speed is that of each of its slots, in percent of a usual core.
	Speed int
	// Stay is how long it tends to work without a break.
	Stay time.Duration
}

// Rate takes in a child's rating.
func (l *Level) Rate(name string, rating Rating) {
	if c := l.children[name]; c != nil {
		c.rating = rating
	}
}

func (r Rating) speed() float64 { return SpeedOf(r.Speed) }

// presence is the part of its time that a child is expected to work.
func (r Rating) presence() float64 {
	stay := cmp.Or(r.Stay, usualStay)
	return float64(stay) / float64(stay+usualAbsence)
}

// worth is the work that a child is expected to do in a unit of time.
func (r Rating) worth() float64 { return r.speed() * r.presence() }

// nextThief returns the one whose turn it is or, when there isn't work for all, a clearly better one.
// So a job's last pieces go to hosts that are fast and tend to stay.
func (l *Level) nextThief() *child {
	if l.parked.demand > l.spare()+l.awaitedSteals {
		most := thievesCompared
		if l.stakes.everRelayed {
			most = len(l.children)
		}
		best := l.parked.best(most, func(*child) bool { return true })
		if best.rating.worth() > clearlyBetter*l.parked.first.rating.worth() {
			l.parked.moveToFront(best)
		}
	}
	return l.parked.takeTurn()
}

// best returns the best rated of the first thieves that suits, or nil.
func (t *thieves) best(most int, suits func(*child) bool) (best *child) {
	t.find(func(c *child) bool {
		if suits(c) && (best == nil || c.rating != best.rating && c.rating.worth() > best.rating.worth()) {
			best = c
		}
		most--
		return most == 0
	})
	return best
}
