package membership

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Terms describe an invite. Its secret follows from Role, Name and Generation, and isn't stored.
type Terms struct {
	Role Role `json:"role"`
	// Name is empty for the role's usual invite.
	Name       string `json:"name"`
	Generation int    `json:"generation"`
	// Expires and MaxUses, unless zero, limit the invite's use.
	Expires   time.Time `json:"expires,omitzero"`
	MaxUses   int       `json:"max_uses,omitempty"`
	Withdrawn bool      `json:"withdrawn,omitempty"`
	// Purpose, on a client's named invite, tells volunteers what its researchers do.
	Purpose string `json:"purpose,omitempty"`
	// Changed orders two versions of the terms, in Unix nanoseconds.
	Changed int64 `json:"changed"`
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
	return slices.BinarySearchFunc(list, t, func(a, b Terms) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name))
	})
}

// Find returns an invite's terms, or those that a new one starts with.
func (list Invites) Find(role Role, name string) (t Terms, found bool) {
	t = Terms{Role: role, Name: name}
	i, found := list.search(t)
	if found {
		t = list[i]
	}
	return t, found
}

// With returns a copy of the list, with any of the other terms that it lacks or has in an older version.
func (list Invites) With(others ...Terms) Invites {
	list = slices.Clone(list)
	for _, t := range others {
		t.Expires = t.Expires.UTC().Truncate(time.Second) // as it travels, so that equal terms have equal digests
		i, found := list.search(t)
		if !found {
			list = slices.Insert(list, i, t)
		} else if t.supersedes(list[i]) {
			list[i] = t
		}
	}
	return list
}

// supersedes compares two versions of one invite. A rotation outranks any later change of the old secret's terms.
func (t Terms) supersedes(old Terms) bool {
	return cmp.Or(cmp.Compare(t.Generation, old.Generation), cmp.Compare(t.Changed, old.Changed)) > 0
}

// All adds the roles' usual invites, which need no stored terms.
func (list Invites) All() Invites {
	for _, role := range Invited() {
		list = list.With(Terms{Role: role})
	}
	return list
}

// Entry is one key's use of one invite.
type Entry struct {
	ID         string `json:"id"`
	Role       Role   `json:"role"`
	Invite     string `json:"invite"`
	Generation int    `json:"generation"`
	// Name is the member's own choice.
	Name   string    `json:"name"`
	Joined time.Time `json:"joined"`
}
