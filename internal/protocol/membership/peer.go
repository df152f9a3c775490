// Package membership defines the records of who may take part in a network: roles, the terms of invites,
// and the verdicts that bar members. Package identity proves who a member is, and package members stores the records.
//
// Name servers are equals, so each list here merges with another's copy in any order.
package membership

import (
	"cmp"
	"crypto/ed25519"
	"slices"
	"time"
)

// Role is what a member may do.
type Role string

// The roles.
const (
	BNS    Role = "bns"
	Broker Role = "broker"
	Host   Role = "host"
	Client Role = "client"
)

// Invited lists the roles that enrol. A BNS replicates instead.
func Invited() []Role { return []Role{Broker, Host, Client} }

// Peer is who a certificate names.
type Peer struct {
	Role Role
	ID   string // derived from the key
	// Invite is the name, if any, that the operator gave the invite.
	Invite string
	Key    ed25519.PublicKey
	// Expires is the end of the certificate that the peer showed.
	Expires time.Time
}

// Researcher is who a client counts as. All who share a named invite are one, since any of them can make more keys.
func (p Peer) Researcher() string { return cmp.Or(p.Invite, p.ID) }

// Among reports whether a list has p's ID or the name of its invite.
func (p Peer) Among(names []string) bool {
	return slices.Contains(names, p.ID) || slices.Contains(names, p.Researcher())
}

// Expired reports whether the certificate that p showed is too old to use.
func (p Peer) Expired(now time.Time) bool { return now.After(p.Expires) }

// renewWithin is the last two thirds of a certificate's life.
const renewWithin = 60 * 24 * time.Hour

// Due reports whether that certificate should be renewed.
func (p Peer) Due(now time.Time) bool { return p.Expired(now.Add(renewWithin)) }

// Signature is a client's word that it built a guest.
type Signature struct {
	Certificate []byte `cbor:"1,keyasint"`
	Proof       []byte `cbor:"2,keyasint"`
}

// GossipKey encrypts gossip. Whoever holds it can speak for any broker.
type GossipKey [32]byte

// NameServer is one holder of the authority. Its ID outlasts a change of address.
type NameServer struct {
	ID      string `json:"id" cbor:"1,keyasint"`
	Address string `json:"address" cbor:"2,keyasint"`
}
