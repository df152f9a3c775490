// Package members is who may take part in a network: the terms of its invites,
// the roll of those who have used them, and the verdicts that bar some of those.
//
// Name servers are equals, so each of these merges with another's copy in any order.
package members

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/transport/identity"
)

// MaxInvites bounds a network's named invites.
const MaxInvites = 10_000

// Terms describe an invite. Its secret follows from the first three, and isn't stored.
type Terms struct {
	Role identity.Role `json:"role"`
	// Name is empty for the role's usual invite.
	Name       string `json:"name"`
	Generation int    `json:"generation"`
	// Expires and MaxUses, unless zero, limit it.
	Expires   time.Time `json:"expires,omitzero"`
	MaxUses   int       `json:"max_uses,omitempty"`
	Withdrawn bool      `json:"withdrawn,omitempty"`
	// Changed orders two versions of the terms, in Unix nanoseconds.
	Changed int64 `json:"changed"`
}

var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,30}$`)

// CheckName accepts an invite's name, which can't be taken for a member's id or for another name.
func CheckName(name string) error {
	if !validName.MatchString(name) || name == "anyone" { // as in --allow anyone
		return fmt.Errorf("an invite can't be named %q; use up to 31 of a to z, digits, dots, dashes and underscores, other than anyone, such as smith-lab", name)
	}
	return nil
}

// Check says why an invite that has had these uses can't have another.
func (t Terms) Check(uses int, now time.Time) error {
	switch {
	case t.Withdrawn:
		return errors.New("has been withdrawn")
	case !t.Expires.IsZero() && now.After(t.Expires):
		return fmt.Errorf("expired at %s", t.Expires.UTC().Format("2006-01-02 15:04 MST"))
	case t.MaxUses > 0 && uses >= t.MaxUses:
		return fmt.Errorf("is used up, with a limit of %d", t.MaxUses)
	}
	return nil
}

// Invites are in order of role and name.
type Invites []Terms

func (list Invites) search(t Terms) (int, bool) {
	return slices.BinarySearchFunc(list, t, func(a, b Terms) int { return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name)) })
}

// Find returns an invite's terms, or those that a new one starts with.
func (list Invites) Find(role identity.Role, name string) (t Terms, found bool) {
	t = Terms{Role: role, Name: name}
	i, found := list.search(t)
	if found {
		t = list[i]
	}
	return t, found
}

// With returns the list with those of others that are news. It leaves list as it is.
func (list Invites) With(others ...Terms) Invites {
	list = slices.Clone(list)
	for _, t := range others {
		t.Expires = t.Expires.UTC().Truncate(time.Second) // as it travels, so that equal terms have equal digests
		// A rotation outranks any later change of the old secret's terms.
		if i, found := list.search(t); !found {
			list = slices.Insert(list, i, t)
		} else if cmp.Or(cmp.Compare(t.Generation, list[i].Generation), cmp.Compare(t.Changed, list[i].Changed)) > 0 {
			list[i] = t
		}
	}
	return list
}

// All adds the roles' usual invites, which need no stored terms.
func (list Invites) All() Invites {
	for _, role := range identity.Invited() {
		list = list.With(Terms{Role: role})
	}
	return list
}

const (
	// EnrolBurst is how many members may enrol at once from one address, unless the operator
	// chooses otherwise. A cluster behind one NAT that fills two brokers fits in it.
	EnrolBurst = 10_000
	// BrowserInvite stands for an invite in the entries of hosts that a broker's web page enrols.
	BrowserInvite = "(browser)"
)
