// Package mail defines the messages between a job's ranks and its home.
// They are part of the protocol: add fields, and never renumber one.
package mail

import (
	"github.com/javelin/javelin/internal/protocol/lease"
)

// The peers that aren't a rank.
const (
	Any    = -1
	Nobody = -2
)

// OwnTag marks package segment's messages, and Any doesn't match it.
// When all ranks wait for such a message, each gets an answer from Nobody.
const OwnTag = -3

// Kind is what the home does with a call.
type Kind uint8

// The kinds from ToRoot to Checkpoint are collective.
const (
	Message  Kind = iota // sends its part To, and receives From
	ToRoot               // the root gets each rank's part
	FromRoot             // each gets the root's part
	Scatter              // each gets its own of the root's parts
	ToAll                // each gets each rank's part, if they have one
	AllToAll             // each gets its own of each rank's parts
	Split
	Checkpoint
	Restore
	Clock
	Return
	Fail
	Match // takes or sees the first message that suits one of its Patterns
	// These two come from an office, and not from a rank.
	Noting   // its part is a Note
	Relaying // it is a Packet
)

// Pattern is what one receive or probe takes.
type Pattern struct {
	_                struct{} `cbor:",toarray"`
	Group, From, Tag int
	Type             string
	// Peek leaves the message where it is, whatever its type.
	Peek bool
}

// Call is one call of a rank.
type Call struct {
	Token uint64 `cbor:"1,keyasint"`
	Kind  Kind   `cbor:"2,keyasint,omitempty"`
	// Wait says that the rank stands still until it has an Answer. Only a Clock, or a Message from Nobody, can do without.
	Wait  bool     `cbor:"3,keyasint,omitempty"`
	Group int      `cbor:"4,keyasint,omitempty"`
	Parts [][]byte `cbor:"5,keyasint,omitempty"`

	// The ranks of a collective must agree on these.
	Name   string `cbor:"6,keyasint,omitempty"`
	Type   string `cbor:"7,keyasint,omitempty"`
	Root   int    `cbor:"8,keyasint,omitempty"`
	Counts []int  `cbor:"9,keyasint,omitempty"`

	To      int `cbor:"10,keyasint,omitempty"`
	Tag     int `cbor:"11,keyasint,omitempty"`
	From    int `cbor:"12,keyasint,omitempty"`
	FromTag int `cbor:"13,keyasint,omitempty"`
	// Matched, if From is Any, is the sender that it was on an earlier run. In a Match it is the Answer's Sender.
	Matched *int `cbor:"14,keyasint,omitempty"`

	Colour  int            `cbor:"15,keyasint,omitempty"`
	Key     int            `cbor:"16,keyasint,omitempty"`
	Clock   float64        `cbor:"17,keyasint,omitempty"`
	Failure *lease.Failure `cbor:"18,keyasint,omitempty"`

	// Patterns are those of a Match, in the order that they were posted. Poll says that it doesn't wait for a message.
	Patterns []Pattern `cbor:"19,keyasint,omitempty"`
	Poll     bool      `cbor:"20,keyasint,omitempty"`

	// These two are as in a Packet.
	ByHome bool   `cbor:"21,keyasint,omitempty"`
	Race   uint32 `cbor:"22,keyasint,omitempty"`

	// Posted, in a send that waits, counts its rank's open receives.
	Posted int `cbor:"23,keyasint,omitempty"`

	// Digest, unless zero, is the call's hash, which its receiver has worked out ahead of time. It doesn't travel.
	Digest uint64 `cbor:"-"`
}

// Answer ends a call. It never changes.
type Answer struct {
	Parts [][]byte `cbor:"1,keyasint,omitempty"`
	// Rank is a message's sender, or the caller's place in its new Group of Size ranks.
	Rank  int `cbor:"2,keyasint,omitempty"`
	Tag   int `cbor:"3,keyasint,omitempty"`
	Group int `cbor:"4,keyasint,omitempty"`
	Size  int `cbor:"5,keyasint,omitempty"`
	// Checkpoints counts the checkpoints that the group has made.
	Checkpoints int     `cbor:"6,keyasint,omitempty"`
	Clock       float64 `cbor:"7,keyasint,omitempty"`
	// Next are the readings of the Clock calls that follow a repeated one directly.
	Next []float64 `cbor:"8,keyasint,omitempty"`
	// Sender, after a Match, is the message's sender as a rank of the whole job, or Nobody. Pattern is the one that it suits.
	Sender  int `cbor:"9,keyasint,omitempty"`
	Pattern int `cbor:"10,keyasint,omitempty"`
}

// Mail goes from a seat to the home. The client's seat has the zero ID.
type Mail struct {
	Seat lease.ID `cbor:"1,keyasint"`
	// Open starts the seat afresh, and is answered with a Reset.
	Open  *Open  `cbor:"2,keyasint,omitempty"`
	Calls []Call `cbor:"3,keyasint,omitempty"`
	Close bool   `cbor:"4,keyasint,omitempty"`
	// Flooded, with Close, says that more letters were waiting for the seat than its host would hold.
	Flooded bool `cbor:"5,keyasint,omitempty"`
}

// Open describes a seat.
type Open struct {
	Host   string `cbor:"1,keyasint,omitempty"`
	Memory int64  `cbor:"2,keyasint,omitempty"`
	// Card is nil unless the seat's host takes direct links. That host's own broker sets it.
	Card *Card `cbor:"3,keyasint,omitempty"`
}

// Letter goes from the home to a seat. It has just one of Reset, Drop, Start and Answer.
type Letter struct {
	Seat lease.ID `cbor:"1,keyasint"`
	// Reset ends all the seat's ranks, and Drop the one with that token.
	Reset bool   `cbor:"2,keyasint,omitempty"`
	Drop  uint64 `cbor:"3,keyasint,omitempty"`
	Start *Start `cbor:"4,keyasint,omitempty"`
	// Answer ends the open call of each rank whose token is in For.
	Answer *Answer  `cbor:"5,keyasint,omitempty"`
	For    []uint64 `cbor:"6,keyasint,omitempty"`
	// Routes are for the seat's host, and go with an Order. Race is as in a Packet.
	Routes *Routes `cbor:"7,keyasint,omitempty"`
	Race   uint32  `cbor:"8,keyasint,omitempty"`
}

// Start runs a rank from its beginning.
type Start struct {
	Token uint64 `cbor:"1,keyasint"`
	Rank  int    `cbor:"2,keyasint,omitempty"`
	Size  int    `cbor:"3,keyasint"`
	// Logged is how many of the rank's calls will repeat those of an earlier run.
	Logged int `cbor:"4,keyasint,omitempty"`
	// Clock is the job's age in seconds.
	Clock float64 `cbor:"5,keyasint,omitempty"`
	// Matches says that the rank may call Match, which a home of release 1 doesn't know.
	Matches bool `cbor:"6,keyasint,omitempty"`
}

// Entry is a call that a rank has made. It is stored with checkpoints.
type Entry struct {
	_      struct{} `cbor:",toarray"`
	Digest uint64
	Name   string
	Answer *Answer // nil while the call is open
}

// Unread is a message that has been sent and not yet received. It is stored with checkpoints.
type Unread struct {
	_      struct{} `cbor:",toarray"`
	Serial uint64   // in the order of arrival
	Group  int
	// From is the sender's place in the group. Sender and To are ranks of the whole job.
	From, Sender, To int
	Tag              int
	Type             string
	Data             []byte
}
