package wire

import "github.com/javelin/javelin/internal/protocol/mail"

// PeerOffer is a host's word that it takes direct links.
type PeerOffer struct {
	// Addresses are each an IP address and a port.
	Addresses []string `cbor:"1,keyasint,omitempty"`
	// OutsidePort, unless zero, may be open at the address from which the broker sees the host, as when a router forwards it.
	OutsidePort uint16 `cbor:"2,keyasint,omitempty"`
	// Site is the same for hosts that are near each other. The host's broker works it out, and it doesn't travel.
	Site string `cbor:"-"`
}

// PeerCall opens a direct link, and gets a Receipt. What follows depends on the purpose.
type PeerCall struct {
	Job     JobID `cbor:"1,keyasint"`
	Purpose uint8 `cbor:"2,keyasint,omitempty"`
}

// Circle is the hosts, with the receiver, that share a job's chunks. Each replaces the one before.
// On a link between two of them, each Chunk gets a Receipt, and then its bytes.
type Circle struct {
	Cards []mail.Card `cbor:"1,keyasint,omitempty"`
}
