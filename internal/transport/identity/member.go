package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/internal/protocol/membership"
)

// certificateLasts is a certificate's life. Only servers judge its age, since volunteers' clocks can't be trusted.
const certificateLasts = 90 * 24 * time.Hour

// IDSize is the length of a member's ID.
const IDSize = 32

// Peer is who a certificate names.
type Peer = membership.Peer

// NewPeer describes the holder of a key.
func NewPeer(role Role, invite string, key ed25519.PublicKey) (Peer, error) {
	if len(key) != ed25519.PublicKeySize {
		return Peer{}, fmt.Errorf("an Ed25519 key has %d bytes, not %d", ed25519.PublicKeySize, len(key))
	}
	sum := sha256.Sum256(key)
	return Peer{Role: role, ID: hex.EncodeToString(sum[:IDSize/2]), Invite: invite, Key: key}, nil
}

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
	m.private, cert, err = parseKeyPair(seed, certificate)
	if err != nil {
		return nil, err
	}
	m.authority, err = x509.ParseCertificate(authority)
	if err != nil {
		return nil, err
	}
	m.cert.Store(cert)
	m.Peer, err = verify(cert, m.authority)
	return m, err
}

// Renew takes a new certificate for the same key and role.
func (m *Member) Renew(certificate []byte) error {
	renewed, err := NewMember(m.private.Seed(), certificate, m.authority.Raw)
	if err != nil {
		return err
	}
	if renewed.Role != m.Role {
		return errors.New("the certificate is for another role")
	}
	m.cert.Store(renewed.cert.Load())
	return nil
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
	peer.Expires = cert.NotAfter
	return peer, err
}

// Signature is a client's word that it built a guest.
type Signature = membership.Signature

const guestContext = "javelin guest\x00"

// guestStatement is what a client signs. Its prefix keeps the signature from passing for one on anything else.
func guestStatement(hash [sha256.Size]byte) []byte { return append([]byte(guestContext), hash[:]...) }

// SignGuest vouches for the guest with this hash.
func (m *Member) SignGuest(hash [sha256.Size]byte) Signature {
	return Signature{Certificate: m.cert.Load().Raw, Proof: ed25519.Sign(m.private, guestStatement(hash))}
}

// CheckGuest returns the client of this network who vouches for a guest.
func (m *Member) CheckGuest(hash [sha256.Size]byte, s Signature) (Peer, error) {
	cert, err := x509.ParseCertificate(s.Certificate)
	if err != nil {
		return Peer{}, fmt.Errorf("the guest's signature: %w", err)
	}
	signer, err := verify(cert, m.authority)
	if err != nil || signer.Role != Client || !ed25519.Verify(signer.Key, guestStatement(hash), s.Proof) {
		return Peer{}, errors.New("the guest is not signed by a client of this network")
	}
	return signer, nil
}

// Sign signs one of package seal's statements, each of which has a prefix of its own.
func (m *Member) Sign(statement []byte) []byte { return ed25519.Sign(m.private, statement) }
