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
	Enrol     *Enrol     `cbor:"1,keyasint,omitempty"`
	Register  *Register  `cbor:"2,keyasint,omitempty"`
	Lookup    *Lookup    `cbor:"3,keyasint,omitempty"`
	Replicate *Replicate `cbor:"4,keyasint,omitempty"`
	// Introduce is one name server's word to another of where it is.
	Introduce *identity.NameServer `cbor:"5,keyasint,omitempty"`
}

// Enrol trades an invite's secret for a certificate.
type Enrol struct {
	Role   identity.Role `cbor:"1,keyasint"`
	Secret []byte        `cbor:"2,keyasint"`
	Key    []byte        `cbor:"3,keyasint"`
}

// Replicate trades the secret of a name server's invite for the network's authority.
type Replicate struct {
	Secret []byte `cbor:"1,keyasint"`
}

// Register lists a broker, or renews its listing.
type Register struct {
	// Address with no host part stands for the address that the request came from.
	Address   string `cbor:"1,keyasint"`
	Room      int    `cbor:"2,keyasint,omitempty"` // for hosts
	Leaving   bool   `cbor:"3,keyasint,omitempty"`
	Secondary bool   `cbor:"4,keyasint,omitempty"`
	// Gossip is where the broker gossips, once it does.
	Gossip string `cbor:"5,keyasint,omitempty"`
}

// Lookup asks for a few brokers to choose from, or for all.
type Lookup struct {
	All bool `cbor:"1,keyasint,omitempty"`
	// Primary leaves secondaries out of the few. For a client they always are.
	Primary bool `cbor:"2,keyasint,omitempty"`
}

// Answer is the BNS's reply.
type Answer struct {
	Refusal     *Refusal `cbor:"1,keyasint,omitempty"`
	Certificate []byte   `cbor:"2,keyasint,omitempty"`
	// Brokers are those looked up or, after a Register, all that are listed.
	Brokers []Listing `cbor:"3,keyasint,omitempty"`
	// NameServers are all of the network's, the one that answers first.
	NameServers []identity.NameServer `cbor:"4,keyasint,omitempty"`
	Registered  *Registered           `cbor:"5,keyasint,omitempty"`
	// Authority answers Replicate. It holds every secret of the network.
	Authority []byte `cbor:"6,keyasint,omitempty"`
	// Seeds are gossip addresses, for brokers and name servers.
	Seeds []string `cbor:"7,keyasint,omitempty"`
}

// Registered is what only a listed broker is told.
type Registered struct {
	Address   string             `cbor:"1,keyasint"` // as listed
	GossipKey identity.GossipKey `cbor:"2,keyasint"`
	// Partial says that the name service has just started, and may not have heard from every broker.
	Partial bool `cbor:"3,keyasint,omitempty"`
}

// RenewEvery is how often a broker registers.
const RenewEvery = 2 * time.Second

// MaxAddress bounds a HOST:PORT.
const MaxAddress = 300

// Listing describes a broker.
type Listing struct {
	Address   string `cbor:"1,keyasint"`
	Secondary bool   `cbor:"2,keyasint,omitempty"`
	Room      int    `cbor:"3,keyasint,omitempty"` // for hosts
}
