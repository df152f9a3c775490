package bns

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"

	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/wire"
)

// Client is an enrolled member's way into its network. One goroutine uses it at a time.
type Client struct {
	Member    *identity.Member
	addresses []string // of the BNS
	last      string   // the broker that was last joined
}

// ErrNoBroker says that the BNS answers, but lists no broker.
var ErrNoBroker = errors.New("the network has no broker yet; its operator starts one with `javelin broker`")

// IsFinal reports whether err needs a person, not another try.
func IsFinal(err error) bool {
	refusal, _ := errors.AsType[*wire.Refusal](err)
	return refusal != nil && refusal.Final || errors.Is(err, identity.ErrStranger) || errors.Is(err, link.ErrVersion)
}

// ask puts a query to the first BNS that answers, and also returns its authority's certificate.
func ask(ctx context.Context, addresses []string, config *tls.Config, query *wire.Query) (answer wire.Answer, authority []byte, err error) {
	for _, address := range addresses {
		var c *link.Conn
		if c, err = link.Dial(ctx, address, config); err != nil {
			continue
		}
		authority = c.ConnectionState().PeerCertificates[1].Raw
		answer, err = link.Ask[wire.Answer](ctx, c, query)
		_ = c.Close()
		if answer.Refusal != nil {
			return answer, nil, answer.Refusal
		}
		if err == nil {
			return answer, authority, nil
		}
		err = fmt.Errorf("%s: %w", address, err)
	}
	if !IsFinal(err) {
		err = fmt.Errorf("%w; check that it is running and that its port is open", err)
	}
	return answer, nil, fmt.Errorf("the name service at %w", err)
}

// Ask puts a query to the BNS.
func (c *Client) Ask(ctx context.Context, query *wire.Query) (wire.Answer, error) {
	answer, _, err := ask(ctx, c.addresses, c.Member.DialTLS(identity.BNS), query)
	return answer, err
}

// Join says hello to the fastest of a few brokers that will have this member.
// The one it last joined comes first: that has its work, and needs no BNS.
func (c *Client) Join(ctx context.Context, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	if c.last != "" {
		if conn, welcome, err := c.Rejoin(ctx, hello); err == nil {
			return conn, welcome, nil
		}
	}
	answer, err := c.Ask(ctx, &wire.Query{Lookup: &wire.Lookup{}})
	if err == nil && len(answer.Brokers) == 0 {
		err = ErrNoBroker
	}
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	return c.race(ctx, answer.Brokers, hello)
}

// Rejoin says hello to the broker that was last joined, and to no other.
func (c *Client) Rejoin(ctx context.Context, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	return c.race(ctx, []string{c.last}, hello)
}

// Greet says hello to one broker, and changes nothing in c.
func (c *Client) Greet(ctx context.Context, address string, hello *wire.Hello) (*link.Conn, wire.Welcome, error) {
	conn, err := link.Dial(ctx, address, c.Member.DialTLS(identity.Broker))
	if err != nil {
		return nil, wire.Welcome{}, err
	}
	welcome, err := greet(ctx, conn, address, hello)
	if err != nil {
		return nil, welcome, err
	}
	return conn, welcome, nil
}

// Prefer makes address the broker that was last joined.
func (c *Client) Prefer(address string) { c.last = address }

// Broker is the address of the broker that was last joined.
func (c *Client) Broker() string { return c.last }

// race dials all the brokers at once, and says hello in the order they answer.
func (c *Client) race(ctx context.Context, brokers []string, hello *wire.Hello) (_ *link.Conn, welcome wire.Welcome, err error) {
	type dialed struct {
		address string
		conn    *link.Conn
		err     error
	}
	dialing, stop := context.WithCancel(ctx)
	results := make(chan dialed, len(brokers))
	var dialers sync.WaitGroup
	for _, address := range brokers {
		dialers.Go(func() {
			conn, err := link.Dial(dialing, address, c.Member.DialTLS(identity.Broker))
			results <- dialed{address, conn, err}
		})
	}
	defer func() {
		stop()
		dialers.Wait()
		for len(results) > 0 {
			if loser := <-results; loser.conn != nil {
				_ = loser.conn.Close()
			}
		}
	}()
	for range brokers {
		d := <-results
		if d.err == nil {
			if welcome, d.err = greet(ctx, d.conn, d.address, hello); d.err == nil {
				c.last = d.address
				return d.conn, welcome, nil
			}
		}
		// One broker's last word is no reason to give up on the others.
		if err == nil || IsFinal(err) {
			err = fmt.Errorf("the broker at %w", d.err)
		}
	}
	return nil, welcome, err
}

// greet closes conn unless the broker says welcome.
func greet(ctx context.Context, conn *link.Conn, address string, hello *wire.Hello) (wire.Welcome, error) {
	welcome, err := link.Ask[wire.Welcome](ctx, conn, hello)
	switch {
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
