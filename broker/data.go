package broker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// This many chunks are in memory at once, but for those of slow peers.
	transfers, transferTurn = 32, time.Second
	// maxMissing is how many lost chunks a job asks its client for at a time.
	maxMissing   = 16
	supplyWithin = 5 * time.Second
)

// holderOf names whoever keeps chunks from eviction: the jobs of one name, or else one run of a program.
func holderOf(researcher, owner, run, name string) string {
	if name != "" {
		run = owner + " " + name
	}
	return fmt.Sprintf("%s%x", holderPrefix(researcher), sha256.Sum256([]byte(run)))
}

// holderPrefix starts the names of all of a researcher's holders. It suits a file's name, as they do.
func holderPrefix(researcher string) string { return researcher + "+" }

// A holder's inputs are held apart from its outputs, since only they can be sent again.
const inputsSuffix = "-inputs"

func (j *job) holder() string {
	if h := j.home; h.Name != nil {
		return holderOf(j.start.Researcher, j.start.Owner, "", h.Name.Name)
	}
	return holderOf(j.start.Researcher, "", j.start.Run, "")
}

// releaseData leaves to the cache the data that no client or job has a claim on.
func (b *Broker) releaseData() {
	unclaimed := map[string]bool{}
	for _, holder := range b.data.Holders() {
		if holder = strings.TrimSuffix(holder, inputsSuffix); b.holders[holder] == 0 {
			unclaimed[holder] = true
		}
	}
	// After a restart a client may yet come back for the outputs of a job that has ended.
	if len(unclaimed) == 0 || b.now() < reservedFor {
		return
	}
	for _, j := range b.homes {
		if j.home.Outcome != cancelled {
			delete(unclaimed, j.holder())
		}
	}
	for holder := range unclaimed {
		b.data.Release(holder)
		b.data.Release(holder + inputsSuffix)
	}
}

