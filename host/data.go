package host

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
)

// readAhead is how many chunks of one long read are fetched beside the one that is needed.
const readAhead = 7

var errOffline = errors.New("the host has no broker")

// startTransfer reads data or stores a chunk for a slot, in the background.
func (h *Host) startTransfer(t schedule.Transfer) {
	ctx := h.working
	recent := &h.jobs[t.Job].recent
	h.workers.Go(func() { h.transfer(ctx, t, recent) })
}

// transfer tries for as long as the slot waits, since a lost link or a full disk is no fault of its piece.
func (h *Host) transfer(ctx context.Context, t schedule.Transfer, recent *chunk.Recent) {
	var retry backoff.Backoff
	for {
		broker, awaited := h.routeFor(t)
		if !awaited {
			return
		}
		var value []byte
		var err error
		if t.Read != nil {
			value, err = h.read(broker, t.Job.ID, *t.Read, recent)
		} else {
			value, err = put(ctx, broker, t.Job.ID, t.Put)
		}
		if err == nil || isPermanent(err) {
			h.update(func(time.Duration) { h.scheduler.Transferred(t, value, err) })
			return
		}
		running := retry.Wait(ctx)
		if !running {
			return
		}
	}
}

// isPermanent reports whether a transfer would fail again however often it was tried.
func isPermanent(err error) bool {
	refusal, refused := errors.AsType[*wire.Refusal](err)
	return refused && refusal.Final || errors.Is(err, port.ErrHandle)
}

// routeFor returns the broker's store of chunks, or nil while the job has no link, and whether t is still awaited.
func (h *Host) routeFor(t schedule.Transfer) (broker *fetch.Chunks, awaited bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t.Job.Linked() {
		broker = h.uplink.chunks
	}
	return broker, h.scheduler.Awaits(t)
}

// read returns as much of a range as lies in its first chunk, from memory, the disk or the broker.
func (h *Host) read(broker *fetch.Chunks, job wire.JobID, r guest.Range, recent *chunk.Recent) ([]byte, error) {
	load := func(hash port.Hash) ([]byte, error) {
		if data := h.data.Local(hash); data != nil {
			return data, nil
		}
		if broker == nil {
			return nil, errOffline
		}
		return h.data.Fetch(broker, wire.Chunk{Job: job, Hash: hash})
	}
	get := func(hash port.Hash) ([]byte, error) {
		return recent.Get(hash, func() ([]byte, error) { return load(hash) })
	}
	if r.Size > limit.Chunk && broker != nil {
		hashes, err := port.Chunks(r.Data, r.Offset, min(r.Size, (1+readAhead)*limit.Chunk), get)
		if err != nil {
			return nil, err
		}
		for _, hash := range hashes[1:] {
			h.fetchAhead(hash, get)
		}
	}
	return port.Read(r.Data, r.Offset, r.Size, get)
}

// fetchAhead gets a chunk in the background, unless it is here.
func (h *Host) fetchAhead(hash port.Hash, get func(port.Hash) ([]byte, error)) {
	if h.data.Has(hash) {
		return
	}
	if h.config.FetchesAhead != nil {
		h.config.FetchesAhead()
	}
	h.workers.Go(func() { _, _ = get(hash) }) // the read that needs it sees any error
}

// put has the job's home store a chunk, and returns the chunk's hash.
func put(ctx context.Context, broker *fetch.Chunks, job wire.JobID, data []byte) ([]byte, error) {
	if len(data) == 0 || len(data) > limit.Chunk {
		return nil, port.ErrHandle
	}
	if broker == nil {
		return nil, errOffline
	}
	hash := sha256.Sum256(data)
	return hash[:], broker.Put(ctx, wire.Chunk{Job: job, Hash: hash, Put: len(data)}, func() ([]byte, error) { return data, nil })
}
