// Package guest is what runs in a slot: a depth-first walk over a private stack
// of Go values, and its talk with the host. [Tether] is the host's end of that talk.
//
// The guest calls and the host replies, strictly in turn, so a guest needs no
// second thread. It holds one piece of the ledger at a time. That piece is not
// one of the researcher's values but a stretch of a walk: see [segment].
package guest

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// A job's description travels from the client to each guest, so package spec defines it.
type (
	// Job tells a guest how to read the pieces that follow.
	Job = spec.Job
	// Mode is what a job does with its pieces.
	Mode = spec.Mode
	// Flag is one call of a flag's Set method.
	Flag = spec.Flag
)

// The modes, one for each call in package client.
const (
	Run  = spec.Run
	Each = spec.Each
	Map  = spec.Map
)

// Call is a guest's message. With no Tree it only asks for news; a guest that
// holds nothing is answered when there is a piece for it.
type Call struct {
	// Tree is what the held piece has become. Its IDs are left to the host.
	Tree     []lease.Node    `cbor:"1,keyasint,omitempty"`
	Outputs  []byte          `cbor:"2,keyasint,omitempty"`
	Failures []lease.Failure `cbor:"3,keyasint,omitempty"`
	Fatal    *lease.Failure  `cbor:"4,keyasint,omitempty"`
	Leaves   uint64          `cbor:"5,keyasint,omitempty"`
	Share    float64         `cbor:"6,keyasint,omitempty"`
	// Exact says that just one step runs before the next call, so a crash is its fault.
	Exact bool `cbor:"7,keyasint,omitempty"`
	// Printed comes from a runner, not from the guest, and gets no reply.
	Printed []byte        `cbor:"8,keyasint,omitempty"`
	Longest time.Duration `cbor:"9,keyasint,omitempty"`
	// Within says that the call comes from inside a leaf, which goes on afterwards.
	Within bool `cbor:"10,keyasint,omitempty"`
	// Aside comes alone, from inside any step. Every other call releases the slot's locks.
	Aside  *Aside        `cbor:"11,keyasint,omitempty"`
	Commit *lease.Commit `cbor:"12,keyasint,omitempty"`
	// Retry hands the piece back as it was last reported.
	Retry bool `cbor:"13,keyasint,omitempty"`
	// Steps are those of a Trial, and Short says that it gave up before it had made all that it was asked for.
	Steps int  `cbor:"14,keyasint,omitempty"`
	Short bool `cbor:"15,keyasint,omitempty"`
	// Pieces counts those that a Far guest has received.
	Pieces uint64 `cbor:"16,keyasint,omitempty"`
	// Item, unless zero, is one more than the position of the only item that runs before the next call.
	Item int `cbor:"17,keyasint,omitempty"`
	// Profile is a stretch of the slot's CPU time, in pprof's format.
	Profile []byte `cbor:"18,keyasint,omitempty"`
	// Stumbled hands the piece back as a crash would. Only a host's own walk says so: see ServeItems.
	Stumbled *lease.Failure `cbor:"-"`
	// Busy is the slot's time since its last Tree. The host sets it.
	Busy time.Duration `cbor:"-"`
}

// Aside is a request from inside a step. At most one field is set, and with none it only asks for the scores.
type Aside struct {
	Ask   *lease.Ask   `cbor:"1,keyasint,omitempty"`
	Offer *lease.Offer `cbor:"2,keyasint,omitempty"`
	// Read is answered with the range's bytes, as far as its first chunk has them.
	Read *Range `cbor:"3,keyasint,omitempty"`
	// Put is a chunk for the home to store. It is answered with its hash.
	Put []byte `cbor:"4,keyasint,omitempty"`
	// Post is answered with Letters.
	Post *Post `cbor:"5,keyasint,omitempty"`
	// Command is an encoded task.Call, and is answered with a task.Answer. The host's scheduler never hears of it.
	Command []byte `cbor:"6,keyasint,omitempty"`
}

// needsAnswer is false for a nil Aside, and for one that only asks for the scores.
func (a *Aside) needsAnswer() bool {
	return a != nil && (a.Ask != nil || a.Offer != nil || a.Read != nil || a.Put != nil || a.Post != nil || a.Command != nil)
}

// Post carries the calls of a slot's ranks. A slot's first Post opens its seat.
type Post struct {
	Calls []ranks.Call `cbor:"1,keyasint,omitempty"`
	// Wait holds the reply until there is a letter.
	Wait   bool  `cbor:"2,keyasint,omitempty"`
	Memory int64 `cbor:"3,keyasint,omitempty"`

	// The rest is only for a host whose replies say that it Routes.

	// OneWay asks for no reply at all.
	OneWay bool `cbor:"4,keyasint,omitempty"`
	// Idle, with Wait, is for the home if no letter comes for a moment.
	Idle *office.Idle `cbor:"5,keyasint,omitempty"`
	// InRank says that a rank is computing meanwhile.
	InRank bool `cbor:"6,keyasint,omitempty"`
	// MayBeBrief lets the post, and then its reply, travel in the form that brief.go defines.
	MayBeBrief bool `cbor:"-"`
	// Shares, in a brief post that a host has read, lets the reply use the memory that it shares with the guest.
	Shares bool `cbor:"-"`
}

// Post returns nil unless the call is one.
func (c *Call) Post() *Post {
	if c.Aside == nil {
		return nil
	}
	return c.Aside.Post
}

// Range is a part of some data.
type Range struct {
	Data   port.Data `cbor:"1,keyasint"`
	Offset int64     `cbor:"2,keyasint,omitempty"`
	Size   int       `cbor:"3,keyasint"`
}

// Reply is the host's answer.
type Reply struct {
	Job *Job `cbor:"1,keyasint,omitempty"`
	// Piece replaces whatever the guest was doing.
	Piece *lease.Node `cbor:"2,keyasint,omitempty"`
	// Publish asks for some work to offer to thieves, and Yield for all of it.
	Publish bool `cbor:"3,keyasint,omitempty"`
	Yield   bool `cbor:"4,keyasint,omitempty"`
	// Memory, with Job, is the slot's limit in bytes.
	Memory int64 `cbor:"5,keyasint,omitempty"`
	// Answer is the outcome of the call's Aside.
	Answer *lease.Answer `cbor:"6,keyasint,omitempty"`
	// Scores are those of the job's bounds, when they have changed.
	Scores  []lease.Offer  `cbor:"7,keyasint,omitempty"`
	Letters []ranks.Letter `cbor:"8,keyasint,omitempty"`
	// Share, with Job and unless zero, is the slot's percent of a core.
	Share int `cbor:"9,keyasint,omitempty"`
	// Printed says that the guest has printed since the last reply.
	Printed bool `cbor:"10,keyasint,omitempty"`
	// StoodStill is the time since the last call that is not to count against a leaf's deadline, as when the slot was frozen.
	StoodStill time.Duration `cbor:"11,keyasint,omitempty"`
	// Routes, in the reply to a Post, says that the host takes all of a Post's fields.
	Routes bool `cbor:"12,keyasint,omitempty"`
}

// A piece that crashes its slot is retried with ever shorter strides between
// reports. At this suspicion they are one step long, and each further crash is one of that step's tries.
const suspectStep = 3

// suspectGuilty is the suspicion at which a step has had all its tries.
func suspectGuilty(tries int) int { return suspectStep + tries }

// suspectHopeless is the suspicion at which even naming the guilty step has crashed.
func suspectHopeless(tries int) int { return suspectGuilty(tries) + 2 }

func suspicion(n *lease.Node) int {
	if n.Trouble == nil {
		return 0
	}
	return n.Trouble.Suspicion
}
