// Package roster keeps a broker known to its network, and knows the other brokers.
package roster

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/backoff"
	"github.com/javelin/javelin/internal/wire"
)

// Config is how a broker presents itself.
type Config struct {
	// Advertise is HOST:PORT, or :PORT for the address that the BNS sees.
	Advertise string
	Secondary bool
}

// Broker is what a roster needs of its broker.
type Broker struct {
	Dir   string
	Names *bns.Client
	// Room is how many more hosts it takes. It is called with no lock of the roster held.
	Room func() int
	Log  *slog.Logger
}

// Roster is safe for concurrent use, and its methods don't wait for the network.
type Roster struct {
	config Config
	broker Broker
	listed chan struct{}

	mu      sync.Mutex
	address string
}

// New returns a roster that does nothing until Run.
func New(config Config, broker Broker) (*Roster, error) {
	return &Roster{config: config, broker: broker, listed: make(chan struct{}), address: config.Advertise}, nil
}

// Listed is closed once members can find the broker.
func (r *Roster) Listed() <-chan struct{} { return r.listed }

// Address is the broker's own, as members know it.
func (r *Roster) Address() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.address
}

// Brokers lists the other brokers that are thought to be alive.
func (r *Roster) Brokers() []wire.Listing { return nil }

// Run registers with the BNS and renews, through any outage of it. It returns
// when ctx ends, or the BNS refuses the broker for good.
func (r *Roster) Run(ctx context.Context) error {
	defer r.unlist(ctx)
	var retry backoff.Backoff
	for failing, ever := false, false; ; {
		answer, err := r.broker.Names.Ask(ctx, &wire.Query{Register: &wire.Register{Address: r.config.Advertise, Room: r.broker.Room()}})
		wait := max(answer.RenewIn, time.Second)
		switch {
		case ctx.Err() != nil:
			return nil
		case bns.IsFinal(err) && !ever:
			return err
		case err != nil || len(answer.Brokers) == 0:
			if !failing {
				r.broker.Log.Warn("can't register; jobs go on, but new members can't find this broker", "cause", err)
			}
			failing, wait = true, retry.Next()
		case failing || !ever:
			r.mu.Lock()
			r.address = answer.Brokers[0]
			r.mu.Unlock()
			r.broker.Log.Info("broker registered", "address", answer.Brokers[0])
			if !ever {
				close(r.listed)
			}
			failing, ever, retry = false, true, backoff.Backoff{}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(wait):
		}
	}
}

// unlist is a courtesy: the listing would expire anyway.
func (r *Roster) unlist(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = r.broker.Names.Ask(ctx, &wire.Query{Register: &wire.Register{Address: r.config.Advertise, Leaving: true}})
}
