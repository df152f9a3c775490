package wire

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/activity"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/plain"
)

// Hello opens a connection to a broker. After the Welcome, a host's or client's becomes a session.
type Hello struct {
	Name   string       `cbor:"1,keyasint,omitempty"`
	Host   *HostHello   `cbor:"2,keyasint,omitempty"`
	Client *ClientHello `cbor:"3,keyasint,omitempty"`
	Status bool         `cbor:"4,keyasint,omitempty"`
	Lender *LenderHello `cbor:"5,keyasint,omitempty"`
	Cancel JobID        `cbor:"6,keyasint,omitempty"`
	// Credits is how many of the best accounts are to come with the Status.
	Credits int `cbor:"7,keyasint,omitempty"`
	// Recent needs a broker's rights, and asks for the last jobs that have ended too. A Timeline is for those, or a job's owner.
	Recent   bool           `cbor:"8,keyasint,omitempty"`
	Timeline *TimelineQuery `cbor:"9,keyasint,omitempty"`
	// Read is answered, after the Welcome, with Kept messages up to the Last.
	Read *Read `cbor:"10,keyasint,omitempty"`
	// History asks that the Status have the caller's jobs that have ended since this mark. A broker gets everyone's.
	History *HistoryMark `cbor:"11,keyasint,omitempty"`
	// Detail asks about one job, alone or with its Timeline.
	Detail JobID `cbor:"12,keyasint,omitempty"`
}

// TimelineQuery asks a job's home for some rows.
type TimelineQuery struct {
	Job   JobID `cbor:"1,keyasint"`
	First int   `cbor:"2,keyasint,omitempty"`
	Most  int   `cbor:"3,keyasint"`
}

// ClientHello names one run of a client program.
type ClientHello struct {
	Run     string `cbor:"1,keyasint"`
	Program string `cbor:"2,keyasint"`
	// Job is the name of its jobs, if they have one. Its data is kept as long as they are.
	Job string `cbor:"3,keyasint,omitempty"`
}

// MinTimeout is the shortest Timeout that a Welcome may set.
const MinTimeout = 100 * time.Millisecond

// Welcome is the broker's reply to a Hello.
type Welcome struct {
	Refusal *Refusal `cbor:"1,keyasint,omitempty"`
	// Timeout is the silence after which either end gives up on the other.
	Timeout time.Duration `cbor:"2,keyasint,omitempty"`
	// Grace is how long a job outlasts its client's connection.
	Grace time.Duration `cbor:"3,keyasint,omitempty"`
	// Platforms are those of the broker's hosts, the one with most slots first.
	Platforms []string `cbor:"4,keyasint,omitempty"`
	Status    *Status  `cbor:"5,keyasint,omitempty"`
	// Others are the other brokers that this one knows, with a Refusal too.
	Others []Listing `cbor:"6,keyasint,omitempty"`
	// DataDisk is a broker's space for data.
	DataDisk int64          `cbor:"7,keyasint,omitempty"`
	Timeline *activity.View `cbor:"8,keyasint,omitempty"`
	Features Features       `cbor:"9,keyasint,omitempty"`
	Detail   *JobDetail     `cbor:"10,keyasint,omitempty"`
}

// Label is how a member is shown: its own choice of name, and enough of its ID to tell it apart.
func Label(name string, peer membership.Peer) string {
	return plain.Line(name, 64) + "-" + peer.ID[:4]
}
