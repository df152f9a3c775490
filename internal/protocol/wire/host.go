package wire

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/spec"
)

// A broker lends its hosts to another broker's jobs over the same messages that
// a host uses. It divides its own slots, so it gets a Demand where a host gets an Allot.

// ToHost travels on the first stream of a host or a lending broker.
type ToHost struct {
	Job    JobID        `cbor:"1,keyasint"`
	Start  *Start       `cbor:"2,keyasint,omitempty"`
	Allot  *Allot       `cbor:"3,keyasint,omitempty"`
	Order  *lease.Order `cbor:"4,keyasint,omitempty"`
	End    bool         `cbor:"5,keyasint,omitempty"`
	Demand *Demand      `cbor:"6,keyasint,omitempty"`
	// Guests can be fetched. A host gets just its own, with the Start.
	Guests  []Guest       `cbor:"7,keyasint,omitempty"`
	Answer  *lease.Answer `cbor:"8,keyasint,omitempty"`
	Scores  []lease.Offer `cbor:"9,keyasint,omitempty"`
	Letters []mail.Letter `cbor:"10,keyasint,omitempty"`
	// Juror is the host below that a verified job's Order is for. With no Order, it is to sit the job out for a moment.
	Juror string `cbor:"11,keyasint,omitempty"`
	// Face is of the network, and not of a job. Purpose is that of the job's researcher, with a Start or when it changes.
	Face    *membership.Face `cbor:"12,keyasint,omitempty"`
	Purpose *string          `cbor:"13,keyasint,omitempty"`
	// Circle goes only to a host that has offered direct links.
	Circle *Circle `cbor:"14,keyasint,omitempty"`
}

// Start links the child's level of a job to the parent's.
type Start struct {
	Spec  Spec   `cbor:"1,keyasint"`
	Run   string `cbor:"2,keyasint"`
	Epoch uint32 `cbor:"3,keyasint,omitempty"`
	// Scores are those of the job's bounds so far.
	Scores []lease.Offer `cbor:"4,keyasint,omitempty"`
	// Owner is the client's ID, and Researcher who that counts as.
	Owner      string `cbor:"5,keyasint,omitempty"`
	Researcher string `cbor:"6,keyasint,omitempty"`
	Program    string `cbor:"7,keyasint,omitempty"`
}

// Allot is the number of a host's slots that a job is to have.
type Allot struct {
	Slots int `cbor:"1,keyasint,omitempty"`
	// Within, unless zero, is how long a slot that must leave may go on with its leaf. That is then frozen, or else lost.
	Within time.Duration `cbor:"2,keyasint,omitempty"`
}

// Demand is a job's claim on slots.
type Demand struct {
	Spare      bool `cbor:"1,keyasint,omitempty"`
	Background bool `cbor:"2,keyasint,omitempty"`
	Paused     bool `cbor:"3,keyasint,omitempty"`
	// Well says that the job runs without crashes somewhere.
	Well bool `cbor:"4,keyasint,omitempty"`
	// Ticket orders the jobs that need all their slots at once, the lowest first.
	Ticket uint64 `cbor:"5,keyasint,omitempty"`
}

// FromHost travels on the first stream of a host or a lending broker.
type FromHost struct {
	Job     JobID         `cbor:"1,keyasint,omitempty"`
	Report  *lease.Report `cbor:"2,keyasint,omitempty"`
	Printed *Printed      `cbor:"3,keyasint,omitempty"`
	Unfit   *Unfit        `cbor:"4,keyasint,omitempty"`
	Usage   *Usage        `cbor:"5,keyasint,omitempty"`
	// Superseded says that the job has moved, and runs under this higher epoch.
	Superseded uint32 `cbor:"6,keyasint,omitempty"`
	// Census is of the link, not of a job.
	Census *Census `cbor:"7,keyasint,omitempty"`
	// Used is the ID of a host below that has finished a leaf of the job.
	Used  string       `cbor:"8,keyasint,omitempty"`
	Ask   *lease.Ask   `cbor:"9,keyasint,omitempty"`
	Offer *lease.Offer `cbor:"10,keyasint,omitempty"`
	Mail  *mail.Mail   `cbor:"11,keyasint,omitempty"`
	// Juror is the host below that has joined or left a verified job, or whose Report this is.
	Juror *Juror `cbor:"12,keyasint,omitempty"`
	// Leaving says that the host is only finishing its leaves.
	Leaving bool `cbor:"13,keyasint,omitempty"`
	// Activity may come with anything else.
	Activity []Activity `cbor:"14,keyasint,omitempty"`
	// Pause says that the host lends nothing more on this link.
	Pause Pause     `cbor:"15,keyasint,omitempty"`
	Long  *LongWork `cbor:"16,keyasint,omitempty"`
	// Traffic comes alone, and is what the host's direct links have carried since the last one.
	Traffic *Traffic `cbor:"17,keyasint,omitempty"`
}

