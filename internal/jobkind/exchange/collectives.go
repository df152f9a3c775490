package exchange

import (
	"cmp"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// maxGroups bounds a job's sub-groups.
const maxGroups = 1 << 16

// group is the whole job, which has the number 0, or a part from a Split.
type group struct {
	members []int       // ranks of the whole job
	places  map[int]int // the reverse
	// lasting says that it was made before its members' Restore, so that they have it again after a checkpoint.
	lasting bool

	first  *rank // to join the collective that is under way
	joined int
}

func newGroup(members []int, lasting bool) *group {
	g := &group{members: members, places: make(map[int]int, len(members)), lasting: lasting}
	for place, index := range members {
		g.places[index] = place
	}
	return g
}

// join adds r to its group's collective. All of them wait for the last, so that no disagreement goes unseen.
func (x *Exchange) join(r *rank, c *ranks.Call) {
	g := x.groups[c.Group]
	if g.joined++; g.joined == 1 {
		g.first = r
	}
	if f := g.first.open; f.Kind != c.Kind || f.Name != c.Name || f.Type != c.Type || f.Root != c.Root || !slices.Equal(f.Counts, c.Counts) {
		a, b := g.first, r
		if b.index < a.index {
			a, b = b, a
		}
		x.fail("the ranks disagree: rank %d calls %s, and rank %d calls %s; all of a group's ranks must make the same collective calls, in the same order",
			a.index, describe(a.open), b.index, describe(b.open))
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
		members, lasting := make([]int, len(places)), false
		x.nextGroup++
		for i, place := range places {
			members[i], lasting = all[place].index, lasting || all[place].prelude == 0
			answers[place] = ranks.Answer{Group: x.nextGroup, Rank: i, Size: len(places)}
		}
		x.groups[x.nextGroup], x.held = newGroup(members, lasting), x.held+groupSize(members)
	}
	if len(x.groups) > maxGroups {
		x.fail("the job has split off over %d groups; split once, before the loop", maxGroups)
	}
}

func groupSize(members []int) int { return 64 * (len(members) + 1) }
