package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"

	"github.com/javelin/javelin/internal/statedir"
)

const memberVersion = 1

// Stored is what a member keeps between runs. It holds no invite's secret.
type Stored struct {
	Version     int    `json:"version"`
	Seed        []byte `json:"seed"`
	Certificate []byte `json:"certificate"`
	Authority   []byte `json:"authority"`
	// Invite is the Digest of the invite that was used.
	Invite    string   `json:"invite"`
	Addresses []string `json:"addresses"`
}

// Digest tells invites apart without giving them away.
func (i Invite) Digest() string {
	sum := sha256.Sum256([]byte(i.Word()))
	return hex.EncodeToString(sum[:12])
}

// NewStored records an enrolment.
func NewStored(invite Invite, key ed25519.PrivateKey, certificate, authority []byte) Stored {
	return Stored{memberVersion, key.Seed(), certificate, authority, invite.Digest(), invite.Addresses}
}

// Load reads a stored member. If there is none, the error is fs.ErrNotExist.
func Load(path string) (Stored, *Member, error) {
	s, err := statedir.Read[Stored](path, memberVersion)
	if err != nil {
		return s, nil, err
	}
	m, err := NewMember(s.Seed, s.Certificate, s.Authority)
	if err != nil {
		return s, nil, statedir.Damaged(path, err)
	}
	return s, m, nil
}

// Network identifies the network that s belongs to.
func (s Stored) Network() Fingerprint { return fingerprint(s.Authority) }
