package members

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/javelin/javelin/internal/transport/identity"
)

// LoadAuthority is identity.LoadAuthority, with advice if there is none.
func LoadAuthority(dir string) (*identity.Authority, error) {
	authority, err := identity.LoadAuthority(dir)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no network in %s; give --dir the folder of `javelin bns` or `javelin up`, or start one there first", dir)
	}
	return authority, err
}

// UsualInvite returns a role's usual invite to the network whose BNS keeps its identity in dir.
func UsualInvite(dir string, role identity.Role) (identity.Invite, error) {
	authority, err := LoadAuthority(dir)
	if err != nil {
		return identity.Invite{}, err
	}
	rules, err := ReadRules(dir)
	terms, _ := rules.Invites.Find(role, "")
	return authority.NamedInvite(role, "", terms.Generation), err
}
