package fetch_test

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/test/memnet"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

const secret = "one researcher's data"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// serveSecret is a broker that has the secret for the job "ada" alone.
func serveSecret(ctx context.Context, conn *link.Conn) {
	session := must(link.Multiplex(ctx, conn, time.Minute))
	defer func() { _ = session.Close(nil) }()
	for stream, err := session.Accept(); err == nil; stream, err = session.Accept() {
		if must(frame.Read[wire.Fetch](stream, limit.SmallFrame)).Chunk.Job != "ada" {
			_ = frame.Write(stream, &wire.Receipt{Refusal: &wire.Refusal{Reason: wire.ReasonMissing}})
			continue
		}
		_ = frame.Write(stream, &wire.Receipt{Send: true, Size: len(secret)})
		_, _ = stream.Write([]byte(secret))
	}
}

func connectToBroker(t *testing.T, network *memnet.Network) *fetch.Chunks {
	const address = "127.0.0.1:7400"
	authority, _, err := identity.OpenAuthority(t.TempDir(), address)
	if err != nil {
		t.Fatal(err)
	}
	listener := link.NewListener(network.Listen(address))
	listener.Offer(link.Service{Member: must(authority.NewMember(identity.Broker)), Handle: serveSecret, Refused: func(error) {}})
	var serving sync.WaitGroup
	serving.Go(func() { _ = listener.Run(t.Context()) })
	t.Cleanup(serving.Wait)
	conn := must(link.Route{Dialer: network}.Dial(t.Context(), address, must(authority.NewMember(identity.Host)).DialTLS(identity.Broker)))
	session := must(link.Multiplex(t.Context(), conn, time.Minute))
	t.Cleanup(func() { _ = session.Close(nil) })
	return fetch.NewChunks(session)
}

// alone is the Neighbours of a host that asks none. It has the chunks that the broker has sent.
type alone map[wire.Chunk]bool

func (a alone) BrokerSent(request wire.Chunk, _ time.Duration) { a[request] = true }
func (a alone) MayHave(request wire.Chunk) bool                { return a[request] }

func (alone) Get(_ context.Context, _ wire.Chunk, fromBroker func() ([]byte, error)) ([]byte, bool, error) {
	data, err := fromBroker()
	return data, false, err
}

func TestACachedChunkIsSharedOnlyInTheJobThatItCameFor(t *testing.T) {
	memnet.Test(t, func(t *testing.T, network *memnet.Network) {
		broker := connectToBroker(t, network)
		cache := &fetch.Cache{
			Store:      must(chunk.Open(t.TempDir(), 1<<30)),
			Log:        slog.New(slog.DiscardHandler),
			Fetched:    prometheus.NewCounter(prometheus.CounterOpts{Name: "fetched"}),
			Neighbours: alone{},
		}
		hash := sha256.Sum256([]byte(secret))
		must(cache.Fetch(broker, wire.Chunk{Job: "ada", Hash: hash}))
		shared := must(cache.FetchToShare(broker, wire.Chunk{Job: "ada", Hash: hash}))
		if string(shared) != secret || cache.FetchedBytes() != uint64(len(secret)) {
			t.Errorf("in its own job it shared %q, having fetched %d bytes", shared, cache.FetchedBytes())
		}
		if leaked, err := cache.FetchToShare(broker, wire.Chunk{Job: "eve", Hash: hash}); !wire.RefusedFor(err, wire.ReasonMissing) {
			t.Errorf("in another job it shared %q, with %v", leaked, err)
		}
	})
}
