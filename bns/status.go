package bns

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/credit"
)

// Status asks every listed broker for its state. With no name server, it has
// the list from the brokers that this member remembers.
func (c *Client) Status(ctx context.Context) (wire.Status, error) {
	return c.StatusWith(ctx, wire.Hello{})
}

// StatusWith is Status with the Credits, Recent jobs and History that more asks for.
func (c *Client) StatusWith(ctx context.Context, more wire.Hello) (wire.Status, error) {
	// The lists are empty and not nil, so that JSON has arrays.
	all := wire.Status{Brokers: []wire.BrokerStatus{}, Hosts: []wire.HostStatus{}, Jobs: []wire.JobStatus{}}
	brokers, err := c.Brokers(ctx)
	if err != nil {
		return all, err
	}
	each := c.StatusOfEach(ctx, brokers, func(string) wire.Hello { return more })
	var past []wire.JobStatus
	for _, s := range each {
		all.Brokers = append(all.Brokers, s.Brokers...)
		all.Network = cmp.Or(all.Network, s.Network)
		all.Hosts = append(all.Hosts, s.Hosts...)
		all.Paused = append(all.Paused, s.Paused...)
		all.Jobs = append(all.Jobs, s.Jobs...)
		all.Credits = append(all.Credits, s.Credits...)
		all.Recent = append(all.Recent, s.Recent...)
		if s.History != nil {
			past = append(past, s.History.Jobs...)
		}
	}
	all.Credits = credit.Ranked(all.Credits)
	if more.History != nil {
		all.History = &wire.History{Jobs: past}
	}
	return all, ctx.Err()
}

// Brokers returns the addresses of all brokers, by a name server's word or else by a broker's.
func (c *Client) Brokers(ctx context.Context) ([]string, error) {
	asking := ctx
	if deadline, isLimited := ctx.Deadline(); isLimited {
		// A frozen name server must leave time to ask a broker.
		var cancel context.CancelFunc
		asking, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	answer, err := c.Ask(asking, &wire.Query{Lookup: &wire.Lookup{All: true}})
	if err == nil {
		return addresses(answer.Brokers), nil
	}
	if heard := c.hearsay(ctx); len(heard) > 0 {
		return addresses(heard), nil
	}
	return nil, err
}

// StatusOfEach returns a status for each broker, with an Error for one that doesn't answer. more says what else to ask it for.
func (c *Client) StatusOfEach(ctx context.Context, brokers []string, more func(address string) wire.Hello) []wire.Status {
	each := make([]wire.Status, len(brokers))
	var askers errgroup.Group
	askers.SetLimit(32)
	for i, address := range brokers {
		hello := more(address)
		askers.Go(func() error {
			each[i] = c.statusOf(ctx, address, hello)
			return nil
		})
	}
	_ = askers.Wait() // none fails
	return each
}

// hearsay lists the first remembered broker that answers, and those that it knows.
func (c *Client) hearsay(ctx context.Context) []wire.Listing {
	found, _ := firstOf(ctx, addresses(c.book.brokers()), func(ctx context.Context, address string) ([]wire.Listing, error) {
		conn, welcome, err := c.Greet(ctx, address, &wire.Hello{Status: true})
		if err != nil {
			return nil, err
		}
		_ = conn.Close()
		return append(welcome.Others, wire.Listing{Address: address}), nil
	})
	slices.SortFunc(found, func(a, b wire.Listing) int { return strings.Compare(a.Address, b.Address) })
	return found
}

func (c *Client) statusOf(ctx context.Context, address string, hello wire.Hello) wire.Status {
	hello.Status = true
	conn, welcome, err := c.Greet(ctx, address, &hello)
	if err != nil {
		return silentBroker(address, err.Error())
	}
	_ = conn.Close()
	if welcome.Status == nil || len(welcome.Status.Brokers) == 0 {
		return silentBroker(address, "it sent no status")
	}
	for i := range welcome.Status.Brokers {
		welcome.Status.Brokers[i].ID = c.BrokerID(conn)
	}
	return *welcome.Status
}

func silentBroker(address, why string) wire.Status {
	return wire.Status{Brokers: []wire.BrokerStatus{{Name: address, LendsTo: []string{}, Error: why}}}
}
