package home

import (
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// Disk is the journal, or the simulator's stand-in for it.
type Disk interface {
	Jobs() ([]string, error)
	Get(job string, key journal.Key) ([]byte, error)
	Commit(edits []journal.Edit) error
}

// The kinds of a job's values in the journal. Package jobkind has two more.
const (
	kindCharter = 'c'
	kindState   = 's'
	kindLedger  = 'l' // a wire.Delivery with a Page or Changes
	kindResults = 'r' // a wire.Delivery with results, notes or the End
	kindUses    = 'u' // the Uses of a named pool's feed
	kindPrinted = 'p' // a list of wire.Printed
)

// The ways in which a job ends. The first three are stored.
const (
	Done      = "done"
	Failed    = "failed"
	Cancelled = "cancelled"
	Expired   = "expired"
	Moved     = wire.StateMoved
)

// Stopped is the state of a named job that its program has left unfinished.
const Stopped = "stopped"

// charter is what is stored of a job and seldom changes.
type charter struct {
	// Start is what each of the job's children is told.
	Start wire.Start `cbor:"1,keyasint"`
	// Client is the client's name, as users see it.
	Client string     `cbor:"3,keyasint"`
	Name   *wire.Name `cbor:"5,keyasint,omitempty"`
	// Guests is replaced and never changed, since messages and saves share it.
	Guests []wire.Guest `cbor:"6,keyasint,omitempty"`
	Began  int64        `cbor:"7,keyasint"` // Unix time, in nanoseconds
	// Missing counts the first deliveries, which went through an earlier home.
	Missing uint64 `cbor:"8,keyasint,omitempty"`
	// Ousted are the latest runs from which another has taken the job over. The list is replaced and never changed.
	Ousted []string `cbor:"9,keyasint,omitempty"`
	// RunBegan is when the latest run first had the job, in Unix nanoseconds. RunFrom is the last delivery before that.
	RunBegan int64  `cbor:"10,keyasint,omitempty"`
	RunFrom  uint64 `cbor:"11,keyasint,omitempty"`
	// Items is the number of a Map's.
	Items uint64 `cbor:"12,keyasint,omitempty"`
}

// state is stored with each commit.
type state struct {
	Mark wire.Mark `cbor:"1,keyasint"`
	// Seq is the number of the last numbered delivery, and Stored the size of the results on disk.
	Seq    uint64 `cbor:"2,keyasint,omitempty"`
	Stored int64  `cbor:"3,keyasint,omitempty"`
	// The ledger is in the entries after LogFrom, up to LogTo.
	LogFrom uint64 `cbor:"4,keyasint,omitempty"`
	LogTo   uint64 `cbor:"5,keyasint,omitempty"`
	// Outcome is empty until the job has ended.
	Outcome string `cbor:"6,keyasint,omitempty"`
	Touched int64  `cbor:"7,keyasint"` // Unix time, in seconds
	// EndedAt is when the job ended or was last stopped, in Unix milliseconds. Release 1 didn't note it.
	EndedAt int64 `cbor:"17,keyasint,omitempty"`
	// Values is the size of the job's named resources.
	Values int64 `cbor:"8,keyasint,omitempty"`
	// Life is the epoch of the current life. Zero stands for the first life, which has the Start's epoch.
	Life uint32 `cbor:"9,keyasint,omitempty"`
	// Lives are the earlier ones, oldest first. The list is replaced and never changed.
	Lives []wire.Life `cbor:"10,keyasint,omitempty"`
	// Collected is the last delivery that an unnamed job's client has confirmed. The journal has only later ones.
	Collected uint64 `cbor:"11,keyasint,omitempty"`

	// The rest is a named job's. Left says that its program is done with it, so that other work may take its place.
	Left bool `cbor:"12,keyasint,omitempty"`
	// Retired says that other work has, and that the job is kept only for its results.
	Retired    bool `cbor:"13,keyasint,omitempty"`
	HasResults bool `cbor:"14,keyasint,omitempty"`
	// Uses are of the latest run alone, and Printed is the latest text.
	Uses    sideLog `cbor:"15,keyasint,omitzero"`
	Printed sideLog `cbor:"16,keyasint,omitzero"`
}

func load[T any](disk Disk, id wire.JobID, kind byte, seq uint64) (value T, err error) {
	data, err := disk.Get(string(id), journal.Key{Kind: kind, Seq: seq})
	if err != nil {
		return value, err
	}
	value, _, err = frame.Next[T](data)
	return value, err
}

func put(edit *journal.Edit, kind byte, seq uint64, value any) {
	key := journal.Key{Kind: kind, Seq: seq}
	edit.Put = append(edit.Put, journal.Entry{Key: key, Value: jobkind.Encode(value)})
}
