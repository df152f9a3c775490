package neighbour

import (
	"crypto/sha256"
	"encoding/binary"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// A neighbour has leastPatience, and patienceFactor times what the broker takes, before the broker is asked too.
	// It may have to fetch the chunk itself first.
	leastPatience  = 250 * time.Millisecond
	patienceFactor = 4
	mostPatience   = time.Minute
	// A neighbour that fails is left out for firstRest, and twice as long at each further failure.
	firstRest   = 2 * time.Second
	mostStrikes = 8
	// After so many neighbours have failed in a row, the fault may be this host's own link, and all are left out.
	failuresInARow = 4
	circleRest     = 10 * time.Second
)

// circle decides whom to ask for each of one job's chunks. It is passive.
type circle struct {
	self    string
	members map[string]*standing
	// failures counts the neighbours that have failed since one last delivered.
	failures  int
	restUntil time.Time
}

// standing is what a host thinks of one neighbour.
type standing struct {
	state state
	// until is when the state lapses, if it is untried or resting.
	until   time.Time
	strikes int
}

type state int

const (
	untried state = iota // its first link is being made; it is asked meanwhile, for a moment
	sound                // it is asked
	resting              // it has failed
	retried              // its rest is over, and a link is being made
)

// setMembers returns those that are new, to each of which the caller must try to link.
func (c *circle) setMembers(ids []string, now time.Time) (added []string) {
	earlier := c.members
	c.members = map[string]*standing{}
	for _, id := range ids {
		switch {
		case id == c.self || c.members[id] != nil:
		case earlier[id] != nil:
			c.members[id] = earlier[id]
		default:
			c.members[id] = &standing{state: untried, until: now.Add(leastPatience)}
			added = append(added, id)
		}
	}
	return added
}

// keeperOf returns the neighbour to ask for a chunk, or nothing if this host is to ask the broker.
func (c *circle) keeperOf(hash wire.Hash, now time.Time) (keeper string) {
	if now.Before(c.restUntil) {
		return ""
	}
	highest := score(c.self, hash)
	for id, s := range c.members {
		isAsked := s.state == sound || s.state == untried && now.Before(s.until)
		if own := score(id, hash); isAsked && own > highest {
			keeper = id
			highest = own
		}
	}
	return keeper
}

// score is part of the protocol: hosts that differed in it would each fetch the chunk.
func score(id string, hash wire.Hash) uint64 {
	sum := sha256.Sum256(append(hash[:], id...))
	return binary.BigEndian.Uint64(sum[:])
}

// takeRested returns the neighbours whose rest is over, to each of which the caller must try to link.
func (c *circle) takeRested(now time.Time) (rested []string) {
	for id, s := range c.members {
		if s.state == resting && !now.Before(s.until) {
			s.state = retried
			rested = append(rested, id)
		}
	}
	return rested
}

// tried takes in the outcome of a try to link.
func (c *circle) tried(id string, isLinked bool, now time.Time) {
	switch s := c.members[id]; {
	case s == nil || s.state != untried && s.state != retried:
	case isLinked:
		s.state = sound
	default:
		s.rest(now)
	}
}

// delivered notes that a neighbour has sent a chunk in time. That lifts only one strike, so that a neighbour
// which mostly fails still rests for longer and longer.
func (c *circle) delivered(id string) {
	c.failures = 0
	if s := c.members[id]; s != nil && s.state == sound {
		s.strikes = max(s.strikes-1, 0)
	}
}

// failed notes that the broker has sent a chunk which a neighbour didn't. Requests that fail together count once.
func (c *circle) failed(id string, now time.Time) {
	s := c.members[id]
	if s == nil || s.state == resting || s.state == retried {
		return
	}
	s.rest(now)
	c.failures++
	if c.failures == failuresInARow {
		c.failures = 0
		c.restUntil = now.Add(circleRest)
	}
}

func (s *standing) rest(now time.Time) {
	s.state = resting
	s.strikes = min(s.strikes+1, mostStrikes)
	s.until = now.Add(firstRest << (s.strikes - 1))
}

// brokerPace is about the longest that the broker has lately taken over a chunk.
type brokerPace time.Duration

func (p *brokerPace) note(took time.Duration) { *p = max(brokerPace(took), *p-*p/8) }

// patience is how long a neighbour may take before the broker is asked too.
func (p *brokerPace) patience() time.Duration {
	return min(leastPatience+patienceFactor*time.Duration(*p), mostPatience)
}
