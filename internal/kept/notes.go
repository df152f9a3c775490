package kept

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Key names one computation.
type Key [16]byte

// Grade is how far a result can be trusted. It is stored, so the numbers must stay.
type Grade uint8

// The grades. One above SpotChecked is a quorum of two, and so on.
const (
	// CutShort is for a result that a deadline may have shaped. No run asks for so little.
	CutShort Grade = iota + 1
	Unchecked
	SpotChecked
)

// GradeOf returns that of a job's results.
func GradeOf(v *wire.Verify) Grade {
	switch {
	case v == nil:
		return Unchecked
	case v.Spot:
		return SpotChecked
	}
	return SpotChecked + Grade(v.Quorum-1)
}

// doubted is what is left of a grade once spot checks have proved unreliable.
func (g Grade) doubted() Grade {
	if g == SpotChecked {
		return Unchecked
	}
	return g
}

// Item is what a job's notes say of one of its items.
type Item struct {
	// Position is its number in the job, and Index that in the run which sent it.
	Position, Index int
	Key             Key
	// Label is the encoded item, without any large parts.
	Label []byte
}

// Result is one that is kept.
type Result struct {
	Key   Key
	Grade Grade
	// Tied says that it may name data which only its home has.
	Tied         bool
	Label, Value []byte
}

// Use says which of a run's items had a key.
type Use struct {
	Ordinal, Index int
	Grade          Grade
	Key            Key
}

const (
	itemTag   = 'i'
	resultTag = 'r'
	useTag    = 'u'
)

// ErrDamaged is for notes or results that can't be read.
var ErrDamaged = errors.New("what is kept of the job is damaged, or of a newer release")

func appendNumber(to []byte, n int) []byte { return binary.AppendUvarint(to, uint64(n)) }

func appendBytes(to, data []byte) []byte { return append(appendNumber(to, len(data)), data...) }

// Append adds the item's entry to notes.
func (i *Item) Append(notes []byte) []byte {
	notes = append(notes, itemTag)
	notes = appendNumber(notes, i.Position)
	notes = appendNumber(notes, i.Index)
	notes = append(notes, i.Key[:]...)
	return appendBytes(notes, i.Label)
}

// Append adds the result's entry to notes.
func (r *Result) Append(notes []byte) []byte {
	var tied byte
	if r.Tied {
		tied = 1
	}
	notes = append(notes, resultTag, byte(r.Grade), tied)
	notes = append(notes, r.Key[:]...)
	notes = appendBytes(notes, r.Label)
	return appendBytes(notes, r.Value)
}

// Append adds the use's entry to uses.
func (u *Use) Append(uses []byte) []byte {
	uses = append(uses, useTag)
	uses = appendNumber(uses, u.Ordinal)
	uses = appendNumber(uses, u.Index)
	uses = append(uses, byte(u.Grade))
	return append(uses, u.Key[:]...)
}

// scanner reads entries. Once it has run out of data it is damaged, and gives only zeros.
type scanner struct {
	data    []byte
	damaged bool
}

func (s *scanner) more() bool { return len(s.data) > 0 }

func (s *scanner) fail() {
	s.damaged = true
	s.data = nil
}

func (s *scanner) err() error {
	if s.damaged {
		return ErrDamaged
	}
	return nil
}

func (s *scanner) take(n int) (taken []byte) {
	if n > len(s.data) {
		s.fail()
		return nil
	}
	taken, s.data = s.data[:n:n], s.data[n:]
	return taken
}

func (s *scanner) byte() byte {
	if taken := s.take(1); len(taken) == 1 {
		return taken[0]
	}
	return 0
}

func (s *scanner) number() int {
	n, size := binary.Uvarint(s.data)
	if size <= 0 || n > math.MaxInt {
		s.fail()
		return 0
	}
	s.data = s.data[size:]
	return int(n)
}

func (s *scanner) bytes() []byte { return s.take(s.number()) }

func (s *scanner) key() (key Key) {
	copy(key[:], s.take(len(key)))
	return key
}

func (s *scanner) item() Item {
	return Item{Position: s.number(), Index: s.number(), Key: s.key(), Label: s.bytes()}
}

func (s *scanner) result() Result {
	return Result{Grade: Grade(s.byte()), Tied: s.byte() != 0, Key: s.key(), Label: s.bytes(), Value: s.bytes()}
}

func (s *scanner) use() Use {
	return Use{Ordinal: s.number(), Index: s.number(), Grade: Grade(s.byte()), Key: s.key()}
}

// WholeUses returns the size of the first entries, as many as it takes to reach most bytes, or of all.
func WholeUses(uses []byte, most int) int {
	if len(uses) <= most {
		return len(uses)
	}
	s := scanner{data: uses}
	for s.more() && len(uses)-len(s.data) < most {
		s.byte() // its tag
		s.use()
	}
	return len(uses) - len(s.data)
}

// ReadUses passes on each entry.
func ReadUses(uses []byte, each func(Use)) error {
	s := scanner{data: uses}
	for s.more() {
		if s.byte() != useTag {
			return ErrDamaged
		}
		use := s.use()
		if !s.damaged {
			each(use)
		}
	}
	return s.err()
}
