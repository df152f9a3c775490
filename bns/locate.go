package bns

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// ErrOtherBroker says that a broker's last address now belongs to another.
var ErrOtherBroker = errors.New("another broker answers there now")

// BrokerID is the identity of the broker at the far end of conn.
func (c *Client) BrokerID(conn *link.Conn) string {
	return c.Member.Identify(conn.ConnectionState()).ID
}

// RejoinByID is Rejoin for a primary that may have come back at another address.
func (c *Client) RejoinByID(ctx context.Context, id string, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	conn, welcome, err := c.rejoinIf(ctx, id, hello)
	if err == nil {
		return conn, welcome, nil
	}
	address := c.locate(ctx, id)
	if address == "" {
		return nil, welcome, err
	}
	c.Prefer(address)
	return c.rejoinIf(ctx, id, hello)
}

// rejoinIf fails unless the broker at the last address has this identity.
func (c *Client) rejoinIf(ctx context.Context, id string, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	conn, welcome, err := c.Rejoin(ctx, hello)
	if err == nil && c.BrokerID(conn) != id {
		_ = conn.Close()
		return nil, wire.Welcome{}, fmt.Errorf("it was at %s, but %w", c.Broker(), ErrOtherBroker)
	}
	return conn, welcome, err
}

// locate returns the address, other than the last, at which a primary with this identity answers, or nothing.
// Listings have no identities, so it goes by the certificates.
func (c *Client) locate(ctx context.Context, id string) string {
	answer, _ := c.Ask(ctx, &wire.Query{Lookup: &wire.Lookup{All: true}}) // the caller tries again later
	others := slices.DeleteFunc(answer.Brokers, func(b wire.Listing) bool { return b.Secondary || b.Address == c.Broker() })
	address, _ := firstOf(ctx, addresses(others), func(ctx context.Context, address string) (string, error) {
		conn, err := c.currentRoute().Dial(ctx, address, c.Member.DialTLS(identity.Broker))
		if err != nil {
			return "", err
		}
		defer conn.Close()
		if c.BrokerID(conn) != id {
			return "", ErrOtherBroker
		}
		return address, nil
	})
	return address
}
