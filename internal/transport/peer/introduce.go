package peer

import (
	"errors"
	"net/netip"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxCards bounds the members of one introduction.
	maxCards = 4096
	// maxLinks bounds a host's links for each purpose, and maxMemberLinks those with one member for one job and
	// purpose. Both count the two directions together.
	maxLinks       = 1024
	maxMemberLinks = 8
)

// The reasons for which Dial fails at once.
var (
	ErrOff           = errors.New("this host takes no direct links")
	ErrNotIntroduced = errors.New("the broker hasn't introduced that host for this job")
	errTooManyLinks  = errors.New("this host has its limit of direct links")
)

// circleKey names the members that have been introduced together.
type circleKey struct {
	job     wire.JobID
	purpose Purpose
}

// member is a host that has been introduced for one job and purpose. The Net's lock guards it.
type member struct {
	addresses []netip.AddrPort
	// reached is the address at which it last answered, and is tried first.
	reached netip.AddrPort
	links   map[*link]bool
}

// hangUp closes the member's links. The caller holds the Net's lock.
func (m *member) hangUp() {
	for l := range m.links {
		l.closeLocked()
	}
}

// Introduce replaces the members with which the host links for a job and a purpose, and closes the links of those that
// are no longer among them. With no cards it forgets the job. It never waits for the network or for a handler.
func (n *Net) Introduce(job wire.JobID, purpose Purpose, cards []mail.Card) {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := circleKey{job, purpose}
	earlier := n.circles[key]
	circle := map[string]*member{}
	for _, card := range cards[:min(len(cards), maxCards)] {
		if card.ID == n.self.ID {
			continue
		}
		m := earlier[card.ID]
		if m == nil {
			m = &member{links: map[*link]bool{}}
		}
		m.addresses = parseAddresses(card.Addresses)
		circle[card.ID] = m
	}
	for id, m := range earlier {
		if circle[id] == nil {
			m.hangUp()
		}
	}
	if len(circle) == 0 {
		delete(n.circles, key)
		return
	}
	n.circles[key] = circle
	close(n.introduced)
	n.introduced = make(chan struct{})
}

// admit returns a member with which the host may have one more link by way of a port. The caller holds the lock.
func (n *Net) admit(by *port, key circleKey, id string) (*member, error) {
	m := n.circles[key][id]
	switch {
	case by == nil || by != n.port:
		return nil, ErrOff
	case m == nil:
		return nil, ErrNotIntroduced
	case len(m.links) >= maxMemberLinks || n.openLinks[key.purpose] >= maxLinks:
		return nil, errTooManyLinks
	}
	return m, nil
}

// enter records a link, so that it ends with its introduction. From here on its bytes are counted and capped.
func (n *Net) enter(by *port, key circleKey, id string, l *link) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	m, err := n.admit(by, key, id)
	if err != nil {
		return err
	}
	m.links[l] = true
	n.openLinks[key.purpose]++
	l.member = m
	l.purpose = key.purpose
	l.socket.meter = &n.meters[key.purpose]
	return nil
}
