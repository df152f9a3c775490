package bns

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// Client is an enrolled member's way into its network. It is safe for concurrent use.
type Client struct {
	Member *identity.Member
	book   book

	mu    sync.Mutex
	route link.Route
	last  string // the broker that was last joined
}

func newClient(member *identity.Member, stored identity.Stored, e Enrolment) *Client {
	return &Client{Member: member, route: e.Route, book: book{file: e.File, stored: stored}}
}

// ErrNoBroker says that the BNS answers, but lists no broker.
var ErrNoBroker = errors.New("the network has no broker yet; its operator starts one with `javelin broker`")

// IsFinal reports whether err needs a person, not another try.
func IsFinal(err error) bool {
	refusal, _ := errors.AsType[*wire.Refusal](err)
	return refusal != nil && refusal.Final || errors.Is(err, identity.ErrStranger) || errors.Is(err, link.ErrVersion)
}

// SetRoute changes the way out, for the calls that start afterwards.
func (c *Client) SetRoute(r link.Route) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.route = r
}

func (c *Client) currentRoute() link.Route {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.route
}

// NameServers lists the addresses in this member's invite, and those that it has learnt.
func (c *Client) NameServers() []string { return c.book.nameServers() }

// Ask puts a query to the first name server that answers.
func (c *Client) Ask(ctx context.Context, query *wire.Query) (wire.Answer, error) {
	return c.AskAt(ctx, query, c.NameServers()...)
}

// AskAt is Ask among the given name servers.
func (c *Client) AskAt(ctx context.Context, query *wire.Query, nameServers ...string) (wire.Answer, error) {
	reply, err := ask(ctx, c.currentRoute(), nameServers, c.Member.DialTLS(identity.BNS), query)
	if err == nil {
		renewed := false
		if query.Enrol == nil && reply.Certificate != nil {
			renewErr := c.Member.Renew(reply.Certificate)
			renewed = renewErr == nil
		}
		c.book.update(func(s *identity.Stored) {
			s.Barred = reply.Barred
			if renewed {
				s.Certificate = reply.Certificate
			}
		})
	}
	c.book.learn(reply.Brokers, nameServersIn(reply.Answer))
	return reply.Answer, err
}

// Refresh hears the name service's news, which renews a certificate that is due. A failure can wait.
func (c *Client) Refresh(ctx context.Context) { _, _ = c.Ask(ctx, &wire.Query{Lookup: &wire.Lookup{}}) }

// Rejoin says hello to the broker that was last joined, and to no other.
func (c *Client) Rejoin(ctx context.Context, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	conn, welcome, err := c.Greet(ctx, c.Broker(), hello)
	if err != nil {
		err = fmt.Errorf("the broker at %w", err)
	}
	return conn, welcome, err
}

// Greet says hello to one broker. It doesn't change which broker counts as last joined.
func (c *Client) Greet(ctx context.Context, address string, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	conn, err := c.currentRoute().Dial(ctx, address, c.Member.DialTLS(identity.Broker))
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	welcome, err := c.greet(ctx, conn, address, hello)
	if err != nil {
		return nil, welcome, err
	}
	return conn, welcome, nil
}

// Prefer makes address the broker that was last joined.
func (c *Client) Prefer(address string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.last = address
}

// AtSecondary reports whether the broker that was last joined is a secondary.
func (c *Client) AtSecondary() bool { return c.book.isSecondary(c.Broker()) }

// Broker is the address of the broker that was last joined.
func (c *Client) Broker() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.last
}

// greet closes conn unless the broker says welcome.
func (c *Client) greet(ctx context.Context, conn *link.Conn, address string, hello *wire.Hello) (wire.Welcome, error) {
	if c.book.bars(c.BrokerID(conn)) {
		_ = conn.Close()
		return wire.Welcome{}, fmt.Errorf("%s: the network's operator has revoked it", address)
	}
	welcome, err := link.Ask[wire.Welcome](ctx, conn, hello)
	c.book.learn(welcome.Others, nil)
	switch {
	case welcome.Refusal != nil && welcome.Refusal.Reason == wire.ReasonExpired:
		err = welcome.Refusal
		c.Refresh(ctx) // for the next try
	case welcome.Refusal != nil:
		err = welcome.Refusal
	case err == nil && welcome.Timeout < wire.MinTimeout:
		err = errors.New("its heartbeat timeout is too short")
	case err == nil:
		return welcome, nil
	}
	_ = conn.Close()
	return welcome, fmt.Errorf("%s: %w", address, err)
}
