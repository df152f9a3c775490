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

// Upload is port.Store's.
func (c *connection) Upload(ctx context.Context, r io.Reader) (port.Data, error) {
	defer c.display.Status("")
	input, err := c.inputs.Add(r, func(read int64) error {
		c.display.Status("reading data: " + humanize.IBytes(uint64(read)))
		return context.Cause(ctx)
	})
	if err != nil {
		return port.Data{}, err
	}
	var shown atomic.Int64
	return input.Data, c.persist(ctx, func(s *session) error {
		if s.dataDisk != 0 && input.Size > s.dataDisk {
			return ownError{fmt.Errorf("it takes %s, and the broker has %s for data; ask its operator to raise --data-disk", humanize.IBytes(uint64(input.Size)), humanize.IBytes(uint64(s.dataDisk)))}
		}
		// Earlier inputs give way, since they can be sent again. So does this one, if that wasn't enough.
		var err error
		for range 2 {
			var sent atomic.Int64
			err = c.sendInput(ctx, s, input, func(size int) {
				// After a lost connection it counts again from the start, quickly.
				shown.Store(max(shown.Load(), min(sent.Add(int64(size)), input.Size)))
				c.display.Status(fmt.Sprintf("uploading data: %s of %s", humanize.IBytes(uint64(shown.Load())), humanize.IBytes(uint64(input.Size))))
			})
			if refusal, ok := errors.AsType[*wire.Refusal](err); !ok || refusal.Reason != wire.ReasonDataFull || s.chunks.Release(ctx) != nil {
				break
			}
		}
		if err == nil {
			c.claimInput(s, input)
		}
		return err
	})
}

// persist tries on one session after another, until the outcome isn't the link's doing.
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
		if _, ours := errors.AsType[ownError](err); err == nil || refused || ours {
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

func (c *connection) sendInput(ctx context.Context, s *session, input *inputs.Input, sent func(size int)) error {
	// Transfers that have begun aren't cut short by another's failure, so that none is stored after this returns.
	group, failed := errgroup.WithContext(ctx)
	group.SetLimit(fetch.Parallel / 2)
	for _, chunk := range input.Chunks {
		group.Go(func() error {
			if failed.Err() != nil {
				return context.Cause(failed)
			}
			err := s.chunks.Put(ctx, "", chunk.Hash, chunk.Size, func() ([]byte, error) { return readInput(chunk) })
			if err == nil {
				sent(chunk.Size)
			}
			return err
		})
	}
	return group.Wait()
}

func readInput(chunk *inputs.Chunk) ([]byte, error) {
	data, err := chunk.Read()
	if err != nil {
		return nil, ownError{err}
	}
	return data, nil
}

// claimInput reports whether s has yet to be offered the input, and notes that it is.
func (c *connection) claimInput(s *session, input *inputs.Input) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	fresh := !s.uploaded[input]
	s.uploaded[input] = true
	return fresh
}

// offerInputs sends a broker, in the background, the inputs that went over another connection. It may have them all.
func (c *connection) offerInputs(s *session) {
	c.mu.Lock()
	all := c.inputs.Since(s.inputsSeen)
	s.inputsSeen += len(all)
	defer c.mu.Unlock()
	if len(all) == 0 || c.open.Err() != nil {
		return
	}
	c.workers.Go(func() {
		for _, input := range all {
			if c.claimInput(s, input) {
				_ = c.sendInput(s.Context(), s, input, func(int) {}) // the broker asks for any chunk that a piece misses
			}
		}
	})
}

// Read is port.Store's.
func (c *connection) Read(ctx context.Context, d port.Data, offset int64, size int) ([]byte, error) {
	return port.Read(d, offset, size, func(hash port.Hash) ([]byte, error) {
		return c.recent.Get(hash, func() ([]byte, error) {
			slow := time.AfterFunc(quietFor/5, func() {
				c.display.Status(fmt.Sprintf("downloading data: at %s of %s", humanize.IBytes(uint64(offset)), humanize.IBytes(uint64(d.Size))))
			})
			data, err := c.findChunk(ctx, hash)
			if !slow.Stop() {
				c.display.Status("")
			}
			return data, err
		})
	})
}

var errNoData = errors.New("the broker doesn't have the data: either it is a piece's output and was damaged or removed there, " +
	"or its handle is from an earlier run; run the program again, after `javelin cancel NAME` if the output is a named job's")

// findChunk looks among the inputs, and then asks each broker that has run a job with outputs.
func (c *shared) findChunk(ctx context.Context, hash guestcache.Hash) (data []byte, err error) {
	if chunk := c.inputs.Find(hash); chunk != nil {
		return chunk.Read()
	}
	for _, at := range c.keepers() {
		err = at.persist(ctx, func(s *session) (err error) {
			data, err = s.chunks.Get(ctx, "", hash)
			return err
		})
		if refusal, ok := errors.AsType[*wire.Refusal](err); !ok || refusal.Reason != wire.ReasonMissing {
			return data, err
		}
	}
	return nil, errNoData
}

// supply sends the chunks that a job's home has missed.
func (c *connection) supply(ctx context.Context, s *session, missing []guestcache.Hash) error {
	for _, hash := range missing {
		data, err := c.findChunk(ctx, hash)
		if err == nil {
			err = s.chunks.Put(ctx, "", hash, len(data), func() ([]byte, error) { return data, nil })
			if refusal, ok := errors.AsType[*wire.Refusal](err); ok && !refusal.Final {
				c.noteOnce("waiting: the job's data can't be sent again: " + refusal.Error())
				return nil
			} else if !ok {
				err = nil // the job's stream breaks too
			}
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("a piece needs data that its broker lacks: %w", err)
		}
	}
	return nil
}
