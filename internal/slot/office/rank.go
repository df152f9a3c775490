package office

import (
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// rank is one run of a rank.
type rank struct {
	index  int
	start  ranks.Start
	tokens []uint64 // its own, as a Letter has it

	open        *ranks.Call // the call that has no answer yet, or nil
	collective  collective  // if that is one
	made        int         // calls since the last checkpoint
	hasReturned bool

	groups map[int]*group
	// splits is how many rounds of Split lie behind the rank, from which new groups get their numbers.
	splits int

	to     map[int]*outgoing // by receiver
	toList []*outgoing       // the same, in an order that repeats
	from   map[int]*incoming // by sender
	// withMail are the senders from which it has messages that a receive could take.
	withMail map[int]*incoming

	// replay has the choices of its earlier runs that it has yet to repeat.
	replay []mail.Choice

	// prelude has its calls up to Restore: those that it has made, or those that it has yet to repeat.
	prelude            []mail.Entry
	isRepeatingPrelude bool
	lostPrelude        bool
	hasRestored        bool
	state              []byte // from the checkpoint, until its Restore
}

// group is the whole job, which has the number 0, or a part from a Split.
type group struct {
	members []int // by place in the group, each member's rank in the whole job
	place   int   // the rank's own
	// isLasting says that it was made before the rank's Restore, so that the rank has it again after a checkpoint.
	isLasting bool
}

func (o *Office) newRank(index int) *rank {
	return &rank{
		index:              index,
		groups:             map[int]*group{0: {members: o.everyone, place: index, isLasting: true}},
		splits:             o.splitsAt(o.Saved),
		to:                 map[int]*outgoing{},
		from:               map[int]*incoming{},
		withMail:           map[int]*incoming{},
		isRepeatingPrelude: o.Saved.Number > 0,
		lostPrelude:        o.keepsNoPreludes,
	}
}

func (r *rank) placeIn(number int) (place, size int) {
	g := r.groups[number]
	if g == nil {
		return 0, 0
	}
	return g.place, len(g.members)
}

func (r *rank) outgoingTo(receiver int) *outgoing {
	out := r.to[receiver]
	if out == nil {
		out = &outgoing{from: r.index, to: receiver}
		r.to[receiver] = out
		r.toList = append(r.toList, out)
	}
	return out
}

func (r *rank) incomingFrom(sender int) *incoming {
	in := r.from[sender]
	if in == nil {
		in = &incoming{sender: sender}
		r.from[sender] = in
	}
	return in
}
