package broker

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

// uplink is a connection on which this broker lends its hosts to a primary.
type uplink struct {
	address string
	session *link.Session
	out     *link.Outbox[wire.FromHost]
	chunks  *fetch.Chunks
	fetches sync.WaitGroup
	census  map[wire.Class]int // as last sent
}

func (b *Broker) primaries() (addresses []string) {
	for _, l := range b.roster.Brokers() {
		if !l.Secondary {
			addresses = append(addresses, l.Address)
		}
	}
	return addresses
}

// lendToAll keeps a primary linked to each other primary.
func (b *Broker) lendToAll(ctx context.Context) {
	var links sync.WaitGroup
	defer links.Wait()
	var linked sync.Map // of the addresses that have a goroutine
	for pause(ctx, tickEvery) {
		for _, address := range b.primaries() {
			if _, there := linked.LoadOrStore(address, true); !there {
				links.Go(func() {
					defer linked.Delete(address)
					b.lendWhile(ctx, address, func() bool { return b.relaysFor(address) || slices.Contains(b.primaries(), address) })
				})
			}
		}
	}
}

// lendToOne keeps a secondary attached. With work in hand it waits a while for
// its primary to restart, before it turns to another.
func (b *Broker) lendToOne(ctx context.Context) {
	for pause(ctx, tickEvery) {
		if all := b.primaries(); len(all) > 0 {
			address := all[rand.IntN(len(all))]
			b.lendWhile(ctx, address, func() bool { return b.relaysFor(address) })
		}
	}
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// lendWhile links to a primary again and again, while that is worth it and no gap is longer than StickFor.
func (b *Broker) lendWhile(ctx context.Context, address string, worthIt func() bool) {
	var retry backoff.Backoff
	for first := true; ; first = false {
		conn, welcome := b.reach(ctx, address, &retry, first, worthIt)
		if conn == nil {
			return
		}
		joined := time.Now()
		b.config.Log.Info("lending hosts", "primary", address)
		if err := b.lend(ctx, address, conn, welcome); ctx.Err() == nil {
			b.config.Log.Warn("lost a primary", "primary", address, "cause", err)
		}
		retry.Lasted(time.Since(joined))
	}
}

func (b *Broker) reach(ctx context.Context, address string, retry *backoff.Backoff, atOnce bool, worthIt func() bool) (*link.Conn, wire.Welcome) {
	ctx, stop := context.WithTimeout(ctx, wire.StickFor)
	defer stop()
	for ; atOnce || retry.Wait(ctx) && worthIt(); atOnce = false {
		if conn, welcome, err := b.names.Greet(ctx, address, b.lenderHello(address)); err == nil {
			return conn, welcome
		}
	}
	return nil, wire.Welcome{}
}

func (b *Broker) relaysFor(address string) (some bool) {
	b.locked(func() {
		some = slices.ContainsFunc(b.running, func(j *job) bool { return j.relay != nil && j.relay.parent == address })
	})
	return some
}

func (b *Broker) lenderHello(address string) *wire.Hello {
	hello := &wire.LenderHello{Secondary: b.config.Roster.Secondary, Jobs: map[wire.JobID]int{}}
	b.locked(func() {
		for _, j := range b.running {
			if j.relay != nil && (hello.Secondary || j.relay.parent == address) {
				hello.Jobs[j.id] = 0
			}
		}
	})
	return &wire.Hello{Name: b.roster.Address(), Lender: hello}
}

func (b *Broker) lend(ctx context.Context, address string, conn *link.Conn, welcome wire.Welcome) error {
	defer conn.Close()
	defer b.watch(conn, b.names.Member.Identify(conn.ConnectionState()))()
	session, err := link.Multiplex(ctx, conn, welcome.Timeout)
	if err != nil {
		return err
	}
	control, err := session.Open()
	if err != nil {
		return session.Close(err)
	}
	up := &uplink{address: address, session: session, out: link.NewOutbox[wire.FromHost](), chunks: fetch.NewChunks(session)}
	b.locked(func() {
		b.uplinks = append(b.uplinks, up)
		b.sendCensus()
	})
	defer up.fetches.Wait()
	defer b.locked(func() { b.unlink(up) })
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { session.End(up.out.Run(session.Context(), control)) })
	for err == nil {
		var msg wire.ToHost
		if msg, err = frame.Read[wire.ToHost](control, limit.Frame); err == nil {
			b.locked(func() { b.obeyParent(up, msg) })
		}
	}
	return session.Close(err)
}
