package fetch

import (
	"errors"
	"log/slog"
	"sync/atomic"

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
	failing atomic.Bool        // the last chunk that was fetched couldn't be stored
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

// Fetch gets a chunk from above, once for all who want it meanwhile. The transfer goes
// on even if they lose interest, since the next piece is likely to want the same.
func (c *Cache) Fetch(from *Chunks, request wire.Chunk) ([]byte, error) {
	hash := request.Hash
	shared, err, _ := from.flights.Do(string(hash[:]), func() (any, error) {
		if data := c.Local(hash); data != nil {
			return data, nil
		}
		data, err := from.Get(from.session.Context(), request)
		if err != nil {
			return nil, err
		}
		c.Fetched.Add(float64(len(data)))
		c.keep(hash, data)
		return data, nil
	})
	data, _ := shared.([]byte)
	return data, err
}
