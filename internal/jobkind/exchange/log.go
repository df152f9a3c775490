package exchange

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Entry is a call that a rank has made.
type Entry = mail.Entry

func (x *Exchange) record(r *rank, c *ranks.Call) {
	if !x.unlogged {
		r.log = append(r.log, Entry{Digest: ranks.DigestOf(c), Name: c.Name})
		r.cursor++
		x.logged += ranks.Size()
	}
}

// repeat takes a call that an earlier run of the rank has made.
func (x *Exchange) repeat(r *rank, c *ranks.Call) {
	e := r.log[r.cursor]
	if e.Digest != ranks.DigestOf(c) {
		x.fail("%s", ranks.Strayed(r.index, r.seat.Host, ranks.Describe(c), ranks.EarlierCall(e.Name, c)))
		return
	}
	r.cursor++
	if c.Kind == ranks.Restore {
		e.Answer = x.last.restored(r.index)
	}
	if c.Kind == ranks.Clock && c.Wait && e.Answer != nil {
		e.Answer = &ranks.Answer{Clock: e.Answer.Clock, Next: readings(r.log[r.cursor:])}
	}
	if e.Answer != nil && c.Wait {
		x.send(r.seat, ranks.Letter{Answer: e.Answer, For: []uint64{r.token}})
	}
}

// readings returns the clock's readings that a log starts with, so that a rank which polled needn't ask for each.
func readings(log []Entry) (clocks []float64) {
	const most = 1 << 14
	for i := 0; i < min(len(log), most) && log[i].Name == ranks.ClockName && log[i].Answer != nil; i++ {
		clocks = append(clocks, log[i].Answer.Clock)
	}
	return clocks
}

// repeating reports whether the rank's present run, or its next, has logged calls still to make.
func (r *rank) repeating() bool { return r.cursor < len(r.log) }

// cutLogs drops all of the logs but their preludes. Every rank must be at its log's end, or about to start again.
func (x *Exchange) cutLogs() {
	x.logged = 0
	for _, r := range x.ranks {
		r.log = slices.Clone(r.log[:r.prelude])
		r.cursor = r.prelude
	}
}

// trimLogs gives up replaying single ranks, until the next checkpoint, rather than run out of memory.
func (x *Exchange) trimLogs() {
	if x.logged > x.Log && x.saving == nil && !slices.ContainsFunc(x.ranks, (*rank).repeating) {
		x.unlogged = true
		x.cutLogs()
	}
}

// Checkpoint is a job at an instant when all its ranks were in group.Save. It never changes.
type Checkpoint struct {
	Number    int           `cbor:"1,keyasint"`
	States    [][]byte      `cbor:"2,keyasint"`
	Messages  []Message     `cbor:"3,keyasint,omitempty"`
	Groups    map[int][]int `cbor:"4,keyasint,omitempty"`
	NextGroup int           `cbor:"5,keyasint,omitempty"`
	// Preludes are the same in each of a job's checkpoints, so they are stored apart, once.
	Preludes [][]Entry `cbor:"-"`
}

// restored returns the answer to a rank's Restore. A nil checkpoint stands for the job's beginning.
func (c *Checkpoint) restored(rank int) *ranks.Answer {
	if c == nil {
		return &ranks.Answer{}
	}
	return &ranks.Answer{Parts: [][]byte{c.States[rank]}, Checkpoints: c.Number}
}

func (x *Exchange) checkpoint(states [][]byte) {
	c := &Checkpoint{
		Number:    1,
		States:    states,
		Messages:  slices.Collect(x.messages),
		Groups:    map[int][]int{},
		NextGroup: x.nextGroup,
	}
	if x.last != nil {
		c.Number += x.last.Number
	}
	for number, g := range x.groups {
		if g.lasting && number != 0 {
			c.Groups[number] = g.members
		}
	}
	for _, r := range x.ranks {
		c.Preludes = append(c.Preludes, r.log[:r.prelude:r.prelude])
		if r.prelude == 0 {
			x.fail("%s", ranks.LongPrelude(r.index, x.Log))
		}
	}
	x.saving = c
	x.effects.Save = c
}

// Saved lets the ranks go on from the checkpoint that is now on disk.
func (x *Exchange) Saved() {
	x.last = x.saving
	x.saving = nil
	// A rank that is still repeating its log can't go on once that is cut, and so starts again from the checkpoint.
	late := slices.DeleteFunc(slices.Clone(x.ranks), func(r *rank) bool { return r.seat != nil && !r.repeating() })
	x.unlogged = false
	x.unsettled = true
	x.made = 0
	x.progress = Progress{}
	x.cutLogs()
	for _, r := range late {
		x.evict(r)
	}
	for number, g := range x.groups {
		if !g.lasting {
			x.held -= groupSize(g.members)
			delete(x.groups, number)
		}
	}
	for _, r := range x.ranks {
		r.cheapFrom = x.now
	}
	x.answer(&ranks.Answer{Checkpoints: x.last.Number}, x.ranks...)
}

// rewind takes all ranks back to the last checkpoint.
func (x *Exchange) rewind() {
	for _, r := range x.ranks {
		x.evict(r)
	}
	x.waiting = 0
	x.returned = 0
	x.made = 0
	x.logged = 0
	x.held = 0
	x.unlogged = false
	x.unsettled = true
	everyone := make([]int, x.Ranks)
	x.ranks = make([]*rank, x.Ranks)
	for i := range x.ranks {
		everyone[i] = i
		x.ranks[i] = &rank{index: i, inbox: map[int]map[int][]Message{}}
	}
	x.groups = map[int]*group{0: newGroup(everyone, true)}
	x.nextGroup = 0
	c := x.last
	if c == nil {
		return
	}
	for i, r := range x.ranks {
		r.log = slices.Clip(c.Preludes[i])
		r.prelude = len(c.Preludes[i])
	}
	for number, members := range c.Groups {
		x.groups[number] = newGroup(members, true)
		x.held += groupSize(members)
	}
	for _, m := range c.Messages {
		x.sent = max(x.sent, m.Serial)
		x.post(m)
	}
	x.nextGroup = c.NextGroup
}
