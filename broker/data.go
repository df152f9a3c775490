package broker

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// This many chunks are in memory at once, but for those of slow peers.
	transfers    = 32
	transferTurn = time.Second
	// supplyWithin is how long a host's request waits for the client to send a lost chunk. Then the host asks again.
	supplyWithin = 5 * time.Second
)

var errNoHome = &wire.Refusal{Reason: "ended", Message: "the job has ended, or its home is out of reach"}

// shelf is where the chunks of one request come from, or go to.
type shelf struct {
	get func() ([]byte, *wire.Refusal)
	put func(data []byte) *wire.Refusal
}

// serveChunk sends the chunk that is asked for, or takes the one that is offered.
func (b *Broker) serveChunk(ctx context.Context, stream *link.Stream, request wire.Chunk, s shelf) error {
	endTurn, err := b.transfers.Take(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	if request.Put == 0 {
		return sendChunk(stream, s)
	}

	if err := frame.Write(stream, &wire.Receipt{Send: true}); err != nil {
		return err
	}
	data, err := fetch.ReadChunk(stream, request.Hash, request.Put)
	if errors.Is(err, chunk.ErrDamaged) {
		return b.sendReceipt(stream, refuse("frame", false, "a chunk of data arrived damaged; try again"))
	}
	if err != nil {
		return err
	}
	return b.sendReceipt(stream, s.put(data))
}

func sendChunk(stream io.Writer, s shelf) error {
	data, refusal := s.get()
	if err := frame.Write(stream, &wire.Receipt{Refusal: refusal, Send: refusal == nil, Size: len(data)}); err != nil {
		return err
	}
	_, err := stream.Write(data)
	return err
}

func (b *Broker) localChunk(hash wire.Hash) ([]byte, *wire.Refusal) {
	data := b.data.Local(hash)
	if data == nil {
		return nil, refuse(wire.ReasonMissing, false, "the broker doesn't have the data whole")
	}
	return data, nil
}

// checkQuota refuses a chunk that doesn't fit. Chunks that are being written at the same moment may pass the quota.
func (b *Broker) checkQuota(researcher, holder string, hash wire.Hash, size int) *wire.Refusal {
	if b.config.Quota.Disk == 0 || b.data.Holds(holder, hash) {
		return nil
	}
	data := b.data.Held(home.HolderPrefix(researcher)) + int64(size)
	return ask(b, func(core *dispatch.Dispatcher) *wire.Refusal { return core.Home().CheckDisk(researcher, data) })
}

func (b *Broker) keepChunk(researcher, holder string, hash wire.Hash, data []byte, durable bool) *wire.Refusal {
	if refusal := b.checkQuota(researcher, holder, hash, len(data)); refusal != nil {
		return refusal
	}
	return b.refusalToStore(b.putAndHold(holder, hash, data, durable))
}

func (b *Broker) refusalToStore(err error) *wire.Refusal {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, chunk.ErrFull):
		return refuse(wire.ReasonDataFull, true, "the broker's %s for data are full of data in use; upload less, "+
			"remove named jobs with `javelin cancel`, or ask its operator to raise --data-disk", limit.MiB(b.config.DataDisk))
	case journal.IsFull(err):
		b.data.Shed()
		return refuse("disk", false, "the broker's disk is full; its operator must make room")
	default:
		b.config.Log.Error("can't store data", "cause", err)
		return refuse("disk", false, "the broker can't write to its disk; its operator must mend that")
	}
}

func (b *Broker) putAndHold(holder string, hash wire.Hash, data []byte, durable bool) error {
	if err := b.data.Put(hash, data, durable); err != nil {
		return err
	}
	here, err := b.data.Hold(holder, hash, durable)
	if err == nil && !here {
		return chunk.ErrFull // it has been evicted already
	}
	return err
}

