package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
)

// Peer is who a certificate names.
type Peer struct {
	Role Role
	ID   string // derived from the key
	key  ed25519.PublicKey
}

// Member is this process's own identity in a network.
type Member struct {
	Peer
	private   ed25519.PrivateKey
	cert      *x509.Certificate
	authority *x509.Certificate
}

// NewKey returns a random key.
func NewKey() ed25519.PrivateKey {
	seed := make([]byte, ed25519.SeedSize)
	rand.Read(seed)
	return ed25519.NewKeyFromSeed(seed)
}

// PublicKey returns the public half of key.
func PublicKey(key ed25519.PrivateKey) ed25519.PublicKey {
	return ed25519.PublicKey(key[ed25519.SeedSize:])
}

// NewMember checks that a key, its certificate and the authority's belong together.
func NewMember(seed, certificate, authority []byte) (m *Member, err error) {
	m = &Member{}
	if m.private, m.cert, err = parseKeyPair(seed, certificate); err != nil {
		return nil, err
	}
	if m.authority, err = x509.ParseCertificate(authority); err != nil {
		return nil, err
	}
	m.Peer, err = verify(m.cert, m.authority)
	return m, err
}

func parseKeyPair(seed, certificate []byte) (ed25519.PrivateKey, *x509.Certificate, error) {
	cert, err := x509.ParseCertificate(certificate)
	if err != nil {
		return nil, nil, err
	}
	if len(seed) != ed25519.SeedSize || !PublicKey(ed25519.NewKeyFromSeed(seed)).Equal(cert.PublicKey) {
		return nil, nil, errors.New("the key doesn't match its certificate")
	}
	return ed25519.NewKeyFromSeed(seed), cert, nil
}

// ErrStranger is the refusal of a certificate that another network issued.
var ErrStranger = errors.New("it belongs to another Javelin network: its fingerprint is not the invite's; " +
	"check the address, or ask the operator for a new invite if the network was set up again")

func verify(cert, authority *x509.Certificate) (Peer, error) {
	key, ok := cert.PublicKey.(ed25519.PublicKey)
	if !ok || cert.IsCA || cert.CheckSignatureFrom(authority) != nil {
		return Peer{}, ErrStranger
	}
	sum := sha256.Sum256(key)
	return Peer{Role: Role(cert.Subject.CommonName), ID: hex.EncodeToString(sum[:16]), key: key}, nil
}

// Signature is a client's word that it built a guest.
type Signature struct {
	Certificate []byte `cbor:"1,keyasint"`
	Proof       []byte `cbor:"2,keyasint"`
}

const guestContext = "javelin guest\x00"

// SignGuest vouches for the guest with this hash.
func (m *Member) SignGuest(hash [sha256.Size]byte) Signature {
	return Signature{m.cert.Raw, ed25519.Sign(m.private, append([]byte(guestContext), hash[:]...))}
}

// CheckGuest returns the client of this network who vouches for a guest.
func (m *Member) CheckGuest(hash [sha256.Size]byte, s Signature) (Peer, error) {
	cert, err := x509.ParseCertificate(s.Certificate)
	if err != nil {
		return Peer{}, fmt.Errorf("the guest's signature: %w", err)
	}
	signer, err := verify(cert, m.authority)
	if err != nil || signer.Role != Client || !ed25519.Verify(signer.key, append([]byte(guestContext), hash[:]...), s.Proof) {
		return Peer{}, errors.New("the guest is not signed by a client of this network")
	}
	return signer, nil
}
