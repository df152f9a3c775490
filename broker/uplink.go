package broker

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

// uplink is a connection on which this broker lends its hosts to a primary.
type uplink struct {
	session *link.Session
	chunks  *fetch.Chunks
	// fetches are the goroutines that fetch guests. They start only while the uplink is in the broker's list.
	fetches sync.WaitGroup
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
	for pause(ctx, dispatch.TickEvery) {
		for _, address := range b.primaries() {
			_, isLinked := linked.LoadOrStore(address, true)
			if isLinked {
				continue
			}
			worthIt := func() bool { return b.relaysFor(address) || slices.Contains(b.primaries(), address) }
			links.Go(func() {
				defer linked.Delete(address)
				b.lendWhile(ctx, address, worthIt)
			})
		}
	}
}

// lendToOne keeps a secondary attached. With work in hand it waits a while for
// its primary to restart, before it turns to another.
func (b *Broker) lendToOne(ctx context.Context) {
	for pause(ctx, dispatch.TickEvery) {
		if all := b.primaries(); len(all) > 0 {
			address := all[rand.IntN(len(all))]
			if known := slices.IndexFunc(all, b.relaysFor); known >= 0 {
				address = all[known] // it may have been out of reach for long, but only it knows the leaves here
			}
			b.lendWhile(ctx, address, func() bool { return b.relaysFor(address) })
		}
	}
}

// lendWhile links to a primary again and again, while that is worth it and no gap is longer than wire.StickFor.
func (b *Broker) lendWhile(ctx context.Context, address string, worthIt func() bool) {
	var retry backoff.Backoff
	for isFirst := true; ; isFirst = false {
		conn, welcome := b.reach(ctx, address, &retry, isFirst, worthIt)
		if conn == nil {
			return
		}
		joined := time.Now()
		b.config.Log.Info("lending hosts", "primary", address)
		cause := b.lend(ctx, address, conn, welcome)
		if ctx.Err() == nil {
			b.config.Log.Warn("lost a primary", "primary", address, "cause", cause)
		}
		retry.Lasted(time.Since(joined))
	}
}

// reach returns no connection if the primary doesn't answer in time, or is no longer worth the wait.
func (b *Broker) reach(
	ctx context.Context, address string, retry *backoff.Backoff, atOnce bool, worthIt func() bool,
) (*link.Conn, wire.Welcome) {
	ctx, stop := context.WithTimeout(ctx, wire.StickFor)
	defer stop()
	for ; atOnce || retry.Wait(ctx) && worthIt(); atOnce = false {
		lender := ask(b, func(core *dispatch.Dispatcher) *wire.LenderHello { return core.LenderHello(address) })
		conn, welcome, err := b.names.Greet(ctx, address, &wire.Hello{Name: b.roster.Address(), Lender: lender})
		if err == nil {
			return conn, welcome
		}
	}
	return nil, wire.Welcome{}
}

func (b *Broker) relaysFor(address string) bool {
	return ask(b, func(core *dispatch.Dispatcher) bool { return core.RelaysFor(address) })
}

// lend serves one connection to a primary, and returns why it ended.
func (b *Broker) lend(ctx context.Context, address string, conn *link.Conn, welcome wire.Welcome) error {
	defer conn.Close()
	defer b.peers.watch(conn, b.names.Member.Identify(conn.ConnectionState()))()
	session, err := link.Multiplex(ctx, conn, welcome.Timeout)
	if err != nil {
		return err
	}
	control, err := session.Open()
	if err != nil {
		return session.Close(err)
	}

	up := &uplink{session: session, chunks: fetch.NewChunks(session)}
	out := link.NewOutbox[wire.FromHost]()
	var parent *dispatch.Parent
	b.decide(func(core *dispatch.Dispatcher) {
		parent = core.AddParent(address, out)
		b.uplinks[parent] = up
	})
	defer up.fetches.Wait()
	defer b.decide(func(*dispatch.Dispatcher) {
		parent.Leave()
		delete(b.uplinks, parent)
	})

	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() { session.End(out.Run(session.Context(), control)) })
	for {
		msg, err := frame.Read[wire.ToHost](control, limit.Frame)
		if err != nil {
			return session.Close(err)
		}
		b.decide(func(*dispatch.Dispatcher) { parent.Hear(msg) })
	}
}
