// Package wire defines the messages between members. A message with several
// pointer fields is a choice of one. Fields may be added, but never renumbered:
// a reader skips those that it doesn't know.
package wire

import (
	"time"

	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/plain"
)

// Refusal is a server's no, worded for the person at the other end.
type Refusal struct {
	Reason  string `cbor:"1,keyasint"` // one word, for metrics
	Message string `cbor:"2,keyasint"`
	// Final says that trying again won't help.
	Final bool `cbor:"3,keyasint,omitempty"`
}

func (r *Refusal) Error() string { return plain.Line(r.Message, 1000) }

// Query is the one request on a connection to the BNS.
type Query struct {
	Enrol    *Enrol    `cbor:"1,keyasint,omitempty"`
	Register *Register `cbor:"2,keyasint,omitempty"`
	Lookup   *Lookup   `cbor:"3,keyasint,omitempty"`
}

// Enrol trades an invite's secret for a certificate.
type Enrol struct {
	Role   identity.Role `cbor:"1,keyasint"`
	Secret []byte        `cbor:"2,keyasint"`
	Key    []byte        `cbor:"3,keyasint"`
}

// Register lists a broker, or renews its listing.
type Register struct {
	// Address with no host part stands for the address that the request came from.
	Address string `cbor:"1,keyasint"`
	Room    int    `cbor:"2,keyasint,omitempty"` // for hosts
	Leaving bool   `cbor:"3,keyasint,omitempty"`
}

// Lookup asks for a few brokers to choose from, or for all.
type Lookup struct {
	All bool `cbor:"1,keyasint,omitempty"`
}

// Answer is the BNS's reply.
type Answer struct {
	Refusal     *Refusal `cbor:"1,keyasint,omitempty"`
	Certificate []byte   `cbor:"2,keyasint,omitempty"`
	// Brokers are addresses. After a Register, it is the one that was listed.
	Brokers []string `cbor:"3,keyasint,omitempty"`
	// RenewIn is when a broker should register again.
	RenewIn time.Duration `cbor:"4,keyasint,omitempty"`
}

// Hello opens a connection to a broker. After the Welcome, a host's or client's becomes a session.
type Hello struct {
	Name   string       `cbor:"1,keyasint,omitempty"`
	Host   *HostHello   `cbor:"2,keyasint,omitempty"`
	Client *ClientHello `cbor:"3,keyasint,omitempty"`
	Status bool         `cbor:"4,keyasint,omitempty"`
}

// HostHello is what a host lends.
type HostHello struct {
	Slots    int    `cbor:"1,keyasint"`
	Platform string `cbor:"2,keyasint"`
	// Jobs are those that it went on with while it was away, and their slots.
	Jobs map[JobID]int `cbor:"3,keyasint,omitempty"`
}

// ClientHello names one run of a client program.
type ClientHello struct {
	Run     string `cbor:"1,keyasint"`
	Program string `cbor:"2,keyasint"`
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
}

// Label is how a member is shown: its own choice of name, and enough of its ID to tell it apart.
func Label(name string, peer identity.Peer) string {
	return plain.Line(name, 64) + "-" + peer.ID[:4]
}
