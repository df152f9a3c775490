package fetch

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"

	"golang.org/x/sync/singleflight"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/link"
)

// Parallel is how many chunks travel at once on one connection.
const Parallel = 16

// Chunks moves chunks over one connection to a broker. Its calls fail once the connection has ended.
type Chunks struct {
	session *link.Session
	turns   chan struct{}
	flights singleflight.Group
}

// NewChunks starts nothing.
func NewChunks(s *link.Session) *Chunks {
	return &Chunks{session: s, turns: make(chan struct{}, Parallel)}
}

// exchange makes a request, and calls body if the broker wants the chunk to travel.
func (c *Chunks) exchange(ctx context.Context, request wire.Chunk, body func(stream *link.Stream, size int) error) error {
	select {
	case c.turns <- struct{}{}:
		defer func() { <-c.turns }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	stream, err := c.session.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if err := frame.Write(stream, &wire.Request{Chunk: &request}); err != nil {
		return err
	}
	receipt, err := readReceipt(stream)
	if err != nil || !receipt.Send {
		return err
	}
	return body(stream, receipt.Size)
}

func readReceipt(from io.Reader) (wire.Receipt, error) {
	receipt, err := frame.Read[wire.Receipt](from, limit.SmallFrame)
	if err != nil {
		return receipt, err
	}
	if receipt.Refusal != nil {
		return receipt, receipt.Refusal
	}
	return receipt, nil
}

// ReadChunk reads a chunk's bytes, and checks them.
func ReadChunk(from io.Reader, hash guestcache.Hash, size int) ([]byte, error) {
	if size < 1 || size > limit.Chunk {
		return nil, frame.ErrTooLarge
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(from, data); err != nil {
		return nil, err
	}
	if sha256.Sum256(data) != hash {
		return nil, chunk.ErrDamaged
	}
	return data, nil
}

// Get fetches a chunk, for a job or, from a client, for none.
func (c *Chunks) Get(ctx context.Context, request wire.Chunk) (data []byte, err error) {
	err = c.exchange(ctx, request, func(stream *link.Stream, size int) (err error) {
		data, err = ReadChunk(stream, request.Hash, size)
		return err
	})
	if err == nil && data == nil {
		err = errors.New("the broker sent nothing")
	}
	return data, err
}

// Put has the home keep a chunk. It calls load only if the broker lacks the chunk.
func (c *Chunks) Put(ctx context.Context, offer wire.Chunk, load func() ([]byte, error)) error {
	return c.exchange(ctx, offer, func(stream *link.Stream, _ int) error {
		data, err := load()
		if err != nil {
			return err
		}
		if _, err := stream.Write(data); err != nil {
			return err
		}
		_, err = readReceipt(stream)
		return err
	})
}

// Release leaves a client's inputs to the broker's cache.
func (c *Chunks) Release(ctx context.Context) error {
	return c.exchange(ctx, wire.Chunk{Release: true}, func(*link.Stream, int) error { return nil })
}

// ReleaseAll does so for its pieces' outputs too, unless its jobs have a name. It is for a program that is ending.
func (c *Chunks) ReleaseAll(ctx context.Context) error {
	return c.exchange(ctx, wire.Chunk{Release: true, Final: true}, func(*link.Stream, int) error { return nil })
}

// Sync has the broker write a client's inputs to its disk.
func (c *Chunks) Sync(ctx context.Context) error {
	return c.exchange(ctx, wire.Chunk{Sync: true}, func(*link.Stream, int) error { return nil })
}
