package home

import (
	"errors"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// A client is asked for more roots while fewer than this many bytes of them are pending.
	// A named job takes more, so that its client can leave.
	feedBacklog      = 16 << 20
	namedFeedBacklog = 512 << 20
	// deliveryCost is charged for each delivery, which bounds their number too.
	deliveryCost = 1 << 10
	// A client whose mirror is this far behind, beyond twice the ledger's size, goes without one until it has
	// caught up: its link must not slow the job.
	maxLag = 8 << 20
	// recopyAfter is the least time between two snapshots for such a client.
	recopyAfter = 10 * time.Second
)

// ErrStreamOver says that a client's stream is no longer its job's.
var ErrStreamOver = errors.New("the job is closed, or has another stream")

// ClientLink is the sending end of a job's stream.
type ClientLink interface {
	wire.Outbox[wire.ToClient]
	// Close ends the stream, once all that is queued has been sent.
	Close()
}

// stream is the home's end of a client's stream.
type stream struct {
	link ClientLink
	// room is the last feed that the client has been told is stored.
	room uint64

	// unconfirmed are the deliveries that the client has yet to take, and these the sums of their sizes.
	unconfirmed              []sentDelivery
	resultBytes, changeBytes int
	// sentEnd says that the job's last delivery has gone out.
	sentEnd bool
	// lastMark is that of the last record, whether or not it was sent.
	lastMark wire.Mark

	// mirrored says that the client's mirror gets every change to the ledger.
	mirrored bool
	// copied says that a snapshot has been recorded for this stream, most recently at copiedAt.
	copied   bool
	copiedAt time.Duration
}

type sentDelivery struct {
	seq              uint64
	results, changes int
}

// Attached reports whether the job has a stream.
func (j *Job) Attached() bool { return j.stream != nil }

// Unattended reports whether the job's results may never be wanted: it has no name, and its client is away.
func (j *Job) Unattended() bool { return j.stream == nil && j.Name == nil }

// Link returns the job's stream, or nil. It is for messages that needn't wait for the disk.
func (j *Job) Link() ClientLink {
	if j.stream == nil {
		return nil
	}
	return j.stream.link
}

// Detach notes that a stream has broken, and reports whether it was still the job's.
func (j *Job) Detach(link ClientLink) bool {
	if j.Link() != link {
		return false
	}
	j.stream = nil
	j.awaySince = j.table.now()
	j.saveSoon() // for the date from which a named job is kept
	return true
}

// FromClient takes the home's part of a client's message, and returns what is left for the job's kind.
// After an error the stream must be closed.
func (j *Job) FromClient(from ClientLink, msg wire.FromClient) (rest wire.FromClient, err error) {
	switch feed := msg.Feed; {
	case j.Link() != from:
		return rest, ErrStreamOver
	case msg.Close:
		j.table.release(j, msg.Hopeless)
		return rest, ErrStreamOver
	case msg.Took:
		j.confirm()
		return rest, nil
	case feed == nil:
		return msg, nil
	case len(feed.Roots)+len(feed.Values) > wire.MaxRoots || len(feed.Cancel) > wire.MaxRoots:
		return rest, frame.ErrTooLarge
	case feed.Seq != j.Mark.Fed+1 || j.Mark.Sealed || j.Ended():
		return rest, nil // a repeat
	default:
		j.Mark.Fed = feed.Seq
		j.Mark.Sealed = feed.Last
		j.feedUnrecorded = true
		if j.isPool() {
			j.takePoolFeed(feed)
		}
		return msg, nil
	}
}

// confirm notes that the client has taken the oldest delivery.
func (j *Job) confirm() {
	s := j.stream
	if len(s.unconfirmed) == 0 {
		return
	}
	taken := s.unconfirmed[0]
	s.unconfirmed = s.unconfirmed[1:]
	s.resultBytes -= taken.results
	s.changeBytes -= taken.changes
	if j.Name == nil {
		j.Collected = max(j.Collected, taken.seq)
		j.Stored = 0
		j.charge()
	}
}

// serveClient gives the client a new mirror if it needs one, and asks it for more roots if there is room.
func (j *Job) serveClient(pendingBytes int) {
	s := j.stream
	if s == nil {
		return
	}
	hasCaughtUp := !s.mirrored && !j.Mark.Stays && len(s.unconfirmed) == 0
	if !s.copied || hasCaughtUp && j.diskTrouble == "" && j.table.now()-s.copiedAt > recopyAfter {
		j.copyLedger()
	}

	most := feedBacklog
	if j.Name != nil {
		most = namedFeedBacklog
	}
	room := j.saved.Mark.Fed
	if (j.isHasty() || j.isWellAhead()) && !j.Paused() {
		room = j.Mark.Fed - j.Mark.Fed%(wire.FeedWindow/2) // not a message for each feed
	}
	if s.room < room && pendingBytes < most && !j.Mark.Sealed {
		s.room = room
		s.link.Put(wire.ToClient{Room: s.room})
	}
}

// copyLedger puts a snapshot for the client in its place among the records. Of a job that can't move,
// the client gets only the news of that.
func (j *Job) copyLedger() {
	if j.Mark.Stays {
		j.record(0)
	} else {
		for _, page := range wire.Pages(j.Ledger.Snapshot()) {
			j.unsaved.records = append(j.unsaved.records, &wire.Delivery{Page: &page, Mark: j.Mark})
		}
	}
	j.stream.copied = true
	j.stream.copiedAt = j.table.now()
	j.saveSoon()
}

// deliver sends a record that is on disk, or the job's last.
func (s *stream) deliver(record *wire.Delivery, ledgerSize int) {
	if s.sentEnd {
		return
	}
	s.sentEnd = record.End != nil
	completesSnapshot := record.Page != nil && record.Page.Last
	keepsUp := s.mirrored && s.changeBytes < maxLag+2*ledgerSize
	s.mirrored = !record.Mark.Stays && (completesSnapshot || keepsUp)

	d := *record
	d.Follows = s.mirrored && d.Page == nil && d.End == nil
	d.Changes = nil
	d.Notes = nil // the client wrote them
	sent := sentDelivery{seq: d.Seq}
	if d.Follows {
		d.Changes, sent.changes = changesForMirror(record.Changes)
	}
	// The client of a job that stays keeps no mirror, but must hear that, and which feeds are safe.
	markIsNews := d.Mark.Stays && (!s.lastMark.Stays || s.lastMark.Fed != d.Mark.Fed)
	// A pool's client may be waiting to leave until its last feed is safe.
	markIsNews = markIsNews || d.Mark.Open > 0 && d.Mark.Sealed && !s.lastMark.Sealed
	s.lastMark = d.Mark
	if d.Seq == 0 && d.Page == nil && len(d.Changes) == 0 && !markIsNews {
		return
	}

	if d.Seq != 0 {
		sent.results = deliveryCost + len(d.Outputs) + len(d.Failures) + len(d.Withdrawn)
	} else {
		sent.changes += deliveryCost
	}
	s.unconfirmed = append(s.unconfirmed, sent)
	s.resultBytes += sent.results
	s.changeBytes += sent.changes
	s.link.Put(wire.ToClient{Delivery: &d})
}

// changesForMirror leaves out who holds what, which would mean nothing at another home.
func changesForMirror(all []lease.Change) (changes []lease.Change, size int) {
	for _, c := range all {
		if c.Lease == nil {
			changes = append(changes, lease.Change{Root: c.Root, Update: c.Update})
			size += c.Size()
		}
	}
	return changes, size
}
