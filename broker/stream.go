package broker

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// A client is asked for more roots while fewer than this many bytes of them are
	// pending. A named job takes more, so that its client can leave.
	feedBacklog, namedFeedBacklog = 16 << 20, 512 << 20
	// deliveryCost is charged for each delivery, which bounds their number too.
	deliveryCost = 1 << 10
	// A client whose copy of the ledger is this far behind, beyond twice the ledger's
	// size, goes without until it has caught up: its link must not slow the job.
	maxLag      = 8 << 20
	recopyAfter = 10 * time.Second
)

// stream is the home's end of a client's stream.
type stream struct {
	out  *link.Outbox[wire.ToClient]
	room uint64

	unconfirmed              []sentDelivery
	resultBytes, changeBytes int

	ended    bool
	follows  bool // the client's copy of the ledger gets every change
	copiedAt time.Duration
	toldMark wire.Mark // of a job that stays
}

type sentDelivery struct {
	seq              uint64
	results, changes int
}

func (s *stream) wantsCopy(now time.Duration) bool {
	return !s.follows && len(s.unconfirmed) == 0 && now-s.copiedAt > recopyAfter
}

// deliver sends a record that is on disk, or the job's last.
func (s *stream) deliver(record *wire.Delivery, ledgerSize int) {
	if s.ended {
		return
	}
	d, sent := *record, sentDelivery{seq: record.Seq}
	s.ended = d.End != nil
	s.follows = !d.Mark.Stays && (d.Page != nil && d.Page.Last || s.follows && s.changeBytes < maxLag+2*ledgerSize)
	d.Follows, d.Changes = s.follows && d.Page == nil && d.End == nil, nil
	for i := 0; d.Follows && i < len(record.Changes); i++ {
		if c := record.Changes[i]; c.Lease == nil {
			d.Changes, sent.changes = append(d.Changes, lease.Change{Root: c.Root, Update: c.Update}), sent.changes+c.Size()
		}
	}
	// The client of a job that stays keeps no copy, but must hear that, and which feeds are safe.
	news := d.Mark.Stays && (!s.toldMark.Stays || s.toldMark.Fed != d.Mark.Fed)
	if s.toldMark = d.Mark; d.Seq == 0 && d.Page == nil && len(d.Changes) == 0 && !news {
		return
	}
	if d.Seq != 0 {
		sent.results = deliveryCost + len(d.Outputs) + len(d.Failures)
	} else {
		sent.changes += deliveryCost
	}
	s.unconfirmed = append(s.unconfirmed, sent)
	s.resultBytes, s.changeBytes = s.resultBytes+sent.results, s.changeBytes+sent.changes
	s.out.Put(wire.ToClient{Delivery: &d})
}

// took takes in that the client has the oldest delivery.
func (h *home) took() {
	s := h.stream
	if len(s.unconfirmed) == 0 {
		return
	}
	sent := s.unconfirmed[0]
	s.unconfirmed = s.unconfirmed[1:]
	s.resultBytes, s.changeBytes = s.resultBytes-sent.results, s.changeBytes-sent.changes
	if h.Name == nil {
		h.collected, h.Stored = max(h.collected, sent.seq), 0
	}
}

func (h *home) offerRoom(backlog int) {
	most := feedBacklog
	if h.Name != nil {
		most = namedFeedBacklog
	}
	if s := h.stream; s != nil && s.room < h.saved.Mark.Fed && backlog < most && !h.Mark.Sealed {
		s.room = h.saved.Mark.Fed
		s.out.Put(wire.ToClient{Room: s.room})
	}
}

// copyLedger sends the client a snapshot, in its place among the records.
func (b *Broker) copyLedger(j *job) {
	h := j.home
	if h.Mark.Stays {
		h.record(0)
	} else {
		for _, page := range wire.Pages(j.level.Snapshot()) {
			h.records = append(h.records, &wire.Delivery{Page: &page, Mark: h.Mark})
		}
	}
	h.stream.copiedAt = b.now()
	b.touch(j)
}
