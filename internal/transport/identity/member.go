package identity

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A certificate is renewed in the last two thirds of its life. Only servers judge
// its age, since volunteers' clocks can't be trusted.
const certificateLasts, renewWithin = 90 * 24 * time.Hour, 60 * 24 * time.Hour

// IDSize is the length of a member's ID.
const IDSize = 32

// Peer is who a certificate names.
type Peer struct {
	Role Role
	ID   string // derived from the key
	// Invite is the name, if any, that the operator gave the invite.
	Invite string

	key     ed25519.PublicKey
	expires time.Time
}

// NewPeer describes the holder of a key.
func NewPeer(role Role, invite string, key ed25519.PublicKey) (Peer, error) {
	if len(key) != ed25519.PublicKeySize {
		return Peer{}, fmt.Errorf("an Ed25519 key has %d bytes, not %d", ed25519.PublicKeySize, len(key))
	}
	sum := sha256.Sum256(key)
	return Peer{Role: role, ID: hex.EncodeToString(sum[:IDSize/2]), Invite: invite, key: key}, nil
}

// Researcher is who a client counts as. All who share a named invite are one, since any of them can make more keys.
func (p Peer) Researcher() string { return cmp.Or(p.Invite, p.ID) }

// Among reports whether a list has p's ID or the name of its invite.
func (p Peer) Among(names []string) bool {
	return slices.Contains(names, p.ID) || slices.Contains(names, p.Researcher())
}

// Expired reports whether the certificate that p showed is too old to use.
func (p Peer) Expired(now time.Time) bool { return now.After(p.expires) }

// Due reports whether that certificate should be renewed.
func (p Peer) Due(now time.Time) bool { return p.Expired(now.Add(renewWithin)) }

// Member is this process's own identity in a network. It is safe for concurrent use.
type Member struct {
	Peer
	private   ed25519.PrivateKey
	cert      atomic.Pointer[x509.Certificate]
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
	var cert *x509.Certificate
	if m.private, cert, err = parseKeyPair(seed, certificate); err != nil {
		return nil, err
	}
	if m.authority, err = x509.ParseCertificate(authority); err != nil {
		return nil, err
	}
	m.cert.Store(cert)
	m.Peer, err = verify(cert, m.authority)
	return m, err
}

// Renew takes a new certificate for the same key and role.
func (m *Member) Renew(certificate []byte) error {
	renewed, err := NewMember(m.private.Seed(), certificate, m.authority.Raw)
	if err == nil && renewed.Role != m.Role {
		err = errors.New("the certificate is for another role")
	}
	if err == nil {
		m.cert.Store(renewed.cert.Load())
	}
	return err
}

// Fellow is NewMember in m's network.
func (m *Member) Fellow(seed, certificate []byte) (*Member, error) {
	return NewMember(seed, certificate, m.authority.Raw)
}

// Network identifies the network that m belongs to.
func (m *Member) Network() Fingerprint { return fingerprint(m.authority.Raw) }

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
	peer, err := NewPeer(Role(cert.Subject.CommonName), strings.Join(cert.Subject.OrganizationalUnit, ""), key)
	peer.expires = cert.NotAfter
	return peer, err
}

// Signature is a client's word that it built a guest.
type Signature struct {
	Certificate []byte `cbor:"1,keyasint"`
	Proof       []byte `cbor:"2,keyasint"`
}

const guestContext = "javelin guest\x00"

// SignGuest vouches for the guest with this hash.
func (m *Member) SignGuest(hash [sha256.Size]byte) Signature {
	return Signature{m.cert.Load().Raw, ed25519.Sign(m.private, append([]byte(guestContext), hash[:]...))}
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
