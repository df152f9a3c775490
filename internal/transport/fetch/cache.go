package fetch

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
)

// Cache is a host's or a broker's store of chunks, which it fills from the broker above.
type Cache struct {
	*chunk.Store
	Log     *slog.Logger
	Fetched prometheus.Counter // bytes
	// Neighbours, unless nil, are asked before the broker.
	Neighbours Neighbours

	fetchedBytes atomic.Uint64
	failing      atomic.Bool // the last chunk that was fetched couldn't be stored
}

// Neighbours are the other hosts with which a host shares its jobs' chunks.
type Neighbours interface {
	// Get returns a checked chunk from one of them, or else what fromBroker returns.
	Get(ctx context.Context, request wire.Chunk, fromBroker func() ([]byte, error)) (data []byte, isDirect bool, err error)
	// BrokerSent is told of each chunk that comes from the broker, and MayHave reports whether it has been.
	BrokerSent(request wire.Chunk, took time.Duration)
	MayHave(request wire.Chunk) bool
}

// Local returns a chunk, or nil if it isn't here whole.
func (c *Cache) Local(hash guestcache.Hash) []byte {
	data, err := c.Get(hash)
	if err != nil && !errors.Is(err, chunk.ErrMissing) {
		c.Log.Warn("can't use a stored chunk of data; it will be sent again", "cause", err)
	}
	return data
}

// keep stores a chunk if it can. It warns only at the first of a run of failures.
func (c *Cache) keep(hash guestcache.Hash, data []byte) {
	err := c.Put(hash, data, false)
	wasFailing := c.failing.Swap(err != nil)
	if err != nil && !wasFailing {
		c.Log.Warn("can't cache data, so it is fetched each time that it is read; "+
			"make room on the disk, or raise a host's --disk or a broker's --data-disk", "cause", err)
	}
}

// Fetch gets a chunk from a neighbour or from above, once for all who want it meanwhile. The transfer goes
// on even if they lose interest, since the next piece is likely to want the same.
func (c *Cache) Fetch(from *Chunks, request wire.Chunk) ([]byte, error) {
	return from.once(string(request.Hash[:]), func() ([]byte, error) {
		if data := c.Local(request.Hash); data != nil {
			return data, nil
		}
		if c.Neighbours == nil || request.Spare { // only one host reads a checkpoint
			return c.download(from, request)
		}
		fromBroker := func() ([]byte, error) { return c.FetchToShare(from, request) }
		data, isDirect, err := c.Neighbours.Get(from.session.Context(), request, fromBroker)
		if isDirect {
			c.keep(request.Hash, data)
		}
		return data, err
	})
}

// FetchToShare returns a chunk that the broker sends, or has sent, for the request's job.
// What is here only from another job doesn't count. The Cache must have Neighbours.
func (c *Cache) FetchToShare(from *Chunks, request wire.Chunk) ([]byte, error) {
	return from.once(string(request.Hash[:])+" for "+string(request.Job), func() ([]byte, error) {
		if c.Neighbours.MayHave(request) {
			if data := c.Local(request.Hash); data != nil {
				return data, nil
			}
		}
		began := time.Now()
		data, err := c.download(from, request)
		if err == nil {
			c.Neighbours.BrokerSent(request, time.Since(began))
		}
		return data, err
	})
}

func (c *Cache) download(from *Chunks, request wire.Chunk) ([]byte, error) {
	data, err := from.Get(from.session.Context(), request)
	if err != nil {
		return nil, err
	}
	c.Fetched.Add(float64(len(data)))
	c.fetchedBytes.Add(uint64(len(data)))
	c.keep(request.Hash, data)
	return data, nil
}

// FetchedBytes is how many have come from above.
func (c *Cache) FetchedBytes() uint64 { return c.fetchedBytes.Load() }

// once runs get for all who give the same key meanwhile.
func (c *Chunks) once(key string, get func() ([]byte, error)) ([]byte, error) {
	shared, err, _ := c.flights.Do(key, func() (any, error) { return get() })
	data, _ := shared.([]byte)
	return data, err
}
