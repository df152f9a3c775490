package office

import (
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/slot/ranks"
)

// The tags of collectives' own messages lie below all others.
const (
	tagPart = ranks.OwnTag - 1 - iota // straight from one rank to another
	tagTree                           // between a parent and a child in the tree
)

// collective is a rank's part in the collective that it is in. Each rank hears from all others, in a large group by way
// of a tree, so that no disagreement goes unseen.
type collective struct {
	call  *ranks.Call
	group *group
	label string
	// parts has, by place, what the rank has got from each member.
	parts [][]byte
	// awaited has the places whose parts are yet to be taken from their own messages.
	awaited []int
	tree    tree

	// signature is the latest call without its parts, which spares a loop the making of the same label.
	signature ranks.Call
}

// labelOf is the same for two calls if they agree. shown makes it fit for an error message.
func labelOf(c *ranks.Call) string {
	if len(c.Counts) > 1 { // the description may leave some out
		return fmt.Sprintf("%s\x00%x", ranks.Describe(c), ranks.Digest("", nil, c.Counts...))
	}
	return ranks.Describe(c)
}

func shown(label string) string {
	description, _, _ := strings.Cut(label, "\x00")
	return description
}

// join begins a rank's collective.
func (o *Office) join(r *rank, c *ranks.Call) {
	k := &r.collective
	if k.label == "" || c.Group != k.signature.Group || !ranks.Agree(c, &k.signature) {
		k.label = labelOf(c)
		k.signature = *c
		k.signature.Parts = nil
	}
	if c.Kind == ranks.Split {
		c.Parts = [][]byte{r.splitWish(c)}
	}
	k.call = c
	k.group = r.groups[c.Group]
	k.parts = make([][]byte, len(k.group.members))
	k.parts[k.group.place] = k.partFor(k.group.place)
	k.awaited = nil
	k.tree = tree{}
	if len(k.parts) > radix && c.Kind != ranks.AllToAll {
		o.joinTree(r)
		return
	}
	o.sendParts(r)
	k.awaited = k.others()
}

// others returns the places of the other members.
func (k *collective) others() []int {
	places := make([]int, 0, len(k.parts))
	for place := range k.parts {
		if place != k.group.place {
			places = append(places, place)
		}
	}
	return places
}

// partFor returns what the rank has for a member, which may be nothing.
func (k *collective) partFor(place int) []byte {
	switch c := k.call; {
	case len(c.Parts) == 0 || c.Kind == ranks.ToRoot && place != c.Root:
		return nil
	case c.Kind == ranks.Scatter || c.Kind == ranks.AllToAll:
		return c.Parts[place]
	default:
		return c.Parts[0]
	}
}

func (k *collective) contentOf(tag int, data []byte) *content {
	return &content{group: k.call.Group, place: k.group.place, tag: tag, label: k.label, digest: k.call.Digest, data: data}
}

// sendParts sends each other member its part. Those that get the same share one content, which crosses to each office once.
func (o *Office) sendParts(r *rank) {
	k := &r.collective
	var shared *content
	isForAll := k.call.Kind == ranks.ToAll || k.call.Kind == ranks.FromRoot || k.call.Kind == ranks.Split
	for place, member := range k.group.members {
		if place == k.group.place {
			continue
		}
		if shared == nil || !isForAll {
			shared = k.contentOf(tagPart, k.partFor(place))
		}
		o.post(r, member, shared)
	}
}

// takeFrom returns the data of a member's next message with a tag, and reports whether that has come.
func (o *Office) takeFrom(r *rank, place, tag int) ([]byte, bool) {
	k := &r.collective
	in := r.incomingFrom(k.group.members[place])
	i := slices.IndexFunc(in.inCollectives, func(m message) bool { return m.group == k.call.Group && m.tag == tag })
	if i < 0 {
		return nil, false
	}
	m := in.inCollectives[i]
	if m.label != k.label {
		o.fail(ranks.Disagreement(r.index, shown(k.label), in.sender, shown(m.label)))
		return nil, false
	}
	in.inCollectives = ranks.Without(in.inCollectives, i)
	o.noteRead(r, in, m)
	return m.data, true
}

// collect takes a collective as far as its messages allow.
func (o *Office) collect(r *rank) {
	k := &r.collective
	if k.tree.stage != noTree {
		o.climb(r)
	}
	if k.tree.stage != noTree {
		return
	}
	for ; len(k.awaited) > 0; k.awaited = k.awaited[1:] {
		part, hasCome := o.takeFrom(r, k.awaited[0], tagPart)
		if !hasCome {
			return
		}
		k.parts[k.awaited[0]] = part
	}
	a := &ranks.Answer{}
	switch c := k.call; {
	case c.Kind == ranks.Split:
		a = o.split(r)
	case c.Kind == ranks.FromRoot || c.Kind == ranks.Scatter:
		a.Parts = [][]byte{k.parts[c.Root]}
	case len(c.Parts) > 0 && (c.Kind != ranks.ToRoot || c.Root == k.group.place):
		a.Parts = k.parts
	}
	k.call = nil
	k.parts = nil
	o.answer(r, a)
}
