package host

import (
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule/crew"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/transport/backoff"
	"github.com/javelin/javelin/internal/transport/fetch"
)

// readAhead is how many chunks of one long read are fetched beside the one that is needed.
const readAhead = 4

var errOffline = errors.New("the host has no broker")

// transfer carries out a slot's wish in the background. It tries until that is
// of no more use, since a lost link or a full disk is no fault of the piece.
func (h *Host) transfer(j *job, t crew.Transfer) {
	j.stays = j.stays || t.Put != nil
	h.workers.Go(func() {
		for retry := new(backoff.Backoff); ; {
			from, wanted := h.wayUp(j, t.ID)
			if !wanted {
				return
			}
			answer := lease.Answer{ID: t.ID}
			var err error
			if t.Read != nil {
				answer.Value, err = h.read(from, j, *t.Read)
			} else {
				answer.Value, err = h.put(from, j.id, t.Put)
			}
			if refusal, ok := errors.AsType[*wire.Refusal](err); ok && refusal.Final || errors.Is(err, port.ErrHandle) {
				answer.Error, err = err.Error(), nil
			}
			if err == nil {
				h.do(func() { j.crew.Transferred(answer) })
			}
			if err == nil || !retry.Wait(h.life) {
				return
			}
		}
	})
}

// wayUp returns nil while the job has no link.
func (h *Host) wayUp(j *job, transfer lease.ID) (from *fetch.Chunks, wanted bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if j.linked {
		from = h.uplink.chunks
	}
	return from, slices.Contains(h.jobs, j) && j.crew.Awaits(transfer)
}

func (h *Host) read(from *fetch.Chunks, j *job, r guest.Range) ([]byte, error) {
	load := func(hash port.Hash) ([]byte, error) {
		if data := h.data.Local(hash); data != nil {
			return data, nil
		}
		if from == nil {
			return nil, errOffline
		}
		return h.data.Fetch(from, j.id, hash)
	}
	get := func(hash port.Hash) ([]byte, error) {
		return j.recent.Get(hash, func() ([]byte, error) { return load(hash) })
	}
	if r.Size > limit.Chunk && from != nil {
		hashes, err := port.Chunks(r.Data, r.Offset, min(r.Size, (1+readAhead)*limit.Chunk), get)
		if err != nil {
			return nil, err
		}
		for _, hash := range hashes[1:] {
			if !h.data.Has(hash) {
				h.workers.Go(func() { _, _ = load(hash) }) // the read that needs it sees any error
			}
		}
	}
	return port.Read(r.Data, r.Offset, r.Size, get)
}

func (h *Host) put(to *fetch.Chunks, job wire.JobID, chunk []byte) ([]byte, error) {
	if len(chunk) == 0 || len(chunk) > limit.Chunk {
		return nil, port.ErrHandle
	}
	if to == nil {
		return nil, errOffline
	}
	hash := sha256.Sum256(chunk)
	return hash[:], to.Put(h.life, job, hash, len(chunk), func() ([]byte, error) { return chunk, nil })
}
