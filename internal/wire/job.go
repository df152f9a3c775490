package wire

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/blob"
	"github.com/javelin/javelin/internal/guest"
	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/lease"
)

// JobID is drawn at random by the client.
type JobID string

// Spec is what a job runs, and how.
type Spec struct {
	Job    guest.Job    `cbor:"1,keyasint"`
	Policy deque.Policy `cbor:"2,keyasint,omitempty"`
}

// Guest is a client's program for one platform.
type Guest struct {
	Platform  string             `cbor:"1,keyasint"`
	Hash      blob.Hash          `cbor:"2,keyasint"`
	Size      int64              `cbor:"3,keyasint"`
	Signature identity.Signature `cbor:"4,keyasint"`
}

// Printed is what pieces printed, and how many bytes of it were lost on the way.
type Printed struct {
	Text    []byte `cbor:"1,keyasint,omitempty"`
	Dropped uint64 `cbor:"2,keyasint,omitempty"`
}

// Request opens a client's stream.
type Request struct {
	// Upload gets a Receipt. If that says so, the guest's bytes follow, and another Receipt.
	Upload *Guest `cbor:"1,keyasint,omitempty"`
	// Open starts a job, or resumes it. FromClient and ToClient messages follow.
	Open *Open `cbor:"2,keyasint,omitempty"`
}

// Receipt answers an Upload or a Fetch.
type Receipt struct {
	Refusal *Refusal `cbor:"1,keyasint,omitempty"`
	Send    bool     `cbor:"2,keyasint,omitempty"`
}

// Open attaches a stream to a job.
type Open struct {
	ID   JobID `cbor:"1,keyasint"`
	Spec Spec  `cbor:"2,keyasint"`
	// Resume says that the broker has had this job, and must not start it again.
	Resume bool `cbor:"3,keyasint,omitempty"`
	// Received is the number of the last delivery that the client has.
	Received uint64 `cbor:"4,keyasint,omitempty"`
}

// FromClient travels on a job's stream.
type FromClient struct {
	Feed     *Feed  `cbor:"1,keyasint,omitempty"`
	Received uint64 `cbor:"2,keyasint,omitempty"`
	// Close forgets the job, finished or not.
	Close bool `cbor:"3,keyasint,omitempty"`
}

// FeedWindow is how many feeds may await their acknowledgement.
const FeedWindow = 4

// Feed adds roots to a job. Feeds are numbered from 1, so a repeat is harmless.
type Feed struct {
	Seq   uint64   `cbor:"1,keyasint"`
	Roots [][]byte `cbor:"2,keyasint,omitempty"`
	Last  bool     `cbor:"3,keyasint,omitempty"`
}

// ToClient travels on a job's stream.
type ToClient struct {
	Refusal  *Refusal  `cbor:"1,keyasint,omitempty"`
	Fed      uint64    `cbor:"2,keyasint,omitempty"`
	Printed  *Printed  `cbor:"3,keyasint,omitempty"`
	Progress *Progress `cbor:"4,keyasint,omitempty"`
	Delivery *Delivery `cbor:"5,keyasint,omitempty"`
}

// Delivery is numbered from 1, and kept until the client has it.
type Delivery struct {
	Seq      uint64 `cbor:"1,keyasint"`
	Outputs  []byte `cbor:"2,keyasint,omitempty"`
	Failures []byte `cbor:"3,keyasint,omitempty"`
	End      *End   `cbor:"4,keyasint,omitempty"`
}

// End is a job's last delivery.
type End struct {
	Result   []byte         `cbor:"1,keyasint,omitempty"`
	Fatal    *lease.Failure `cbor:"2,keyasint,omitempty"`
	Progress Progress       `cbor:"3,keyasint"`
}

// Progress is how far a job has come.
type Progress struct {
	Leaves    uint64  `cbor:"1,keyasint,omitempty"`
	Share     float64 `cbor:"2,keyasint,omitempty"`
	Hosts     int     `cbor:"3,keyasint,omitempty"`
	HostsUsed int     `cbor:"4,keyasint,omitempty"`
	Steals    uint64  `cbor:"5,keyasint,omitempty"`
	Requeued  uint64  `cbor:"6,keyasint,omitempty"`
	// Waiting says why no host runs the job.
	Waiting string `cbor:"7,keyasint,omitempty"`
	// Lacking lists the platforms of hosts for which the job has no guest.
	Lacking []string `cbor:"8,keyasint,omitempty"`
}

// ToHost travels on a host's first stream.
type ToHost struct {
	Job   JobID        `cbor:"1,keyasint"`
	Start *Start       `cbor:"2,keyasint,omitempty"`
	Allot *Allot       `cbor:"3,keyasint,omitempty"`
	Order *lease.Order `cbor:"4,keyasint,omitempty"`
	End   bool         `cbor:"5,keyasint,omitempty"`
}

// Start links the host's level of a job to the broker's.
type Start struct {
	Spec  Spec   `cbor:"1,keyasint"`
	Guest Guest  `cbor:"2,keyasint"`
	Run   string `cbor:"3,keyasint"`
}

// Allot is the number of a host's slots that a job is to have.
type Allot struct {
	Slots int `cbor:"1,keyasint,omitempty"`
	// Within, unless zero, is how long a slot that must leave may go on with its leaf.
	Within time.Duration `cbor:"2,keyasint,omitempty"`
}

// FromHost travels on a host's first stream.
type FromHost struct {
	Job     JobID         `cbor:"1,keyasint"`
	Report  *lease.Report `cbor:"2,keyasint,omitempty"`
	Printed *Printed      `cbor:"3,keyasint,omitempty"`
	Unfit   *Unfit        `cbor:"4,keyasint,omitempty"`
}

// Unfit says that a host can't start a job's slots.
type Unfit struct {
	Cause  string `cbor:"1,keyasint"`
	Stderr string `cbor:"2,keyasint,omitempty"`
	// GuestsFault says that the program ended before it served.
	GuestsFault bool `cbor:"3,keyasint,omitempty"`
}

// Fetch opens a host's further streams. It gets a Receipt, and then the job's guest.
type Fetch struct {
	Job JobID `cbor:"1,keyasint"`
}
