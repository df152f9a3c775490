package office

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// radix is the base of the tree, and so the largest group in which all talk to all. A member's parent has the member's
	// place with the lowest digit that isn't zero cleared. So neighbours, which mostly share a host, combine first.
	radix = 8
	// A part for all that is larger than mostInTree goes straight to each member, or the tree's root would carry all of them.
	mostInTree = 4 << 10
)

type stage uint8

const (
	noTree stage = iota
	goingUp
	comingDown
)

// tree is a rank's place in a collective that goes up to the first member and down again.
type tree struct {
	stage    stage
	parent   int
	children []int
	heard    int // children so far
	// load is what the rank and its children bring: the root's part in a FromRoot, and otherwise a list of all their parts.
	load []byte
	// bringer is the child that has brought the root's part, and so needn't get it back. It is zero if none has.
	bringer int
}

func newTree(place, size int) tree {
	t := tree{stage: goingUp}
	stride := 1
	for ; stride < size && place%(stride*radix) == 0; stride *= radix {
		for child := place + stride; child < min(place+stride*radix, size); child += stride {
			t.children = append(t.children, child)
		}
	}
	t.parent = place - place%(stride*radix)
	return t
}

// joinTree sends the parts that don't go by the tree, and loads the others.
func (o *Office) joinTree(r *rank) {
	k := &r.collective
	c, place := k.call, k.group.place
	k.tree = newTree(place, len(k.parts))
	switch {
	case c.Kind == ranks.ToRoot && place == c.Root:
		k.awaited = k.others()
	case c.Kind == ranks.ToRoot:
		o.post(r, k.group.members[c.Root], k.contentOf(tagPart, c.Parts[0]))
	case c.Kind == ranks.Scatter && place == c.Root:
		o.sendParts(r)
	case c.Kind == ranks.Scatter:
		k.awaited = []int{c.Root}
	case len(c.Parts) == 0:
	case c.Kind == ranks.FromRoot:
		k.tree.load = c.Parts[0]
	case len(c.Parts[0]) > mostInTree:
		o.sendParts(r)
		k.tree.load = binary.AppendVarint(nil, sentStraight)
	default:
		k.tree.load = append(binary.AppendVarint(nil, int64(len(c.Parts[0]))), c.Parts[0]...)
	}
}

// sentStraight stands in a list for the size of a part that isn't there.
const sentStraight = -1

// climb takes the tree's messages that have come, and sends those that follow.
func (o *Office) climb(r *rank) {
	k := &r.collective
	t := &k.tree
	for ; t.heard < len(t.children); t.heard++ {
		load, hasCome := o.takeFrom(r, t.children[t.heard], tagTree)
		switch {
		case !hasCome:
			return
		case k.call.Kind != ranks.FromRoot:
			t.load = append(t.load, load...)
		case len(load) > 0:
			t.load = load
			t.bringer = t.children[t.heard]
		}
	}
	if k.group.place != 0 {
		if t.stage == goingUp {
			t.stage = comingDown
			o.post(r, k.group.members[t.parent], k.contentOf(tagTree, t.load))
		}
		load, hasCome := o.takeFrom(r, t.parent, tagTree)
		if !hasCome {
			return
		}
		if len(load) > 0 {
			t.load = load
		}
	}
	o.descend(r)
}

// descend passes the whole load to the children, the farthest first, and takes the rank's own parts from it.
func (o *Office) descend(r *rank) {
	k := &r.collective
	t := k.tree
	k.tree = tree{}
	whole := k.contentOf(tagTree, t.load)
	for _, child := range slices.Backward(t.children) {
		if child == t.bringer {
			o.post(r, k.group.members[child], k.contentOf(tagTree, nil))
		} else {
			o.post(r, k.group.members[child], whole)
		}
	}
	switch {
	case k.call.Kind == ranks.FromRoot:
		k.parts[k.call.Root] = t.load
	case len(t.load) > 0:
		list := reader{data: t.load}
		k.unload(&list)
		if list.isBad {
			o.fail(fmt.Sprintf("rank %d got a damaged message in %s", r.index, shown(k.label)))
		}
	}
}

func (k *collective) unload(list *reader) {
	for place := range k.parts {
		size := list.integer()
		if size != sentStraight {
			k.parts[place] = list.bytes(size)
		} else if place != k.group.place {
			k.awaited = append(k.awaited, place)
		}
	}
}