// LongWork sums up a host's long leaves in one job, for its own broker. Each replaces the one before.
type LongWork struct {
	Running int `cbor:"1,keyasint,omitempty"`
	Frozen  int `cbor:"2,keyasint,omitempty"`
	// Youngest is for how long the latest of the running ones has run, and OldestFrozen the same of the first to be thawed.
	Youngest     time.Duration `cbor:"3,keyasint,omitempty"`
	OldestFrozen time.Duration `cbor:"4,keyasint,omitempty"`
	// Busy is the processor time that they have used since the last such message. No report will claim it again.
	Busy time.Duration `cbor:"5,keyasint,omitempty"`
}

// Activity is what one host's slots have done in a job. The host's broker fills in its name.
type Activity struct {
	Host   string           `cbor:"1,keyasint,omitempty"`
	Events []activity.Event `cbor:"2,keyasint,omitempty"`
	Left   bool             `cbor:"3,keyasint,omitempty"`
	// Held says that it left with work.
	Held bool `cbor:"4,keyasint,omitempty"`
	// Running, unless nil, replaces what the host last said that its slots are on.
	Running *Running `cbor:"5,keyasint,omitempty"`
}

// Running has, for each of a host's busy slots, the items among which it is.
type Running struct {
	Items []spec.Span `cbor:"1,keyasint,omitempty"`
}

// Juror is a host in a verified job.
type Juror struct {
	Host   HostInfo `cbor:"1,keyasint"`
	Joined bool     `cbor:"2,keyasint,omitempty"`
	Left   bool     `cbor:"3,keyasint,omitempty"`
}

// Census counts the slots on and below a broker.
type Census struct {
	Slots map[Class]int `cbor:"1,keyasint,omitempty"`
	// Groups give the terms of some or all of those slots.
	Groups []HostGroup `cbor:"2,keyasint,omitempty"`
}

// HostGroup counts the slots of the hosts that have the same terms.
type HostGroup struct {
	Terms `cbor:"1,keyasint"`
	Slots int `cbor:"2,keyasint"`
}

// Terms are what decides which jobs a host suits. Their meanings are as in a HostHello.
type Terms struct {
	Class       Class    `cbor:"1,keyasint"`
	Memory      int64    `cbor:"2,keyasint,omitempty"`
	UsualMemory int64    `cbor:"3,keyasint,omitempty"`
	Allow       []string `cbor:"4,keyasint,omitempty"`
	Features    Features `cbor:"5,keyasint,omitempty"`
	// Slots is how many the host has, if it can give one job's slot several of them.
	Slots int   `cbor:"6,keyasint,omitempty"`
	Disk  int64 `cbor:"7,keyasint,omitempty"`
	// Untold says that a lending broker has told only the class.
	Untold bool `cbor:"-"`
}

// Usage is what a job has on and below a broker.
type Usage struct {
	Hosts   int    `cbor:"1,keyasint,omitempty"`
	Slots   int    `cbor:"2,keyasint,omitempty"`
	Waiting string `cbor:"4,keyasint,omitempty"`
}

// Unfit says that a host can't start a job's slots.
type Unfit struct {
	Cause  string `cbor:"1,keyasint"`
	Stderr string `cbor:"2,keyasint,omitempty"`
	// GuestsFault says that the program ended before it served.
	GuestsFault bool `cbor:"3,keyasint,omitempty"`
}

// Fetch opens each further stream. It gets a Receipt, and then the job's guest.
type Fetch struct {
	Job      JobID  `cbor:"1,keyasint"`
	Platform string `cbor:"2,keyasint"`
	// Chunk, if set, is what the stream is for instead.
	Chunk *Chunk `cbor:"3,keyasint,omitempty"`
}

// HostInfo is a host as its broker knows it. Hosts of one Class compute the same bits.
type HostInfo struct {
	ID    string `cbor:"1,keyasint"`
	Name  string `cbor:"2,keyasint,omitempty"`
	Class string `cbor:"3,keyasint,omitempty"`
}
