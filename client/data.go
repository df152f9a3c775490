//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/inputs"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/fetch"
)

// Upload reads r to its end, and sends it to the broker. With Read, it makes connection a port.Store.
func (c *connection) Upload(ctx context.Context, r io.Reader) (port.Data, error) {
	defer c.display.Status("")
	input, err := c.inputs.Add(r, func(read int64) error {
		c.display.Status("reading data: " + inBytes(read))
		return context.Cause(ctx)
	})
	if err != nil {
		return port.Data{}, err
	}
	// After a lost connection the count starts again from zero, so the furthest one is shown.
	var furthest atomic.Int64
	show := func(sent int64) {
		furthest.Store(max(furthest.Load(), min(sent, input.Size)))
		c.display.Status(fmt.Sprintf("uploading data: %s of %s", inBytes(furthest.Load()), inBytes(input.Size)))
	}
	return input.Data, c.persist(ctx, func(s *session) error { return c.uploadInput(ctx, s, input, show) })
}

func inBytes(size int64) string { return humanize.IBytes(uint64(size)) }

// uploadInput sends a new input. If the broker is full, this client's inputs give way, since they can be sent again.
func (c *connection) uploadInput(ctx context.Context, s *session, input *inputs.Input, show func(sent int64)) error {
	if s.dataDisk != 0 && input.Size > s.dataDisk {
		return ownError{fmt.Errorf("it takes %s, and the broker has %s for data; ask its operator to raise --data-disk",
			inBytes(input.Size), inBytes(s.dataDisk))}
	}
	// The first release makes room for the input. The second frees what arrived of one that still doesn't fit.
	var err error
	for range 2 {
		err = sendInput(ctx, s, input, show)
		if !wire.RefusedFor(err, wire.ReasonDataFull) {
			break
		}
		if releaseErr := s.chunks.Release(ctx); releaseErr != nil {
			break
		}
	}
	if err != nil {
		return err
	}
	c.claimInput(s, input)
	return nil
}

// persist calls try on one session after another, until it succeeds or fails for a reason other than a broken link.
func (c *connection) persist(ctx context.Context, try func(*session) error) error {
	for {
		if c.open.Err() != nil {
			return errClosed
		}
		s, err := c.awaitSession(ctx)
		if err != nil {
			return err
		}
		err = try(s)
		_, refused := errors.AsType[*wire.Refusal](err)
		_, isOwn := errors.AsType[ownError](err)
		if err == nil || refused || isOwn {
			return err
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		s.End(err)
	}
}

// ownError is a failure on this machine, which another try would not mend.
type ownError struct{ error }

func (e ownError) Unwrap() error { return e.error }

// sendInput calls show with the bytes that have arrived so far.
func sendInput(ctx context.Context, s *session, input *inputs.Input, show func(sent int64)) error {
	var sent atomic.Int64
	// Transfers that have begun aren't cut short by another's failure, so that none is stored after this returns.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(fetch.Parallel / 2)
	for _, chunk := range input.Chunks {
		group.Go(func() error {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			if err := sendChunk(ctx, s, chunk); err != nil {
				return err
			}
			show(sent.Add(int64(chunk.Size)))
			return nil
		})
	}
	return group.Wait()
}

func sendChunk(ctx context.Context, s *session, chunk *inputs.Chunk) error {
	buf := inputs.Borrow()
	defer inputs.Return(buf)
	return s.chunks.Put(ctx, wire.Chunk{Hash: chunk.Hash, Put: chunk.Size}, func() ([]byte, error) {
		data, err := chunk.ReadWith(buf[:])
		if err != nil {
			return nil, ownError{err}
		}
		return data, nil
	})
}

// claimInput reports whether s has yet to be offered the input, and notes that it is.
func (c *connection) claimInput(s *session, input *inputs.Input) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := !s.uploaded[input]
	s.uploaded[input] = true
	return fresh
}

// offerInputs sends a broker, in the background, the inputs that went over another session.
// The broker turns down the chunks that it has already.
func (c *connection) offerInputs(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.inputs.Since(s.inputsSeen)
	s.inputsSeen += len(all)
	if len(all) == 0 || c.open.Err() != nil {
		return
	}
	c.workers.Go(func() {
		for _, input := range all {
			isNew := c.claimInput(s, input)
			if isNew {
				// A failure needs no second try: the broker asks for any chunk that a piece misses.
				_ = sendInput(s.Context(), s, input, func(int64) {})
			}
		}
	})
}

// Read returns some bytes of an input or of a piece's output.
func (c *connection) Read(ctx context.Context, d port.Data, offset int64, size int) ([]byte, error) {
	return port.Read(d, offset, size, func(hash port.Hash) ([]byte, error) {
		return c.recent.Get(hash, func() ([]byte, error) {
			slow := time.AfterFunc(quietFor/5, func() {
				c.display.Status(fmt.Sprintf("downloading data: at %s of %s", inBytes(offset), inBytes(d.Size)))
			})
			data, err := c.findChunk(ctx, hash)
			wasShown := !slow.Stop()
			if wasShown {
				c.display.Status("")
			}
			return data, err
		})
	})
}

var errNoData = errors.New("the broker doesn't have the data: " +
	"either it is a piece's output and was damaged or removed there, or its handle is from an earlier run; " +
	"run the program again, after `javelin cancel NAME` if the output is a named job's")

// findChunk looks among the inputs, and then asks each broker that has run a job with outputs.
func (c *shared) findChunk(ctx context.Context, hash guestcache.Hash) (data []byte, err error) {
	if chunk := c.inputs.Find(hash); chunk != nil {
		return chunk.Read()
	}
	for _, keeper := range c.keepers() {
		err = keeper.persist(ctx, func(s *session) (err error) {
			data, err = s.chunks.Get(ctx, wire.Chunk{Hash: hash})
			return err
		})
		if !wire.RefusedFor(err, wire.ReasonMissing) {
			return data, err
		}
	}
	return nil, errNoData
}

// supply sends the chunks that a job's home has missed. The home asks again for any that don't arrive.
func (c *connection) supply(ctx context.Context, s *session, missing []guestcache.Hash) error {
	for _, hash := range missing {
		err := c.supplyChunk(ctx, s, hash)
		if refusal, ok := errors.AsType[*wire.Refusal](err); ok && !refusal.Final {
			c.noteOnce("waiting: the job's data can't be sent again: " + refusal.Error())
			return nil
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("a piece needs data that its broker lacks: %w", err)
		}
	}
	return nil
}

// supplyChunk takes a broken link for no error, since the job's stream breaks with it.
func (c *connection) supplyChunk(ctx context.Context, s *session, hash guestcache.Hash) error {
	data, err := c.findChunk(ctx, hash)
	if err != nil {
		return err
	}
	err = s.chunks.Put(ctx, wire.Chunk{Hash: hash, Put: len(data)}, func() ([]byte, error) { return data, nil })
	if _, refused := errors.AsType[*wire.Refusal](err); refused {
		return err
	}
	return nil
}
