package bns

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/javelin/javelin/internal/identity"
	"github.com/javelin/javelin/internal/members"
)

// Invite returns a role's usual invite to the network whose BNS keeps its identity in dir.
func Invite(dir string, role identity.Role) (identity.Invite, error) {
	authority, err := LoadAuthority(dir)
	if err != nil {
		return identity.Invite{}, err
	}
	rules, err := members.ReadRules(dir)
	terms, _ := rules.Invites.Find(role, "")
	return authority.NamedInvite(role, "", terms.Generation), err
}

// Operator returns a member with a broker's rights, made by the authority in dir. It needs no
// invite, and isn't on the roll. It asks the given name servers, or else the network's.
func Operator(dir string, nameServers ...string) (*Client, error) {
	authority, err := LoadAuthority(dir)
	if err != nil {
		return nil, err
	}
	if len(nameServers) == 0 {
		nameServers = identity.Addresses(authority.NameServers())
	}
	member, err := authority.NewMember(identity.Broker)
	return newClient(member, identity.Stored{Addresses: nameServers}, Enrolment{}), err
}

// LoadAuthority is identity.LoadAuthority, with advice if there is none.
func LoadAuthority(dir string) (*identity.Authority, error) {
	authority, err := identity.LoadAuthority(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no network in %s; give --dir the folder of `javelin bns` or `javelin up`, or start one there first", dir)
	}
	return authority, err
}
