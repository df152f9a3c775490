package identity

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/storage/statedir"
)

const authorityVersion = 1

// authorityFile is the stored form of an Authority.
type authorityFile struct {
	Version     int    `json:"version"`
	Seed        []byte `json:"seed"`
	Certificate []byte `json:"certificate"`
	GossipKey   []byte `json:"gossip_key"`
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
type GossipKey = membership.GossipKey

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
	case len(file.GossipKey) != len(GossipKey{}):
		return nil, errors.New("the gossip key is missing")
	case len(file.NameServers) == 0:
		return nil, errors.New("it lists no name server")
	}
	return a, nil
}

// OpenAuthority loads or creates the authority in dir, and records the address for its invites.
func OpenAuthority(dir, address string) (a *Authority, created bool, err error) {
	a, err = LoadAuthority(dir)
	created = errors.Is(err, fs.ErrNotExist)
	if created {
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
		Version: authorityVersion, GossipKey: make([]byte, len(GossipKey{})), NameServers: []NameServer{{ID: rand.Text()}},
	}}
	rand.Read(a.file.GossipKey)
	root := template("authority")
	root.IsCA = true
	root.KeyUsage = x509.KeyUsageCertSign
	var err error
	a.file.Certificate, err = x509.CreateCertificate(rand.Reader, root, root, a.key.Public(), a.key)
	if err != nil {
		return nil, err
	}
	a.file.Seed = a.key.Seed()
	a.cert, err = x509.ParseCertificate(a.file.Certificate)
	return a, err
}

// template returns the start of a certificate that is valid at any date.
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

// Invite returns the first invite for one of the Invited roles.
func (a *Authority) Invite(role Role) Invite { return a.NamedInvite(role, "", 0) }

// NamedInvite derives an invite, so that every name server knows it and none stores its secret.
func (a *Authority) NamedInvite(role Role, name string, generation int) Invite {
	proof := hmac.New(sha256.New, a.file.Seed)
	fmt.Fprintf(proof, "javelin invite\x00%s\x00%s\x00%d", role, name, generation)
	return Invite{
		Role:        role,
		Fingerprint: fingerprint(a.cert.Raw),
		Secret:      Secret(proof.Sum(nil)),
		Addresses:   Addresses(a.NameServers()),
	}
}

// Certify returns a certificate for p that lasts from now.
func (a *Authority) Certify(p Peer, now time.Time) []byte {
	cert := template(string(p.Role))
	cert.NotAfter = now.Add(certificateLasts)
	if p.Invite != "" {
		cert.Subject.OrganizationalUnit = []string{p.Invite}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, cert, a.cert, p.Key, a.key)
	if err != nil {
		panic(err) // a Peer's key has been checked
	}
	return certificate
}

// NewMember makes a member with a new key, as the BNS does for itself.
func (a *Authority) NewMember(role Role) (*Member, error) {
	key := NewKey()
	peer, err := NewPeer(role, "", PublicKey(key))
	if err != nil {
		return nil, err
	}
	return NewMember(key.Seed(), a.Certify(peer, time.Now()), a.cert.Raw)
}
