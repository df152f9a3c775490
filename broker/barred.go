package broker

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// screen refuses a caller who is no member in good standing.
func (b *Broker) screen(p identity.Peer) *wire.Refusal {
	switch barred := b.roster.Check(p); {
	case p.ID == "":
		return b.refuse("stranger", true, "this network doesn't know your certificate; join again with an invite and a new --dir")
	case barred != nil:
		return b.refuse(wire.ReasonBarred, true, "%v", barred)
	case p.Expired(time.Now()):
		return b.refuse(wire.ReasonExpired, false, "this member's certificate has expired; it renews by itself once a name service answers")
	}
	return nil
}

// watch has c closed if its peer is barred, until the returned function is called.
func (b *Broker) watch(c *link.Conn, p identity.Peer) (done func()) {
	b.locked(func() { b.peers[c] = p })
	return func() { b.locked(func() { delete(b.peers, c) }) }
}

// enforce acts on any new verdicts.
func (b *Broker) enforce() {
	old := b.enforced
	if b.enforced = b.roster.Verdicts(); slices.Equal(old, b.enforced) {
		return
	}
	for c, p := range b.peers {
		if cause := b.enforced.Check(p); cause != nil {
			b.config.Log.Warn("a member is barred", "role", p.Role, "id", p.ID)
			_ = c.Close()
		}
	}
	for _, j := range b.homes {
		if b.enforced.Stands(j.start.Owner, false) {
			b.forget(j, cancelled)
		}
	}
	for _, j := range b.running {
		for i := 0; j.jury != nil && i < len(b.enforced); i++ {
			if v := b.enforced[i]; !v.Lifted && !old.Covers(v) {
				j.jury.Expel(verify.Host{ID: v.Member, Name: "the host " + v.Member})
			}
		}
	}
}