// serveClientChunk doesn't sync what it stores, since a client can send its inputs again.
func (b *Broker) serveClientChunk(ctx context.Context, stream *link.Stream, c *client, request wire.Chunk) error {
	inputs := home.InputsOf(c.holder)
	if request.Release {
		b.data.Release(inputs)
		if request.Final && !c.isNamed {
			b.data.Release(c.holder)
		}
		return b.sendReceipt(stream, nil)
	}
	if request.Sync {
		return b.sendReceipt(stream, b.refusalToStore(b.data.Sync(inputs)))
	}
	if request.Put != 0 {
		if refusal := b.checkQuota(c.Researcher, inputs, request.Hash, request.Put); refusal != nil {
			return b.sendReceipt(stream, refusal)
		}
		here, err := b.data.Hold(inputs, request.Hash, false)
		if here && err == nil {
			return b.sendReceipt(stream, nil)
		}
	}
	return b.serveChunk(ctx, stream, request, shelf{
		get: func() ([]byte, *wire.Refusal) { return b.localChunk(request.Hash) },
		put: func(data []byte) *wire.Refusal {
			b.counts.uploaded.Add(float64(len(data)))
			defer b.announceData()
			return b.keepChunk(c.Researcher, inputs, request.Hash, data, false)
		},
	})
}

func (b *Broker) announceData() {
	b.mu.Lock()
	defer b.mu.Unlock()
	close(b.dataArrived)
	b.dataArrived = make(chan struct{})
}

// nextData returns a channel that is closed when a client next sends a chunk.
func (b *Broker) nextData() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.dataArrived
}

func (b *Broker) serveChildChunk(ctx context.Context, stream *link.Stream, child dispatch.Child, request wire.Chunk) error {
	var route dispatch.DataRoute
	var up *uplink
	b.decide(func(core *dispatch.Dispatcher) {
		route = core.RouteData(child, request.Job)
		up = b.uplinks[route.Parent]
	})
	switch {
	case route.Holder != "" && request.Spare:
		// A checkpoint is soon replaced by the next, so nobody holds it, and the oldest are the first to make room.
		return b.serveChunk(ctx, stream, request, shelf{
			get: func() ([]byte, *wire.Refusal) { return b.localChunk(request.Hash) },
			put: func(data []byte) *wire.Refusal {
				return b.refusalToStore(b.data.Put(request.Hash, data, !b.config.Volatile))
			},
		})
	case route.Holder != "":
		return b.serveChunk(ctx, stream, request, shelf{
			get: func() ([]byte, *wire.Refusal) { return b.homeChunk(ctx, request) },
			put: func(data []byte) *wire.Refusal { return b.keepOutput(route, request, data) },
		})
	case up != nil:
		return b.serveChunk(ctx, stream, request, b.parentsShelf(ctx, up, request))
	}
	return frame.Write(stream, &wire.Receipt{Refusal: errNoHome})
}

func (b *Broker) parentsShelf(ctx context.Context, up *uplink, request wire.Chunk) shelf {
	return shelf{
		get: func() ([]byte, *wire.Refusal) {
			data, err := b.data.Fetch(up.chunks, request)
			return data, passOn(err)
		},
		put: func(data []byte) *wire.Refusal {
			load := func() ([]byte, error) { return data, nil }
			return passOn(up.chunks.Put(ctx, request, load))
		},
	}
}

// passOn turns the outcome of a request to a parent into the answer for a child.
func passOn(err error) *wire.Refusal {
	refusal, isRefusal := errors.AsType[*wire.Refusal](err)
	if err != nil && !isRefusal {
		return errNoHome
	}
	return refusal
}

// homeChunk asks the job's client for a chunk that isn't here, and waits a while for it.
func (b *Broker) homeChunk(ctx context.Context, request wire.Chunk) ([]byte, *wire.Refusal) {
	if data := b.data.Local(request.Hash); data != nil {
		return data, nil
	}
	arrived := b.nextData()
	b.decide(func(core *dispatch.Dispatcher) { core.AskForChunk(request.Job, request.Hash) })
	ctx, cancel := context.WithTimeout(ctx, supplyWithin)
	defer cancel()
	for !b.data.Has(request.Hash) && ctx.Err() == nil {
		select {
		case <-arrived:
			arrived = b.nextData()
		case <-ctx.Done():
		}
	}
	return b.localChunk(request.Hash)
}

func (b *Broker) keepOutput(route dispatch.DataRoute, request wire.Chunk, data []byte) *wire.Refusal {
	b.decide(func(core *dispatch.Dispatcher) { core.StoringOutput(request.Job) })
	refusal := b.keepChunk(route.Researcher, route.Holder, request.Hash, data, !b.config.Volatile)
	b.decide(func(core *dispatch.Dispatcher) { core.StoredOutput(request.Job, refusal) })
	return refusal
}
