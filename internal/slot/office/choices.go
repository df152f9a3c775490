package office

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

const (
	// handOverAt is how many choices gather before they go to the home anyway.
	handOverAt = 1024
	// Packets carry up to mostCarried choices that the home may lack, in a job of up to carryingOffices.
	// Each office passes on those of all others, so in a larger job that would cost more than it saves.
	mostCarried     = 4096
	carryingOffices = 16
	// Past mostUnlogged, ranks wait for the home before they make more.
	mostUnlogged = 1 << 16
)

// choices is the part of an Office that knows which choices the home may lack.
type choices struct {
	known    []int         // by rank, how many of its choices the office knows of
	unlogged []mail.Choice // of any ranks, in the order that they became known
	// These count from the office's opening: the choices before unlogged, and those that have left for the home.
	confirmed, handed int
}

func (o *Office) isThrottled() bool { return len(o.unlogged) > mostUnlogged }

// earlierSender returns whose message a call found in an earlier run, or Any. canChoose is false if the call must wait.
func (o *Office) earlierSender(r *rank, c *ranks.Call) (sender int, canChoose bool) {
	switch {
	case len(r.replay) > 0 && r.replay[0].Sender == ranks.Any:
		o.strayed(r.index, ranks.Describe(c), ranks.ClockName)
		return 0, false
	case len(r.replay) > 0 && r.replay[0].Sender == ranks.Nobody && !c.Poll && c.FromTag != ranks.OwnTag:
		o.strayed(r.index, ranks.Describe(c), "a call that found no message")
		return 0, false
	case len(r.replay) > 0:
		return r.replay[0].Sender, true
	case c.Matched == nil:
		return ranks.Any, !o.isThrottled()
	case c.Kind == ranks.Match:
		return *c.Matched, true
	}
	// The client's rank knows what it got, even if the home has restarted since. After Nobody, it waits until all are idle.
	members := r.groups[c.Group].members
	if *c.Matched < 0 || *c.Matched >= len(members) {
		return 0, false
	}
	return members[*c.Matched], true
}

func (o *Office) readClock(r *rank, c *ranks.Call) {
	reading := c.Clock
	switch {
	case len(r.replay) > 0 && r.replay[0].Sender != ranks.Any:
		o.strayed(r.index, ranks.ClockName, "a receive or a probe")
		return
	case len(r.replay) > 0:
		reading = r.replay[0].Clock
	case c.Wait && o.isThrottled():
		return
	}
	o.choose(r, mail.Choice{Sender: ranks.Any, Clock: reading})
	o.answer(r, &ranks.Answer{Clock: reading})
}

// choose notes a rank's next choice, unless it only repeats one.
func (o *Office) choose(r *rank, c mail.Choice) {
	if len(r.replay) > 0 {
		r.replay = r.replay[1:]
		return
	}
	c.Rank = r.index
	c.Index = o.known[r.index]
	o.learn(c)
}

func (o *Office) learn(c mail.Choice) {
	if c.Index >= o.known[c.Rank] {
		o.known[c.Rank] = c.Index + 1
		o.unlogged = append(o.unlogged, c)
	}
}

// knownChoices counts from the office's opening.
func (o *Office) knownChoices() int { return o.confirmed + len(o.unlogged) }

func (o *Office) handOverChoices() {
	for page := range slices.Chunk(o.unlogged[o.handed-o.confirmed:], pageEntries) {
		o.note(mail.Note{Choices: page})
	}
	o.handed = o.knownChoices()
}

// confirm takes in that the home has so many more choices.
func (o *Office) confirm(more int) {
	wasThrottled := o.isThrottled()
	more = min(max(more, 0), o.handed-o.confirmed)
	o.unlogged = o.unlogged[more:]
	o.confirmed += more
	if wasThrottled {
		for _, r := range o.ranks {
			o.advance(r)
		}
	}
}

// mustGoByHome reports whether there are more choices that the home may lack than packets can carry.
func (o *Office) mustGoByHome() bool {
	if o.atHome || len(o.peers) >= carryingOffices {
		return len(o.unlogged) > 0
	}
	return len(o.unlogged) > mostCarried
}
