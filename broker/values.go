package broker

import (
	"errors"
	"math"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/transport/link"
)

// A named resource's values go to the journal with the step that wrote them. Memory
// has those that are on their way there, and a cache of the rest.

// maxValues bounds the values of one job.
const maxValues = 64 << 30

// cellValue is what the journal has of a cell.
type cellValue struct {
	Value []byte `cbor:"1,keyasint"`
	// Changed says that it isn't the one that the client sent.
	Changed bool `cbor:"2,keyasint,omitempty"`
}

type cellKey struct {
	home *home
	cell lease.Cell
}

// pendingAnswer waits for its value to come from the disk.
type pendingAnswer struct {
	job *job
	lease.Answer
}

func (b *Broker) write(j *job, writes []lease.Write, changed bool) {
	if len(writes) == 0 {
		return
	}
	h := j.home
	if h.written == nil {
		h.written = map[lease.Cell]cellValue{}
	}
	for _, w := range writes {
		h.written[w.Cell] = cellValue{w.Value, changed}
	}
	h.record(lease.WritesSize(writes))
	b.touch(j)
}

func (h *home) unsavedValue(cell lease.Cell) (v cellValue, ok bool) {
	if v, ok = h.written[cell]; !ok && h.saving != nil {
		v, ok = h.saving.values[cell]
	}
	return v, ok
}

// fill adds its value to an answer, and sends it. A plain read gets only what is on disk.
// A lock needn't wait for that: if the value is lost in a crash, so is its token.
func (b *Broker) fill(j *job, a lease.Answer) {
	unsaved, isUnsaved := j.home.unsavedValue(a.Cell)
	cached, isCached := b.values.Get(cellKey{j.home, a.Cell}, b.now())
	switch {
	case isUnsaved && a.Token != 0:
		a.Value = unsaved.Value
	case isCached && !isUnsaved:
		a.Value = cached
	default:
		b.pending = append(b.pending, pendingAnswer{j, a})
		b.saveNow()
		return
	}
	j.answer(a)
}

// loadValue is called by the journal's writer, so no commit can come between the read and the cache.
func (b *Broker) loadValue(p pendingAnswer) {
	key := cellKey{p.job.home, p.Cell}
	var awaited, cached bool
	b.locked(func() {
		awaited = !p.job.ended && p.job.routes.Awaits(p.Answer)
		p.Value, cached = b.values.Get(key, b.now())
	})
	if awaited && !cached {
		stored, err := load[cellValue](b.journal, p.job.id, kindValue, uint64(p.Cell))
		if p.Value = stored.Value; err != nil && !errors.Is(err, journal.ErrMissing) {
			b.config.Log.Error("can't read a resource", "job", p.job.id, "cause", err)
			p.Error = "the broker can't read it from its journal, which may be damaged; tell its operator, and run the job again"
		}
		b.counts.loads.Inc()
	}
	b.locked(func() {
		if awaited && !cached && p.Error == "" {
			b.values.Put(key, p.Value, b.now())
		}
		if awaited {
			p.job.answer(p.Answer)
		}
	})
}

// recoverScores reads the bounds of a job that is recovered.
func (b *Broker) recoverScores(j *job) error {
	for id, d := range j.start.Spec.Job.Resources {
		if d.Kind != port.Bound {
			continue
		}
		var best lease.Offer
		stored, err := load[cellValue](b.journal, j.id, kindValue, uint64(lease.CellOf(id, 0)))
		if errors.Is(err, journal.ErrMissing) {
			continue
		} else if err == nil {
			best, _, err = frame.Next[lease.Offer](stored.Value)
		}
		if err != nil {
			return err
		}
		j.settle([]lease.Offer{best})
	}
	return nil
}

// sendValues gives a client the changed values of its job that has ended.
func (b *Broker) sendValues(to *link.Stream, c *client, request wire.ReadBack) error {
	var kept bool
	b.locked(func() {
		j := b.homes[request.Job]
		kept = j != nil && j.start.Owner == c.id && j.home.saved.Outcome != "" && j.home.Outcome != cancelled
	})
	refuse := func(why string) error {
		return frame.Write(to, &wire.Values{Refusal: b.refuse("values", true, "the broker can't return the job's resources: %s; run the job again", why)})
	}
	if !kept {
		return refuse("it no longer has the job")
	}
	var page wire.Values
	for from, size := uint64(request.From), 0; !page.Last; {
		cells, err := b.journal.Seqs(string(request.Job), journal.Key{Kind: kindValue, Seq: from}, wire.MaxRoots)
		for i := 0; err == nil && i < len(cells) && size < limit.Chunk; i++ {
			var stored cellValue
			if stored, err = load[cellValue](b.journal, request.Job, kindValue, cells[i]); stored.Changed {
				page.Writes, size = append(page.Writes, lease.Write{Cell: lease.Cell(cells[i]), Value: stored.Value}), size+lease.NodeCost+len(stored.Value)
			}
			from = cells[i] + 1
		}
		if err != nil {
			b.config.Log.Error("can't read a resource", "job", request.Job, "cause", err)
			return refuse("its journal is damaged")
		}
		page.Last = len(cells) == 0
		if err := frame.Write(to, &page); err != nil {
			return err
		}
		page.Writes, size = nil, 0
	}
	return nil
}

// allValues clears a job's values from the journal.
var allValues = journal.Key{Kind: kindValue, Seq: math.MaxUint64}
