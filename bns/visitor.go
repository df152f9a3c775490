package bns

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// Via returns the same member with another way out. It stores nothing.
func (c *Client) Via(route link.Route) *Client {
	known := identity.Stored{Addresses: c.NameServers()}
	// The broker in this process knows the other brokers while no name service answers.
	if route.Self != "" {
		known.Brokers = []identity.KnownBroker{{Address: route.Self}}
	}
	return newClient(c.Member, known, Enrolment{Route: route})
}

// Visit returns a browser's host, and what the browser is to keep. It enrols a new
// one, by c's right as a broker, unless kept is a host of this network.
func (c *Client) Visit(ctx context.Context, kept identity.Visitor, name string) (*Client, identity.Visitor, error) {
	member, err := c.Member.Fellow(kept.Seed, kept.Certificate)
	if err != nil || member.Role != identity.Host {
		key := identity.NewKey()
		answer, err := c.Ask(ctx, &wire.Query{Enrol: &wire.Enrol{Role: identity.Host, Key: identity.PublicKey(key), Name: name}})
		if err != nil {
			return nil, kept, err
		}
		kept = identity.Visitor{Version: identity.VisitorVersion, Seed: key.Seed(), Certificate: answer.Certificate}
		member, err = c.Member.Fellow(kept.Seed, kept.Certificate)
		if err != nil {
			return nil, kept, err
		}
	}
	visitor := newClient(member, identity.Stored{Addresses: c.NameServers(), Certificate: kept.Certificate}, Enrolment{Route: c.route})
	if member.Due(time.Now()) {
		visitor.Refresh(ctx)
		kept.Certificate = visitor.book.stored.Certificate
	}
	return visitor, kept, nil
}
