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

// Listing describes a broker.
type Listing struct {
	Address   string `cbor:"1,keyasint"`
	Secondary bool   `cbor:"2,keyasint,omitempty"`
	Room      int    `cbor:"3,keyasint,omitempty"` // for hosts
}
