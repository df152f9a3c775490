//go:build !javelin_guest

package client

import (
	"cmp"
	"context"
	"errors"
	"sync/atomic"

	"golang.org/x/sync/singleflight"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/outputs"
	"github.com/javelin/javelin/internal/storage/tree"
	"github.com/javelin/javelin/internal/storage/treecache"
)

// These make connection a taskpool.Store, for the trees that commands are sent.

// chunkUploads is the progress of those.
type chunkUploads struct {
	// flights sends a chunk once for all the trees that have it at that moment.
	flights singleflight.Group
	bytes   atomic.Int64
}

// PutChunk implements taskpool.Store.
func (c *connection) PutChunk(ctx context.Context, chunk tree.Chunk, data []byte) error {
	load := func() ([]byte, error) {
		if data != nil {
			return data, nil
		}
		data, err := chunk.Load()
		if err != nil {
			return nil, ownError{err}
		}
		return data, nil
	}
	_, err, _ := c.uploads.flights.Do(string(chunk.Hash[:]), func() (any, error) {
		return nil, c.persist(ctx, func(s *session) error { return c.putChunk(ctx, s, chunk, load) })
	})
	sent := c.uploads.bytes.Add(int64(chunk.Size))
	if !c.hasOpenJobs() {
		c.display.Status("sending files: " + inBytes(sent))
	}
	return err
}

// putChunk makes room at a full broker as uploadInput does, unless the client won't be there to send inputs again.
func (c *connection) putChunk(ctx context.Context, s *session, chunk tree.Chunk, load func() ([]byte, error)) error {
	c.keepChunk(s, chunk)
	offer := wire.Chunk{Hash: chunk.Hash, Put: chunk.Size}
	err := s.chunks.Put(ctx, offer, load)
	if wire.RefusedFor(err, wire.ReasonDataFull) && (c.wish == nil || !c.wish.Leaves) {
		err = cmp.Or(s.chunks.Release(ctx), s.chunks.Put(ctx, offer, load))
	}
	return err
}

// keepChunk has a chunk at hand, and offers it to any later session.
func (c *connection) keepChunk(s *session, chunk tree.Chunk) {
	input, isNew := c.inputs.AddChunk(chunk.Hash, chunk.Size, chunk.Load)
	if isNew && s != nil {
		c.claimInput(s, input)
	}
}

// KeepChunk implements taskpool.Store.
func (c *connection) KeepChunk(chunk tree.Chunk) {
	c.mu.Lock()
	s := c.session
	c.mu.Unlock()
	c.keepChunk(s, chunk)
}

// HasTree implements taskpool.Store.
func (c *connection) HasTree(t *task.Tree) bool {
	if c.embedded == nil {
		return false
	}
	want, err := treecache.WantOf(t)
	return err == nil && c.embedded.HasTree(want.ID)
}

// GetChunk implements taskpool.Network.
func (c *connection) GetChunk(ctx context.Context, hash task.Hash) ([]byte, error) {
	data, err := c.findChunk(ctx, hash)
	if errors.Is(err, errNoData) {
		return nil, outputs.ErrLost
	}
	return data, err
}

func (c *connection) hasOpenJobs() bool { return len(c.places)+len(c.eachPlaces) > 0 }
