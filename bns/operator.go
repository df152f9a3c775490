package bns

import (
	"github.com/javelin/javelin/internal/cluster/members"
	"github.com/javelin/javelin/internal/transport/identity"
)

// Operator returns a member with a broker's rights, made by the authority in dir. It needs no
// invite, and isn't on the roll. It asks the given name servers, or else the network's.
func Operator(dir string, nameServers ...string) (*Client, error) {
	authority, err := members.LoadAuthority(dir)
	if err != nil {
		return nil, err
	}
	if len(nameServers) == 0 {
		nameServers = identity.Addresses(authority.NameServers())
	}
	member, err := authority.NewMember(identity.Broker)
	return newClient(member, identity.Stored{Addresses: nameServers}, Enrolment{}), err
}
