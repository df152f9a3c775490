package exchange

import (
	"cmp"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// group is the whole job, which has the number 0, or a part from a Split.
type group struct {
	members []int       // by place in the group, each member's rank in the whole job
	places  map[int]int // by rank in the whole job, each member's place
	// lasting says that it was made before its members' Restore, so that they have it again after a checkpoint.
	lasting bool

	// Of the collective that is under way: the first rank to join it, and how many have.
	first  *rank
	joined int
}

func newGroup(members []int, lasting bool) *group {
	g := &group{members: members, places: make(map[int]int, len(members)), lasting: lasting}
	for place, index := range members {
		g.places[index] = place
	}
	return g
}

// join adds r to its group's collective. All ranks wait for the last, so that no disagreement goes unseen.
func (x *Exchange) join(r *rank, c *ranks.Call) {
	g := x.groups[c.Group]
	g.joined++
	if g.joined == 1 {
		g.first = r
	}
	if !ranks.Agree(g.first.open, c) {
		x.fail("%s", ranks.Disagreement(g.first.index, ranks.Describe(g.first.open), r.index, ranks.Describe(c)))
	}
	if g.joined < len(g.members) || x.over {
		return
	}
	g.joined = 0
	all := make([]*rank, len(g.members))
	for place, index := range g.members {
		all[place] = x.ranks[index]
	}
	x.complete(c.Kind, all, all[c.Root])
}

// column returns the i-th part of each rank's open call.
func column(all []*rank, i int) (parts [][]byte) {
	for _, r := range all {
		if i < len(r.open.Parts) {
			parts = append(parts, r.open.Parts[i])
		}
	}
	return parts
}

// complete answers a collective that all its ranks have joined.
func (x *Exchange) complete(kind ranks.Kind, all []*rank, root *rank) {
	own := make([]ranks.Answer, len(all))
	switch kind {
	case ranks.Checkpoint:
		x.checkpoint(column(all, 0))
		return
	case ranks.ToAll, ranks.FromRoot:
		x.answer(&ranks.Answer{Parts: column(all, 0)}, all...)
		return
	case ranks.ToRoot:
		own[root.open.Root].Parts = column(all, 0)
	case ranks.Scatter:
		for place := range all {
			own[place].Parts = [][]byte{root.open.Parts[place]}
		}
	case ranks.AllToAll:
		for place := range all {
			own[place].Parts = column(all, place)
		}
	default:
		x.split(all, own)
	}
	for place, r := range all {
		x.answer(&own[place], r)
	}
}

// split makes a group for each colour, and fills in the answer for each rank that has one.
func (x *Exchange) split(all []*rank, answers []ranks.Answer) {
	byColour := map[int][]int{}
	for place, r := range all {
		if r.open.Colour >= 0 {
			byColour[r.open.Colour] = append(byColour[r.open.Colour], place)
		}
	}
	for _, colour := range slices.Sorted(maps.Keys(byColour)) {
		places := byColour[colour]
		slices.SortStableFunc(places, func(a, b int) int { return cmp.Compare(all[a].open.Key, all[b].open.Key) })
		members := make([]int, len(places))
		lasting := false
		x.nextGroup++
		for i, place := range places {
			members[i] = all[place].index
			lasting = lasting || all[place].prelude == 0
			answers[place] = ranks.Answer{Group: x.nextGroup, Rank: i, Size: len(places)}
		}
		x.groups[x.nextGroup] = newGroup(members, lasting)
		x.held += groupSize(members)
	}
	if len(x.groups) > ranks.MaxGroups {
		x.fail("%s", ranks.TooManyGroups())
	}
}

// groupSize is the memory that a group is charged for.
func groupSize(members []int) int { return 64 * (len(members) + 1) }
