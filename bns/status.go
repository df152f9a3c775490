package bns

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/wire"
)

// Status asks every listed broker for its state.
func (c *Client) Status(ctx context.Context) (wire.Status, error) {
	// Empty, not nil, so that JSON has arrays.
	all := wire.Status{Brokers: []wire.BrokerStatus{}, Hosts: []wire.HostStatus{}, Jobs: []wire.JobStatus{}}
	answer, err := c.Ask(ctx, &wire.Query{Lookup: &wire.Lookup{All: true}})
	if err != nil {
		return all, err
	}
	each := make([]wire.Status, len(answer.Brokers))
	var askers errgroup.Group
	askers.SetLimit(32)
	for i, address := range answer.Brokers {
		askers.Go(func() error {
			each[i] = c.statusOf(ctx, address)
			return ctx.Err()
		})
	}
	err = askers.Wait()
	for _, s := range each {
		all.Brokers, all.Hosts, all.Jobs = append(all.Brokers, s.Brokers...), append(all.Hosts, s.Hosts...), append(all.Jobs, s.Jobs...)
	}
	return all, err
}

func (c *Client) statusOf(ctx context.Context, address string) wire.Status {
	var welcome wire.Welcome
	conn, err := link.Dial(ctx, address, c.Member.DialTLS(identity.Broker))
	if err == nil {
		defer conn.Close()
		welcome, err = greet(ctx, conn, address, &wire.Hello{Status: true})
	}
	if err == nil && welcome.Status != nil {
		return *welcome.Status
	}
	silent := wire.BrokerStatus{Name: address, Error: "it sent no status"}
	if err != nil {
		silent.Error = err.Error()
	}
	return wire.Status{Brokers: []wire.BrokerStatus{silent}}
}
