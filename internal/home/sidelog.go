package home

import (
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// maxUnsavedText bounds the printed text that waits for the disk. Printing never holds a job up, so more is dropped.
const maxUnsavedText = 4 << 20

// sideLog is a list of a job's entries in the journal that isn't kept for good. It has those after From, up to To.
// They are dropped by halves, so that it needn't know each one's size. The older half ends at Middle.
type sideLog struct {
	From      uint64 `cbor:"1,keyasint,omitempty"`
	Middle    uint64 `cbor:"2,keyasint,omitempty"`
	To        uint64 `cbor:"3,keyasint,omitempty"`
	OlderSize int64  `cbor:"4,keyasint,omitempty"`
	NewerSize int64  `cbor:"5,keyasint,omitempty"`
}

func (l *sideLog) size() int64 { return l.OlderSize + l.NewerSize }

func (l *sideLog) add(size int) {
	l.To++
	l.NewerSize += int64(size)
}

func (l *sideLog) dropOlderHalf() {
	*l = sideLog{From: l.Middle, Middle: l.To, To: l.To, OlderSize: l.NewerSize}
}

func (l *sideLog) dropAll() { *l = sideLog{From: l.To, Middle: l.To, To: l.To} }

// storeSideLog adds a log's last entries to an edit, and removes those that it has dropped.
func storeSideLog[T any](edit *journal.Edit, kind byte, log sideLog, last []T) {
	if log.From > 0 {
		edit.Clear = append(edit.Clear, journal.Key{Kind: kind, Seq: log.From})
	}
	for i, entry := range last {
		if seq := log.To - uint64(len(last)-1-i); seq > log.From {
			put(edit, kind, seq, entry)
		}
	}
}

// KeepText stores what a named job's pieces have printed, with the next tick.
func (j *Job) KeepText(text wire.Printed) {
	if j.Name == nil || len(text.Text) == 0 && text.Dropped == 0 {
		return
	}
	u := &j.unsaved
	text.Profile = nil
	if u.textSize+text.Size() <= maxUnsavedText {
		u.text = append(u.text, text)
		u.textSize += text.Size()
	} else {
		u.textDropped += text.Dropped + uint64(len(text.Text))
	}
	j.table.saver.touched.Add(j)
}

// cutText makes one entry of the text in a save.
func (j *Job) cutText(s *save) {
	if s.textDropped > 0 {
		s.text = append(s.text, wire.Printed{Dropped: s.textDropped})
	}
	if len(s.text) == 0 {
		return
	}
	if j.Printed.NewerSize >= limit.KeptText {
		j.Printed.dropOlderHalf()
	}
	j.Printed.add(s.textSize)
	j.charge()
}
