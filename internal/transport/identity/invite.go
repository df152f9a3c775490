// Package identity holds what members trust: the network's authority, invites,
// and the certificates that name each member's role.
package identity

import (
	"bytes"
	"encoding/base32"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/membership"
)

// Role is what a member may do.
type Role = membership.Role

// The roles.
const (
	BNS    = membership.BNS
	Broker = membership.Broker
	Host   = membership.Host
	Client = membership.Client
)

// Invited lists the roles that enrol. A BNS replicates instead: see ReplicaInvite.
func Invited() []Role { return membership.Invited() }

// Fingerprint identifies a network by its authority's certificate.
type Fingerprint [20]byte

// Secret proves an invitation.
type Secret [16]byte

// Invite is all that is needed to join a network in one role.
type Invite struct {
	Role        Role
	Fingerprint Fingerprint
	Secret      Secret
	Addresses   []string // of the BNS
}

const (
	invitePrefix = "javelin1-"
	maxInvite    = 4096
	checksumSize = 4
)

// inviteAlphabet survives shells, double clicks and a change of case.
var inviteAlphabet = base32.NewEncoding("abcdefghijklmnopqrstuvwxyz234567").WithPadding(base32.NoPadding)

// Word returns the invite as users pass it. It is no String method, so that
// printing an Invite by mistake doesn't give a usable one.
func (i Invite) Word() string {
	body := slices.Concat(i.Fingerprint[:], i.Secret[:], []byte(strings.Join(i.Addresses, " ")))
	body = binary.BigEndian.AppendUint32(body, checksum(i.Role, body))
	return invitePrefix + string(i.Role) + "-" + inviteAlphabet.EncodeToString(body)
}

func checksum(role Role, body []byte) uint32 {
	return crc32.ChecksumIEEE(append([]byte(role), body...))
}

// hasLaterVersion reports whether a word starts as an invite does, but with a digit from 2 to 9.
func hasLaterVersion(word string) bool {
	rest, ok := strings.CutPrefix(word, "javelin")
	return ok && rest != "" && '2' <= rest[0] && rest[0] <= '9'
}

// ParseInvite reads an invite as people paste it: wrapped, quoted, or in another
// case. Its errors never repeat the word.
func ParseInvite(word string) (Invite, error) {
	word = strings.ToLower(strings.Trim(strings.Join(strings.Fields(word), ""), "\"'`"))
	rest, ok := strings.CutPrefix(word, invitePrefix)
	if hasLaterVersion(word) {
		return Invite{}, errors.New("the invite is from a newer Javelin; upgrade this one")
	}
	if !ok || len(word) > maxInvite {
		return Invite{}, fmt.Errorf("that is not an invite, which is one word that starts with %q; the network's operator prints one with `javelin invite`", invitePrefix)
	}
	role, encoded, _ := strings.Cut(rest, "-")
	i := Invite{Role: Role(role)}
	body, err := inviteAlphabet.DecodeString(encoded)
	end := len(body) - checksumSize
	whole := err == nil && end > len(i.Fingerprint)+len(i.Secret)
	knownRole := i.Role == BNS || slices.Contains(Invited(), i.Role)
	if !whole || !knownRole || binary.BigEndian.Uint32(body[end:]) != checksum(i.Role, body[:end]) {
		return Invite{}, errors.New("the invite is cut short or mistyped; copy the whole word again")
	}
	fields := bytes.NewBuffer(body[:end])
	copy(i.Fingerprint[:], fields.Next(len(i.Fingerprint)))
	copy(i.Secret[:], fields.Next(len(i.Secret)))
	i.Addresses = strings.Split(fields.String(), " ")
	return i, nil
}
