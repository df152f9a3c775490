package identity

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/statedir"
)

const authorityVersion = 1

// authorityFile is the stored form of an Authority.
type authorityFile struct {
	Version     int             `json:"version"`
	Seed        []byte          `json:"seed"`
	Certificate []byte          `json:"certificate"`
	Secrets     map[Role][]byte `json:"secrets"`
	GossipKey   []byte          `json:"gossip_key"`
	// NameServers starts with the one whose folder this is.
	NameServers []NameServer `json:"name_servers"`
}

// Authority is a network's root of trust. It lives in each BNS's folder.
type Authority struct {
	dir  string
	key  ed25519.PrivateKey
	cert *x509.Certificate

	mu   sync.Mutex // guards file.NameServers; the rest never changes
	file authorityFile
}

// GossipKey encrypts gossip. Whoever holds it can speak for any broker.
type GossipKey [32]byte

// GossipKey is for brokers and name servers alone.
func (a *Authority) GossipKey() GossipKey { return GossipKey(a.file.GossipKey) }

func authorityPath(dir string) string { return filepath.Join(dir, "authority.json") }

// LoadAuthority reads the authority in dir. If there is none, the error is fs.ErrNotExist.
func LoadAuthority(dir string) (*Authority, error) {
	file, err := statedir.Read[authorityFile](authorityPath(dir), authorityVersion)
	if err != nil {
		return nil, err
	}
	a, err := parseAuthority(dir, file)
	if err != nil {
		return nil, statedir.Damaged(authorityPath(dir), err)
	}
	return a, nil
}

func parseAuthority(dir string, file authorityFile) (a *Authority, err error) {
	a = &Authority{dir: dir, file: file}
	a.key, a.cert, err = parseKeyPair(file.Seed, file.Certificate)
	switch {
	case err != nil:
		return nil, err
	case len(file.GossipKey) != len(GossipKey{}) || slices.ContainsFunc(Invited(), func(r Role) bool { return len(file.Secrets[r]) != len(Secret{}) }):
		return nil, errors.New("a secret is missing")
	case len(file.NameServers) == 0:
		return nil, errors.New("it lists no name server")
	}
	return a, nil
}

// OpenAuthority loads or creates the authority in dir, and records the address for its invites.
func OpenAuthority(dir, address string) (a *Authority, created bool, err error) {
	a, err = LoadAuthority(dir)
	if created = errors.Is(err, fs.ErrNotExist); created {
		a, err = newAuthority(dir)
	}
	if err != nil {
		return nil, false, err
	}
	self := a.file.NameServers[0]
	if self.Address == address {
		return a, false, nil
	}
	self.Address = address
	return a, created, a.store(append([]NameServer{self}, without(a.file.NameServers, self)...))
}

func newAuthority(dir string) (*Authority, error) {
	a := &Authority{dir: dir, key: NewKey(), file: authorityFile{
		Version: authorityVersion, Secrets: map[Role][]byte{},
		GossipKey: make([]byte, len(GossipKey{})), NameServers: []NameServer{{ID: rand.Text()}},
	}}
	rand.Read(a.file.GossipKey)
	for _, role := range Invited() {
		a.file.Secrets[role] = make([]byte, len(Secret{}))
		rand.Read(a.file.Secrets[role])
	}
	root := template("authority")
	root.IsCA, root.KeyUsage = true, x509.KeyUsageCertSign
	var err error
	if a.file.Certificate, err = x509.CreateCertificate(rand.Reader, root, root, a.key.Public(), a.key); err != nil {
		return nil, err
	}
	a.file.Seed = a.key.Seed()
	a.cert, err = x509.ParseCertificate(a.file.Certificate)
	return a, err
}

// template is valid at any date, since volunteers' clocks can't be trusted.
func template(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Javelin"}, CommonName: name},
		NotBefore:             time.Unix(0, 0),
		NotAfter:              time.Date(9999, 12, 31, 23, 59, 59, 0, time.UTC),
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageDigitalSignature,
	}
}

func fingerprint(certificate []byte) Fingerprint {
	sum := sha256.Sum256(certificate)
	return Fingerprint(sum[:])
}

// Invite returns the invite for one of the Invited roles.
func (a *Authority) Invite(role Role) Invite {
	return Invite{Role: role, Fingerprint: fingerprint(a.cert.Raw), Secret: Secret(a.file.Secrets[role]), Addresses: Addresses(a.NameServers())}
}

// Admits reports whether secret is that of role's invite.
func (a *Authority) Admits(role Role, secret []byte) bool {
	return slices.Contains(Invited(), role) && subtle.ConstantTimeCompare(a.file.Secrets[role], secret) == 1
}

// Certify returns the certificate that gives key a role.
func (a *Authority) Certify(role Role, key ed25519.PublicKey) ([]byte, error) {
	if len(key) != ed25519.PublicKeySize {
		return nil, fmt.Errorf("an Ed25519 key has %d bytes, not %d", ed25519.PublicKeySize, len(key))
	}
	return x509.CreateCertificate(rand.Reader, template(string(role)), a.cert, key, a.key)
}

// NewMember makes a member with a new key, as the BNS does for itself.
func (a *Authority) NewMember(role Role) (*Member, error) {
	key := NewKey()
	certificate, err := a.Certify(role, PublicKey(key))
	if err != nil {
		return nil, err
	}
	return NewMember(key.Seed(), certificate, a.cert.Raw)
}
