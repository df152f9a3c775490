package wire

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/spec"
)

// KeptWithin is how long one message of a reading may take.
const KeptWithin = 5 * time.Minute

// Recall asks for what a name has kept in one scope.
type Recall struct {
	// OwnOrdinal leaves out the jobs of other ordinals, and Have those that the client has read to their end.
	OwnOrdinal bool    `cbor:"1,keyasint,omitempty"`
	Have       []JobID `cbor:"2,keyasint,omitempty"`
}

// Read asks for what is kept of all the jobs that have one job's owner and name. It always gets their heads.
type Read struct {
	Job JobID `cbor:"1,keyasint"`
	// These choose the parts.
	Deliveries bool `cbor:"2,keyasint,omitempty"`
	Uses       bool `cbor:"3,keyasint,omitempty"`
	Printed    bool `cbor:"4,keyasint,omitempty"`
	// Current leaves out the retired jobs.
	Current bool `cbor:"6,keyasint,omitempty"`
	// Chunks asks for the jobs' outputs instead. Each Chunk that the reader then sends gets a Receipt, and the chunk.
	Chunks bool `cbor:"7,keyasint,omitempty"`
	// After leaves out what an earlier Read has had, by the End of each job's head.
	After map[JobID]Bookmark `cbor:"5,keyasint,omitempty"`
}

// Bookmark is a place in each part of what is kept of a job.
type Bookmark struct {
	Deliveries uint64 `cbor:"1,keyasint,omitempty"`
	Uses       uint64 `cbor:"2,keyasint,omitempty"`
	Printed    uint64 `cbor:"3,keyasint,omitempty"`
}

// Kept is one step of a reading. All that follows a Head is of that job.
type Kept struct {
	Refusal  *Refusal  `cbor:"1,keyasint,omitempty"`
	Head     *Head     `cbor:"2,keyasint,omitempty"`
	Delivery *Delivery `cbor:"3,keyasint,omitempty"`
	Uses     []byte    `cbor:"4,keyasint,omitempty"`
	Printed  []Printed `cbor:"5,keyasint,omitempty"`
	Last     bool      `cbor:"6,keyasint,omitempty"`
}

// Head describes a named job to those who read what is kept of it.
type Head struct {
	Job  JobID     `cbor:"1,keyasint"`
	Name Name      `cbor:"2,keyasint"`
	Mode spec.Mode `cbor:"3,keyasint,omitempty"`
	// Ranks says that the job's result is a list of its ranks' results.
	Ranks  bool    `cbor:"4,keyasint,omitempty"`
	Verify *Verify `cbor:"5,keyasint,omitempty"`
	// Doubted says that the job's spot-checked results may be wrong.
	Doubted bool `cbor:"6,keyasint,omitempty"`
	// Run is the latest that has had the job, since the Unix time RunBegan, in nanoseconds.
	Run      string   `cbor:"7,keyasint,omitempty"`
	RunBegan int64    `cbor:"8,keyasint,omitempty"`
	Ended    bool     `cbor:"10,keyasint,omitempty"`
	End      Bookmark `cbor:"11,keyasint"`
	// RunFrom is the last delivery from before the latest run.
	RunFrom uint64 `cbor:"12,keyasint,omitempty"`
	// Runs says that the job computes, or waits to.
	Runs bool `cbor:"9,keyasint,omitempty"`
	// TextLost says that the earliest printed text is no longer kept.
	TextLost bool     `cbor:"13,keyasint,omitempty"`
	Running  []AtWork `cbor:"14,keyasint,omitempty"`
}

// AtWork is one of a host's slots, the items among which it is, and for how many seconds that has been so.
type AtWork struct {
	Host    string    `cbor:"1,keyasint"`
	Items   spec.Span `cbor:"2,keyasint"`
	Seconds int64     `cbor:"3,keyasint,omitempty"`
}
