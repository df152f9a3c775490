package broker

import (
	"errors"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

// maxReadings bounds those who read what is kept of jobs at one time, since each has a delivery in memory.
const maxReadings = 32

// sendKept answers `javelin results`, `logs` and `jobs NAME`.
func (b *Broker) sendKept(conn *link.Conn, read *wire.Read, viewer dispatch.Viewer) *wire.Refusal {
	var readings []home.Reading
	var refusal *wire.Refusal
	b.decide(func(core *dispatch.Dispatcher) { readings, refusal = core.Readings(read, viewer) })
	if refusal != nil {
		return refusal
	}
	select {
	case b.readers <- struct{}{}:
		defer func() { <-b.readers }()
	default:
		return refuse("readers", false, "it is sending kept results to its limit of %d readers; try again in a moment", maxReadings)
	}

	b.answer(conn, wire.Welcome{})
	if read.Chunks && len(readings) > 0 {
		b.sendOutputs(conn, readings[0].Holder)
		return nil
	}
	send := func(k *wire.Kept) error {
		if err := conn.SetDeadline(time.Now().Add(wire.KeptWithin)); err != nil {
			return err
		}
		return frame.Write(conn, k)
	}
	last := wire.Kept{Last: true}
	for _, reading := range readings {
		err := reading.Send(b.journal, read, send)
		if errors.Is(err, home.ErrUnreadable) {
			b.config.Log.Error("can't read a job's results", "job", reading.Head.Job, "cause", err)
			last.Refusal = refuse("disk", true, "some of the job is damaged in the broker's journal; tell its operator")
		} else if err != nil {
			return nil // the reader has gone
		}
	}
	_ = send(&last) // the connection ends either way
	return nil
}

// sendOutputs answers a reader's requests for the chunks that a name holds, until the reader has gone.
func (b *Broker) sendOutputs(conn *link.Conn, holder string) {
	for conn.SetDeadline(time.Now().Add(wire.KeptWithin)) == nil {
		request, err := frame.Read[wire.Chunk](conn, limit.SmallFrame)
		if err != nil {
			return
		}
		get := func() ([]byte, *wire.Refusal) {
			if !b.data.Holds(holder, request.Hash) {
				return nil, refuse(wire.ReasonMissing, false, "the job has no such output")
			}
			return b.localChunk(request.Hash)
		}
		if err := sendChunk(conn, shelf{get: get}); err != nil {
			return
		}
	}
}
