package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/spec"
)

// JobID is drawn at random by the client, and stays when the job moves.
type JobID string

// Spec is what a job runs, and how.
type Spec struct {
	Job    spec.Job     `cbor:"1,keyasint"`
	Policy lease.Policy `cbor:"2,keyasint,omitempty"`
	// LeafTimeout and Memory, unless zero, are a leaf's time limit and its need in bytes.
	LeafTimeout time.Duration `cbor:"3,keyasint,omitempty"`
	Memory      int64         `cbor:"4,keyasint,omitempty"`
	// OneClass keeps the job to hosts of one Class, which its home chooses.
	OneClass bool  `cbor:"5,keyasint,omitempty"`
	Class    Class `cbor:"6,keyasint,omitempty"`
	// Member says that the client is the first of the job's ranks.
	Member bool    `cbor:"7,keyasint,omitempty"`
	Verify *Verify `cbor:"8,keyasint,omitempty"`
	// Report asks for the timeline with the End.
	Report bool `cbor:"9,keyasint,omitempty"`
	// Pool says that the job is a Map whose items have priorities, can be cancelled, and under a name are kept by key.
	Pool bool `cbor:"10,keyasint,omitempty"`
	// Platform, unless empty, is that of the native programs that the job's leaves run.
	Platform string `cbor:"11,keyasint,omitempty"`
	// Offices says that the job's guests can pass their ranks' messages among themselves.
	Offices bool `cbor:"12,keyasint,omitempty"`
}

// Verify is how a job's hosts are checked: see jury.Config.
type Verify struct {
	Quorum int  `cbor:"1,keyasint"`
	Spot   bool `cbor:"2,keyasint,omitempty"`
	Equal  bool `cbor:"3,keyasint,omitempty"`
}

// Class is a host's platform and, after a space, the processor features that change arithmetic.
type Class string

// Platform is the GOOS/GOARCH of the class's guests.
func (c Class) Platform() string {
	platform, _, _ := strings.Cut(string(c), " ")
	return platform
}

// Guest is a client's program for one platform.
type Guest struct {
	Platform  string               `cbor:"1,keyasint"`
	Hash      Hash                 `cbor:"2,keyasint"`
	Size      int64                `cbor:"3,keyasint"`
	Signature membership.Signature `cbor:"4,keyasint"`
}

// Printed is what pieces printed, and how many bytes of it were lost on the way.
type Printed struct {
	Text    []byte `cbor:"1,keyasint,omitempty"`
	Dropped uint64 `cbor:"2,keyasint,omitempty"`
	// Items are those of which one printed the text, if that is known. The host's broker fills in Host.
	Items spec.Span `cbor:"3,keyasint,omitzero"`
	Host  string    `cbor:"4,keyasint,omitempty"`
	// Profile comes alone. It is a stretch of one slot's CPU time, in pprof's format.
	Profile []byte `cbor:"5,keyasint,omitempty"`
	// OnlyKept marks a command's standard output, which the client gets with the result.
	OnlyKept bool `cbor:"6,keyasint,omitempty"`
}

// Size is the memory that p is charged for while it waits.
func (p *Printed) Size() int {
	const overhead = 64
	return overhead + len(p.Text) + len(p.Host) + len(p.Profile)
}

// Chunk asks for a chunk of data, which follows a Receipt that says Send.
type Chunk struct {
	Job  JobID `cbor:"1,keyasint,omitempty"` // unless a client asks
	Hash Hash  `cbor:"2,keyasint"`
	// Put, unless zero, offers the chunk instead, and is its size. Another Receipt follows its bytes.
	Put int `cbor:"3,keyasint,omitempty"`
	// Release, from a client, instead lets all its inputs be evicted.
	Release bool `cbor:"4,keyasint,omitempty"`
	// Final, with Release, says that the program is ending, and will read none of its pieces' outputs.
	Final bool `cbor:"5,keyasint,omitempty"`
	// Spare marks a part of a checkpoint. The home keeps it only while it has room, and asks no client for it.
	Spare bool `cbor:"6,keyasint,omitempty"`
	// Sync, from a client that is about to leave, instead has all its inputs written to the disk.
	Sync bool `cbor:"7,keyasint,omitempty"`
}

// Receipt answers an Upload, a Fetch or a Chunk.
type Receipt struct {
	Refusal *Refusal `cbor:"1,keyasint,omitempty"`
	Send    bool     `cbor:"2,keyasint,omitempty"`
	Size    int      `cbor:"3,keyasint,omitempty"` // of the chunk that follows
}

// Hash is the SHA-256 of a guest or of a chunk of data.
type Hash [sha256.Size]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }
