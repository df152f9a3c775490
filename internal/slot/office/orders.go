package office

import (
	"maps"
	"math"
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Obey takes in an order from the home, other than the one that opens the office.
func (o *Office) Obey(order mail.Order) {
	isNewGeneration := order.Generation > o.generation
	if isNewGeneration {
		o.packAll() // what is waiting belongs to the generation that ends
		o.generation = order.Generation
	}
	switch {
	case order.Logged > 0:
		o.confirm(order.Logged)
	case order.Luggage != nil:
		o.unpackLuggage(o.expect(order.Luggage.Rank), order.Luggage)
	case order.Start != nil:
		o.expect(order.Start.Rank).start = *order.Start
	case order.Roster != nil:
		o.follow(order.Roster)
		o.noteHeard()
	case order.Survey:
		o.noteStandings()
		o.noteHeard()
	case order.Saved != nil:
		o.resume(*order.Saved)
	case order.AllIdle:
		o.wakeIdle()
	}
	if isNewGeneration {
		for _, office := range slices.Sorted(maps.Keys(o.peers)) {
			o.unpackDue(o.peers[office])
		}
	}
	o.deliverLocal()
}

func (o *Office) noteHeard() {
	o.handOverChoices()
	o.note(mail.Note{Heard: &mail.Heard{LogGone: o.isLogGone}})
}

// expect returns a rank that is about to start here.
func (o *Office) expect(index int) *rank {
	if o.arriving[index] == nil {
		o.arriving[index] = o.newRank(index)
	}
	return o.arriving[index]
}

// follow takes in where the ranks now run.
func (o *Office) follow(roster *mail.Roster) {
	o.meet(roster.Offices)
	before := o.where
	o.where = roster.Where
	for _, index := range slices.Sorted(maps.Keys(o.arriving)) {
		o.admit(o.arriving[index])
	}
	clear(o.arriving)
	for index, office := range o.where {
		if office == before[index] {
			continue
		}
		for _, r := range o.ranks {
			if out := r.to[index]; out != nil {
				o.rewind(out)
				o.pump(out)
			}
			if in := r.from[index]; in != nil && in.read >= readStep {
				o.tellRead(r, in)
			}
		}
	}
}

// meet makes the given offices the peers. All that has come from any other and is unread is dropped.
func (o *Office) meet(offices []mail.Office) {
	before := o.peers
	o.peers = make(map[mail.Office]*peer, len(offices))
	for _, office := range offices {
		switch {
		case before[office] != nil:
			o.peers[office] = before[office]
			delete(before, office)
		case office != o.Office:
			o.peers[office] = &peer{office: office, early: map[int]mail.Packet{}}
		}
	}
	for _, closed := range before {
		o.idle.Balance -= closed.balance
		for _, packet := range closed.early {
			o.held -= packet.Size()
		}
		o.dropPartial(closed)
	}
}

// admit starts a rank.
func (o *Office) admit(r *rank) {
	r.tokens = []uint64{r.start.Token}
	o.ranks = append(o.ranks, r)
	o.byIndex[r.index] = r
	o.byToken[r.start.Token] = r
	o.known[r.index] = len(r.replay)
	// A rank asks for the clock's readings while it takes its calls to be repeats. Only the client's pays a trip for that.
	switch {
	case !o.atHome:
		r.start.Logged = math.MaxInt
	case len(r.replay) > 0 || r.isRepeatingPrelude:
		r.start.Logged = math.MaxInt32
	}
	r.start.Matches = true
	o.effects.Letters = append(o.effects.Letters, ranks.Letter{Start: &r.start})
}

// wakeIdle answers each rank from Nobody. The home has logged that as the rank's next choice.
func (o *Office) wakeIdle() {
	for _, r := range o.ranks {
		r.replay = append(r.replay, mail.Choice{Sender: ranks.Nobody})
		o.known[r.index]++
		o.advance(r)
	}
}
