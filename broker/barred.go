package broker

import (
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// screen refuses a caller who is no member in good standing.
func (b *Broker) screen(p identity.Peer) *wire.Refusal {
	switch barred := b.roster.Check(p); {
	case p.ID == "":
		return refuse("stranger", true, "this network doesn't know your certificate; join again with an invite and a new --dir")
	case barred != nil:
		return refuse(wire.ReasonBarred, true, "%v", barred)
	case p.Expired(time.Now()):
		return refuse(wire.ReasonExpired, false,
			"this member's certificate has expired; it renews by itself once a name service answers")
	}
	return nil
}

// peers has all the broker's connections, so that a member who is barred can be cut off.
type peers struct {
	mu       sync.Mutex
	members  map[*link.Conn]identity.Peer
	enforced membership.Verdicts
}

// watch has a connection closed if its member is barred, until done is called.
func (p *peers) watch(conn *link.Conn, member identity.Peer) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.members == nil {
		p.members = map[*link.Conn]identity.Peer{}
	}
	p.members[conn] = member
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.members, conn)
	}
}

// update reports whether the verdicts have changed and, if so, returns the connections that they bar.
func (p *peers) update(verdicts membership.Verdicts) (barred map[*link.Conn]identity.Peer, changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if slices.Equal(p.enforced, verdicts) {
		return nil, false
	}
	p.enforced = verdicts
	barred = map[*link.Conn]identity.Peer{}
	for conn, member := range p.members {
		if verdicts.Check(member) != nil {
			barred[conn] = member
		}
	}
	return barred, true
}

func (b *Broker) enforceVerdicts() {
	verdicts := b.roster.Verdicts()
	barred, changed := b.peers.update(verdicts)
	if !changed {
		return
	}
	for conn, member := range barred {
		b.config.Log.Warn("a member is barred", "role", member.Role, "id", member.ID)
		_ = conn.Close() // its handler sees to the rest
	}
	b.decide(func(core *dispatch.Dispatcher) { core.Enforce(verdicts) })
}
