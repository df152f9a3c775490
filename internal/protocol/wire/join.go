// Package wire defines the messages between members. A message with several
// pointer fields is a choice of one. Fields may be added, but never renumbered:
// a reader skips those that it doesn't know.
package wire

import (
	"errors"
	"time"

	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/plain"
)

// Refusal is a server's no, worded for the person at the other end.
type Refusal struct {
	Reason  string `cbor:"1,keyasint"` // one word, for metrics
	Message string `cbor:"2,keyasint"`
	// Final says that trying again won't help.
	Final bool `cbor:"3,keyasint,omitempty"`
}

func (r *Refusal) Error() string { return plain.Line(r.Message, 1000) }

// RefusedFor reports whether err is a Refusal with this reason.
func RefusedFor(err error, reason string) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && refusal.Reason == reason
}

// Query is the one request on a connection to the BNS.
type Query struct {
	Enrol     *Enrol     `cbor:"1,keyasint,omitempty"`
	Register  *Register  `cbor:"2,keyasint,omitempty"`
	Lookup    *Lookup    `cbor:"3,keyasint,omitempty"`
	Replicate *Replicate `cbor:"4,keyasint,omitempty"`
	// Introduce is one name server's word to another of where it is.
	Introduce *membership.NameServer `cbor:"5,keyasint,omitempty"`
	// Has goes with Introduce.
	Has Has `cbor:"6,keyasint,omitzero"`
}

// Has is what a name server has of another's records: the digest of the rules, and so many entries of the roll.
type Has struct {
	Rules   string `cbor:"1,keyasint,omitempty"`
	Entries int    `cbor:"2,keyasint,omitempty"`
}

// Records are what it lacks. Next is its new count of entries.
type Records struct {
	Rules   *membership.Rules  `cbor:"1,keyasint,omitempty"`
	Entries []membership.Entry `cbor:"2,keyasint,omitempty"`
	Next    int                `cbor:"3,keyasint,omitempty"`
}

// The reasons for a refusal that any member acts on.
const (
	ReasonBarred  = "barred"  // it is revoked or banned
	ReasonExpired = "expired" // its certificate must be renewed first
)

// Enrol trades an invite's secret for a certificate. A broker needs no secret to enrol a browser's host.
type Enrol struct {
	Role   membership.Role `cbor:"1,keyasint"`
	Secret []byte          `cbor:"2,keyasint"`
	Key    []byte          `cbor:"3,keyasint"`
	Name   string          `cbor:"4,keyasint,omitempty"`
	// Try only asks whether the invite would do, and for the brokers.
	Try bool `cbor:"5,keyasint,omitempty"`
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
	// Rules is the digest that this name server last gave, and Bans are those that no name server has listed.
	Rules string               `cbor:"6,keyasint,omitempty"`
	Bans  []membership.Verdict `cbor:"7,keyasint,omitempty"`
}

// Lookup asks for a few brokers to choose from, or for all.
type Lookup struct {
	All bool `cbor:"1,keyasint,omitempty"`
	// Primary leaves secondaries out of the few. For a client they always are.
	Primary bool `cbor:"2,keyasint,omitempty"`
}

// Answer is the BNS's reply.
type Answer struct {
	Refusal *Refusal `cbor:"1,keyasint,omitempty"`
	// Certificate answers Enrol, and comes unasked when a member's is due for renewal.
	Certificate []byte `cbor:"2,keyasint,omitempty"`
	// Brokers are those looked up or, after a Register, all that are listed.
	Brokers []Listing `cbor:"3,keyasint,omitempty"`
	// NameServers are all of the network's, the one that answers first.
	NameServers []membership.NameServer `cbor:"4,keyasint,omitempty"`
	Registered  *Registered             `cbor:"5,keyasint,omitempty"`
	// Authority answers Replicate. It holds every secret of the network.
	Authority []byte `cbor:"6,keyasint,omitempty"`
	// Seeds are gossip addresses, for brokers and name servers.
	Seeds []string `cbor:"7,keyasint,omitempty"`
	// Records answer Replicate and Introduce.
	Records *Records `cbor:"8,keyasint,omitempty"`
	// Barred are the IDs of revoked brokers.
	Barred []string `cbor:"9,keyasint,omitempty"`
}

// Registered is what only a listed broker is told.
type Registered struct {
	Address   string               `cbor:"1,keyasint"` // as listed
	GossipKey membership.GossipKey `cbor:"2,keyasint"`
	// Partial says that the name service has just started, and may not have heard from every broker.
	Partial bool `cbor:"3,keyasint,omitempty"`
	// Verdicts come if the digest of the Rules is news.
	Rules    string              `cbor:"4,keyasint,omitempty"`
	Verdicts membership.Verdicts `cbor:"5,keyasint,omitempty"`
	// About comes with them, unless the name server is of release 1.
	About *membership.About `cbor:"6,keyasint,omitempty"`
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
