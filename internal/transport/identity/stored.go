package identity

import (
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/hex"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const memberVersion = 1

// Stored is what a member keeps between runs. It holds no invite's secret.
type Stored struct {
	Version     int    `json:"version"`
	Seed        []byte `json:"seed"`
	Certificate []byte `json:"certificate"`
	Authority   []byte `json:"authority"`
	// Invite is the Digest of the invite that was used.
	Invite string `json:"invite"`
	// Addresses are those in the latest invite, and NameServers those learnt since.
	Addresses   []string `json:"addresses"`
	NameServers []string `json:"name_servers,omitempty"`
	// Brokers are the way in while no name server answers, the latest first.
	Brokers []KnownBroker `json:"brokers,omitempty"`
	// Barred are the IDs of brokers that have been revoked.
	Barred []string `json:"barred,omitempty"`
	// KnowsCommands is false for a member that enrolled under release 1, when no guest could start a process.
	KnowsCommands bool `json:"knows_commands,omitempty"`
}

// KnownBroker is a broker that a member has heard of.
type KnownBroker struct {
	Address   string `json:"address"`
	Secondary bool   `json:"secondary,omitempty"`
}

// Digest tells invites apart without giving them away. It leaves out the
// addresses, so that a member stays the same when a name server is added.
func (i Invite) Digest() string {
	i.Addresses = nil
	sum := sha256.Sum256([]byte(i.Word()))
	return hex.EncodeToString(sum[:12])
}

// NewStored records an enrolment.
func NewStored(invite Invite, key ed25519.PrivateKey, certificate, authority []byte) Stored {
	return Stored{
		Version: memberVersion, Seed: key.Seed(), Certificate: certificate, Authority: authority,
		Invite: invite.Digest(), Addresses: invite.Addresses, KnowsCommands: true,
	}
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

// Visitor is a host's identity as a browser keeps it.
type Visitor struct {
	Version     int    `json:"version"`
	Seed        []byte `json:"seed"`
	Certificate []byte `json:"certificate"`
}

// VisitorVersion is that of the format.
const VisitorVersion = 1
