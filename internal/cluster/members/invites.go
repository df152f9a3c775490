// Package members is who may take part in a network: the terms of its invites,
// the roll of those who have used them, and the verdicts that bar some of those.
//
// Name servers are equals, so each of these merges with another's copy in any order.
package members

import (
	"fmt"
	"regexp"
)

// MaxInvites bounds a network's named invites.
const MaxInvites = 10_000

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,30}$`)

// CheckName accepts an invite's name, which can't be taken for a member's id or for another name.
func CheckName(name string) error {
	if !validName.MatchString(name) || name == "anyone" { // as in --allow anyone
		return fmt.Errorf("an invite can't be named %q; use up to 31 of a to z, digits, dots, dashes and underscores, other than anyone, such as smith-lab", name)
	}
	return nil
}

const (
	// EnrolBurst is how many members may enrol at once from one address, unless the operator
	// chooses otherwise. A cluster behind one NAT that fills two brokers fits in it.
	EnrolBurst = 10_000
	// BrowserInvite stands for an invite in the entries of hosts that a broker's web page enrols.
	BrowserInvite = "(browser)"
)