// serveChunk answers a request with get's chunk, or hands the one that follows to put.
func (b *Broker) serveChunk(ctx context.Context, stream *link.Stream, request wire.Chunk, get func() ([]byte, *wire.Refusal), put func([]byte) *wire.Refusal) error {
	endTurn, err := b.transfers.Take(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	if request.Put == 0 {
		data, refusal := get()
		if err = frame.Write(stream, &wire.Receipt{Refusal: refusal, Send: refusal == nil, Size: len(data)}); err == nil {
			_, err = stream.Write(data)
		}
		return err
	}
	if err := frame.Write(stream, &wire.Receipt{Send: true}); err != nil {
		return err
	}
	data, err := fetch.ReadChunk(stream, request.Hash, request.Put)
	if errors.Is(err, chunk.ErrDamaged) {
		return frame.Write(stream, &wire.Receipt{Refusal: b.refuse("frame", false, "a chunk of data arrived damaged; try again")})
	} else if err != nil {
		return err
	}
	return frame.Write(stream, &wire.Receipt{Refusal: put(data)})
}

func (b *Broker) localChunk(hash guestcache.Hash) ([]byte, *wire.Refusal) {
	if data := b.data.Local(hash); data != nil {
		return data, nil
	}
	return nil, &wire.Refusal{Reason: wire.ReasonMissing, Message: "the broker doesn't have the data whole"}
}

// admitChunk applies the quota. Chunks that are being written at the same moment may pass it.
func (b *Broker) admitChunk(researcher, holder string, hash guestcache.Hash, size int) (refusal *wire.Refusal) {
	if !b.data.Holds(holder, hash) {
		b.locked(func() { refusal = b.checkDiskQuota(researcher, int64(size)) })
	}
	return refusal
}

func (b *Broker) keepChunk(researcher, holder string, hash guestcache.Hash, data []byte, durable bool) *wire.Refusal {
	if refusal := b.admitChunk(researcher, holder, hash, len(data)); refusal != nil {
		return refusal
	}
	err, here := b.data.Put(hash, data, durable), false
	if err == nil {
		here, err = b.data.Hold(holder, hash, durable)
	}
	switch {
	case err == nil && here:
		return nil
	case err == nil || errors.Is(err, chunk.ErrFull):
		return b.refuse(wire.ReasonDataFull, true, "the broker's %s for data are full of data in use; upload less, remove named jobs with `javelin cancel`, or ask its operator to raise --data-disk", limit.MiB(b.config.DataDisk))
	case isDiskFull(err):
		return b.refuse("disk", false, "the broker's disk is full; its operator must make room")
	}
	b.config.Log.Error("can't store data", "cause", err)
	return b.refuse("disk", false, "the broker can't write to its disk; its operator must mend that")
}

// serveClientChunk doesn't sync what it stores, since a client can send its inputs again.
func (b *Broker) serveClientChunk(ctx context.Context, stream *link.Stream, c *client, request wire.Chunk) error {
	holder := c.holder + inputsSuffix
	if request.Release {
		b.data.Release(holder)
		return frame.Write(stream, &wire.Receipt{})
	}
	if request.Put != 0 {
		if refusal := b.admitChunk(c.researcher, holder, request.Hash, request.Put); refusal != nil {
			return frame.Write(stream, &wire.Receipt{Refusal: refusal})
		}
		if here, err := b.data.Hold(holder, request.Hash, false); here && err == nil {
			return frame.Write(stream, &wire.Receipt{})
		}
	}
	return b.serveChunk(ctx, stream, request,
		func() ([]byte, *wire.Refusal) { return b.localChunk(request.Hash) },
		func(data []byte) *wire.Refusal {
			b.counts.uploaded.Add(float64(len(data)))
			defer b.locked(func() {
				close(b.dataArrived)
				b.dataArrived = make(chan struct{})
			})
			return b.keepChunk(c.researcher, holder, request.Hash, data, false)
		})
}

var errNoParent = &wire.Refusal{Reason: "ended", Message: "the job has ended, or its home is out of reach"}

func (b *Broker) serveChildChunk(ctx context.Context, stream *link.Stream, c *child, request wire.Chunk) error {
	var j *job
	var up *uplink
	b.locked(func() {
		if j = b.job(request.Job); j != nil && j.posts[c.id] == nil {
			j = nil
		} else if j != nil && j.relay != nil {
			up = j.relay.up
		}
	})
	switch {
	case j != nil && j.home != nil:
		return b.serveChunk(ctx, stream, request,
			func() ([]byte, *wire.Refusal) { return b.homeChunk(ctx, j, request.Hash) },
			func(data []byte) *wire.Refusal { return b.keepOutput(j, request.Hash, data) })
	case up != nil:
		return b.serveChunk(ctx, stream, request,
			func() ([]byte, *wire.Refusal) {
				data, err := b.data.Fetch(up.chunks, j.id, request.Hash)
				return data, passOn(err)
			},
			func(data []byte) *wire.Refusal {
				return passOn(up.chunks.Put(ctx, j.id, request.Hash, len(data), func() ([]byte, error) { return data, nil }))
			})
	}
	return frame.Write(stream, &wire.Receipt{Refusal: errNoParent})
}

func passOn(err error) *wire.Refusal {
	if refusal, ok := errors.AsType[*wire.Refusal](err); ok || err == nil {
		return refusal
	}
	return errNoParent
}

// homeChunk asks the job's client for a chunk that isn't here, and waits a while for it. After that the host tries again.
func (b *Broker) homeChunk(ctx context.Context, j *job, hash guestcache.Hash) ([]byte, *wire.Refusal) {
	data, refusal := b.localChunk(hash)
	if refusal == nil {
		return data, nil
	}
	var arrived chan struct{}
	b.locked(func() {
		h := j.home
		if arrived = b.dataArrived; len(h.missing) < maxMissing && !slices.Contains(h.missing, hash) {
			h.missing = append(h.missing, hash)
		}
		b.sendProgress(j)
	})
	ctx, cancel := context.WithTimeout(ctx, supplyWithin)
	defer cancel()
	for !b.data.Has(hash) && ctx.Err() == nil {
		select {
		case <-arrived:
			b.locked(func() { arrived = b.dataArrived })
		case <-ctx.Done():
		}
	}
	return b.localChunk(hash)
}

// keepOutput ties the job to this home, which has the only copy.
func (b *Broker) keepOutput(j *job, hash guestcache.Hash, data []byte) *wire.Refusal {
	var holder string
	b.locked(func() { holder, j.home.Mark.Stays = j.holder(), true })
	refusal := b.keepChunk(j.start.Researcher, holder, hash, data, !b.config.Volatile)
	b.locked(func() {
		if j.home.dataTrouble = ""; refusal != nil && !refusal.Final {
			j.home.dataTrouble = "a piece's output can't be stored: " + refusal.Message
		}
	})
	return refusal
}
