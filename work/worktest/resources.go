package worktest

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/port"
)

// Context returns a context in which resource.Upload keeps data in memory, for a test and its pieces.
// In it, package command runs programs straight on this machine.
func Context(ctx context.Context) context.Context { return port.WithStore(ctx, &memory{}) }

type memory struct{ chunks, programs sync.Map }

func (m *memory) Upload(_ context.Context, r io.Reader) (port.Data, error) {
	return port.Cut(r, func(chunk []byte, _ bool) (port.Hash, error) {
		hash := sha256.Sum256(chunk)
		m.chunks.Store(hash, bytes.Clone(chunk))
		return hash, nil
	})
}

func (m *memory) Read(_ context.Context, d port.Data, offset int64, size int) ([]byte, error) {
	return port.Read(d, offset, size, func(hash port.Hash) ([]byte, error) {
		if chunk, ok := m.chunks.Load(hash); ok {
			return chunk.([]byte), nil
		}
		return nil, errors.New("it wasn't uploaded with this context; use one worktest.Context for the upload, the job and the reading")
	})
}

// home has a job's named resources. One leaf runs at a time, so no lock waits.
type home struct {
	*port.View
	values, changed map[lease.Cell][]byte
	inLeaf          bool
}

func newHome(bindings port.Bindings) (*home, error) {
	list, err := bindings.Declare()
	if err != nil {
		return nil, err
	}
	h := &home{values: map[lease.Cell][]byte{}, changed: map[lease.Cell][]byte{}}
	h.View = port.NewView(list, h)
	for w, err := range bindings.Initial() {
		if err != nil {
			return nil, err
		}
		h.values[w.Cell] = w.Value
	}
	return h, nil
}

func (h *home) Ask(a lease.Ask) (lease.Answer, error) {
	if a.Lock && !h.inLeaf {
		return lease.Answer{}, port.ErrOnlyDo
	}
	return lease.Answer{Value: h.values[a.Cell], Token: 1}, nil
}

func (h *home) Offer(o lease.Offer) (err error) {
	h.changed[lease.CellOf(o.Bound, 0)], err = cbor.Marshal(o)
	return err
}

func (*home) Listen() error { return nil }

// leaf runs one Do, and returns what it has changed without making that count.
func leaf[R any](h *home, do func() (R, error)) (result R, commit *lease.Commit, err error) {
	h.inLeaf = true
	result, err = do()
	if err == nil {
		commit, err = h.Commit()
	}
	h.inLeaf = false
	h.Unlock()
	return result, commit, err
}

func (h *home) apply(c *lease.Commit) {
	if c == nil {
		return
	}
	for _, w := range c.Writes {
		h.values[w.Cell] = w.Value
		h.changed[w.Cell] = w.Value
	}
}

func (h *home) readBack(to port.Bindings) error {
	var writes []lease.Write
	for cell, value := range h.changed {
		writes = append(writes, lease.Write{Cell: cell, Value: value})
	}
	return to.Store(writes)
}
