package broker

import (
	"context"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/backoff"
	"github.com/javelin/javelin/internal/wire"
)

// stayListed registers with the BNS and renews, through any outage of it.
func (b *Broker) stayListed(ctx context.Context) error {
	defer b.unlist(ctx)
	var retry backoff.Backoff
	for failing, ever := false, false; ; {
		var room int
		b.locked(func() { room = b.config.MaxHosts - len(b.hosts) })
		answer, err := b.names.Ask(ctx, &wire.Query{Register: &wire.Register{Address: b.config.Advertise, Room: room}})
		wait := max(answer.RenewIn, time.Second)
		switch {
		case ctx.Err() != nil:
			return nil
		case bns.IsFinal(err) && !ever:
			return err
		case err != nil || len(answer.Brokers) == 0:
			if !failing {
				b.config.Log.Warn("can't register; jobs go on, but new members can't find this broker", "cause", err)
			}
			failing, wait = true, retry.Next()
		case failing || !ever:
			b.locked(func() { b.address = answer.Brokers[0] })
			b.config.Log.Info("broker registered", "address", answer.Brokers[0])
			if !ever {
				close(b.listed)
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
func (b *Broker) unlist(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_, _ = b.names.Ask(ctx, &wire.Query{Register: &wire.Register{Address: b.config.Advertise, Leaving: true}})
}
