package identity

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	// MaxNameServers keeps an invite that lists them all within its limit.
	MaxNameServers = 8
	// replicaInviteLasts is short because that invite gives away the authority.
	replicaInviteLasts = time.Hour
)

// NameServer is one holder of the authority.
type NameServer = membership.NameServer

// Addresses lists where servers are.
func Addresses(servers []NameServer) (addresses []string) {
	for _, s := range servers {
		addresses = append(addresses, s.Address)
	}
	return addresses
}

// NameServers lists the network's name servers, starting with this one.
func (a *Authority) NameServers() []NameServer {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.file.NameServers)
}

// AddNameServer puts another name server into invites, in place of any with its ID or address.
func (a *Authority) AddNameServer(s NameServer) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if self := a.file.NameServers[0]; s.ID == self.ID || s.Address == self.Address {
		return fmt.Errorf("the name servers at %s and %s share an address or a copied folder; give each its own --advertise, and set up the second with --replicate", self.Address, s.Address)
	}
	if slices.Contains(a.file.NameServers, s) {
		return nil
	}
	return a.store(append(without(a.file.NameServers, s), s))
}

// without returns a copy of servers that has none with the ID or the address of s.
func without(servers []NameServer, s NameServer) []NameServer {
	clashes := func(old NameServer) bool { return old.ID == s.ID || old.Address == s.Address }
	return slices.DeleteFunc(slices.Clone(servers), clashes)
}

func (a *Authority) store(servers []NameServer) error {
	if len(servers) > MaxNameServers {
		return fmt.Errorf("the network has its limit of %d name servers; reuse the address of a retired one", MaxNameServers)
	}
	file := a.file
	file.NameServers = servers
	if err := statedir.Write(authorityPath(a.dir), file); err != nil {
		return err
	}
	a.file.NameServers = servers
	return nil
}

// ReplicaInvite lets another name server copy the authority, for a while.
func (a *Authority) ReplicaInvite(now time.Time) Invite {
	invite := a.Invite(Host)
	invite.Role = BNS
	invite.Secret = a.replicaSecret(uint32(now.Add(replicaInviteLasts).Unix() / 60))
	// Only this server's clock is sure to agree with the expiry.
	invite.Addresses = invite.Addresses[:1]
	return invite
}

// replicaSecret is a minute of expiry and its proof, so nothing need be stored.
func (a *Authority) replicaSecret(expiry uint32) Secret {
	minute := binary.BigEndian.AppendUint32(nil, expiry)
	proof := hmac.New(sha256.New, a.file.Seed)
	proof.Write(append([]byte("javelin replica\x00"), minute...))
	return Secret(proof.Sum(minute))
}

// Export returns the whole authority, to the holder of a ReplicaInvite's secret.
func (a *Authority) Export(secret []byte, now time.Time) ([]byte, error) {
	refusal := errors.New("the invite is wrong, or over an hour old; print a new one with `javelin bns invite`")
	if len(secret) != len(Secret{}) {
		return nil, refusal
	}
	expiry := binary.BigEndian.Uint32(secret)
	if want := a.replicaSecret(expiry); !hmac.Equal(want[:], secret) || now.Unix()/60 > int64(expiry) {
		return nil, refusal
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	return json.Marshal(a.file)
}

// Import stores an exported authority in dir, for a new name server at address.
func Import(dir, address string, exported []byte) error {
	var file authorityFile
	if err := json.Unmarshal(exported, &file); err != nil || file.Version != authorityVersion {
		return errors.New("the other name server's identity is in another format; run the same Javelin on both")
	}
	a, err := parseAuthority(dir, file)
	if err != nil {
		return fmt.Errorf("the other name server's identity is damaged: %w", err)
	}
	if file.NameServers[0].Address == address {
		return fmt.Errorf("%s is the other name server's address; give this one its own --advertise", address)
	}
	self := NameServer{ID: rand.Text(), Address: address}
	return a.store(append([]NameServer{self}, without(file.NameServers, self)...))
}
