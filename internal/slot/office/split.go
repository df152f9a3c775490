package office

import (
	"cmp"
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// splitWish is what a rank tells all others in a Split.
func (r *rank) splitWish(c *ranks.Call) []byte { return appendIntegers(nil, c.Colour, c.Key, r.splits) }

// split makes the rank's new group from all members' wishes.
//
// The group's number comes from the round of Split, which rises for each of its members, and from its lowest member.
// So every member works out the same number, and no other group has it.
func (o *Office) split(r *rank) *ranks.Answer {
	k := &r.collective
	type wish struct{ member, key int }
	var fellows []wish
	for place, part := range k.parts {
		said := reader{data: part}
		colour := said.integer()
		key := said.integer()
		r.splits = max(r.splits, said.integer())
		if place == k.group.place { // the rank's own wish has been through others' hands
			colour = k.call.Colour
		}
		if colour == k.call.Colour {
			fellows = append(fellows, wish{k.group.members[place], key})
		}
	}
	r.splits++
	if k.call.Colour < 0 {
		return &ranks.Answer{}
	}
	slices.SortStableFunc(fellows, func(a, b wish) int { return cmp.Compare(a.key, b.key) })
	members := make([]int, len(fellows))
	for place, fellow := range fellows {
		members[place] = fellow.member
	}
	number := (r.splits-1)*o.Ranks + slices.Min(members) + 1
	g := &group{members: members, place: slices.Index(members, r.index), isLasting: !r.hasRestored}
	r.groups[number] = g
	if len(r.groups) > ranks.MaxGroups {
		o.fail(ranks.TooManyGroups())
	}
	return &ranks.Answer{Group: number, Rank: g.place, Size: len(members)}
}

// splitsAt returns a round whose groups' numbers are above all that a checkpoint knows of.
func (o *Office) splitsAt(saved mail.Saved) int { return (saved.NextGroup + o.Ranks - 1) / o.Ranks }
