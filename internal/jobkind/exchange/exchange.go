// Package exchange is the passive state of a job of ranks: at its home, on the way there, and in a client that is a member.
//
// An [Exchange] takes every call of every rank. It serves programs of release 1, and package worktest.
// Later programs' ranks pass their own messages, and their home is in package mesh.
//
// # Why a lost rank changes nothing
//
// Every call of every rank passes through the home, which logs its digest and its answer. A rank
// that has lost its seat starts again from the top of Do. Each call that the log has is checked
// against its digest and gets the logged answer, with no effect on any other rank. Whatever could
// vary between runs, the clock and a receive from any sender, is such an answer. So when the rank
// reaches the log's end, it is where it was.
//
// A rank's log has two parts. Its prelude, up to its Restore, is kept for good. The rest is cut at each
// checkpoint, whose state Restore then returns. Without that rest, after a restart of the home or when
// it has grown too large, a loss sends all ranks back to the last checkpoint, which has the messages
// that were then under way.
package exchange

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// MaxHeld bounds all that an exchange keeps in memory.
const MaxHeld = 1 << 30

// Config describes a job.
type Config struct {
	Ranks int
	// Member says that rank 0 is the client.
	Member bool
	// Memory, unless zero, is what each rank needs.
	Memory int64
	// Log is the size past which the log is dropped.
	Log int
	// Seed must be random. It keeps tokens apart from those of the home's earlier lives.
	Seed uint64
}

// Exchange is a job's ranks at its home. Times are the job's age. Call Flush after each event.
type Exchange struct {
	Config
	now   time.Duration
	ranks []*rank
	placing

	groups    map[int]*group
	nextGroup int
	sent      uint64 // counts messages, which gives them their serials
	waiting   int    // ranks that are in a call with no answer yet
	returned  int    // ranks that have returned

	logged   int  // bytes in the logs
	held     int  // bytes in messages, open calls, groups and results
	unlogged bool // the logs have been dropped, so no rank can run again alone until the next checkpoint

	made     int // new calls since the last checkpoint or the last rewind to it
	progress Progress

	last    *Checkpoint // the latest on disk, or nil
	saving  *Checkpoint // the one on its way to the disk, or nil
	over    bool
	effects Effects
}

// rank is what the home knows of one rank, through all its runs.
type rank struct {
	index int
	seat  *seat  // nil while it runs nowhere
	token uint64 // of its present run
	// cheapFrom is when it started, or made a checkpoint: a move loses what it has done since.
	cheapFrom time.Duration

	log     []Entry
	prelude int // the entries up to its Restore; zero before that, or if they are lost
	cursor  int // the entries that its present run has got through

	open     *ranks.Call               // the call that has no answer yet, or nil
	inbox    map[int]map[int][]Message // by group and sender
	unread   int                       // bytes of its messages in others' inboxes
	result   []byte
	returned bool
}

// Effects is what the owner must do after a Flush.
type Effects struct {
	Letters []ranks.Letter
	// Save must be on disk before Saved is called.
	Save *Checkpoint
	// One of these two ends the job.
	Results [][]byte
	Fatal   *lease.Failure
	// Unread, with the Results, counts the messages that nobody received.
	Unread int
	// Hosts names the host of each seat that had no rank and has been given one.
	Hosts []string
	// Restarts counts the runs of ranks that were ended, to start anew.
	Restarts int
	// Calls counts those that the ranks have made.
	Calls int
}

// New returns a job's exchange at its last checkpoint, or at its beginning if that is nil.
func New(config Config, last *Checkpoint) *Exchange {
	x := &Exchange{Config: config, last: last}
	x.seats = map[lease.ID]*seat{}
	x.byToken = map[uint64]*rank{}
	x.serial = config.Seed >> 1
	x.rewind()
	return x
}

// Hear takes in a seat's mail.
func (x *Exchange) Hear(mail ranks.Mail, now time.Duration) {
	x.now = now
	if mail.Open != nil || mail.Close {
		x.closeSeat(mail.Seat)
	}
	if mail.Open != nil {
		x.openSeat(mail.Seat, *mail.Open)
	}
	x.effects.Calls += len(mail.Calls)
	for i := 0; i < len(mail.Calls) && !x.over; i++ {
		c := &mail.Calls[i]
		r := x.byToken[c.Token]
		switch {
		case r == nil || r.seat.id != mail.Seat: // an earlier run
		case c.Kind == ranks.Fail && c.Failure != nil:
			f := *c.Failure
			f.Index = r.index
			f.Host = r.seat.Host
			x.end(&f)
		case r.repeating():
			x.repeat(r, c)
		case r.open != nil || !x.wellFormed(r, c):
			x.fail("rank %d, on %s, broke the protocol", r.index, r.seat.Host)
		default:
			x.made++
			x.progress.Reach(x.made)
			x.begin(r, c)
		}
	}
}

func (x *Exchange) wellFormed(r *rank, c *ranks.Call) bool {
	return ranks.WellFormed(c, func(number int) (place, size int) {
		g := x.groups[number]
		if g == nil {
			return 0, 0
		}
		place, isMember := g.places[r.index]
		if !isMember {
			return 0, 0
		}
		return place, len(g.members)
	})
}

// begin takes a call that no earlier run has made.
func (x *Exchange) begin(r *rank, c *ranks.Call) {
	if c.Kind == ranks.Return {
		r.result = c.Parts[0]
		r.returned = true
		x.returned++
		x.held += ranks.Size(r.result)
		x.unseat(r)
		return
	}
	r.open = c
	x.waiting++
	x.held += ranks.Size(c.Parts...)
	x.record(r, c)
	switch c.Kind {
	case ranks.Message:
		x.pass(r, c)
	case ranks.Match:
		x.serve(r)
	case ranks.Clock:
		x.answer(&ranks.Answer{Clock: c.Clock}, r)
	case ranks.Restore:
		if !x.unlogged {
			r.prelude = len(r.log)
		}
		x.answer(x.last.restored(r.index), r)
	default:
		x.join(r, c)
	}
}

// answer ends the open calls of some ranks. Those that share a seat share a letter.
func (x *Exchange) answer(a *ranks.Answer, to ...*rank) {
	size := ranks.Size(a.Parts...)
	first := len(x.effects.Letters) // the letters from here on carry this answer
	if size > limit.State {
		x.fail("%s", ranks.TooMuch(to[0].index, to[0].open.Name))
	}
	if !x.unlogged {
		x.logged += size
	}
	for _, r := range to {
		c := r.open
		r.open = nil
		x.waiting--
		x.held -= ranks.Size(c.Parts...)
		if !x.unlogged && c.Kind != ranks.Checkpoint {
			r.log[len(r.log)-1].Answer = a
		}
		if r.seat == nil || r.repeating() || !c.Wait {
			continue
		}
		if i := r.seat.letter; i >= first && i < len(x.effects.Letters) && x.effects.Letters[i].Seat == r.seat.id {
			x.effects.Letters[i].For = append(x.effects.Letters[i].For, r.token)
		} else {
			r.seat.letter = len(x.effects.Letters)
			x.send(r.seat, ranks.Letter{Answer: a, For: []uint64{r.token}})
		}
	}
}

func (x *Exchange) send(to *seat, l ranks.Letter) {
	l.Seat = to.id
	x.effects.Letters = append(x.effects.Letters, l)
}

func (x *Exchange) fail(format string, args ...any) {
	x.end(&lease.Failure{Index: -1, Cause: fmt.Sprintf(format, args...)})
}

func (x *Exchange) end(f *lease.Failure) {
	if !x.over {
		x.over = true
		x.effects.Fatal = f
	}
}

// Crashed takes in the death of a seat by its own doing. It ends the job if that keeps the ranks from getting on.
func (x *Exchange) Crashed(last lease.Failure) {
	fatal := x.progress.Crashed(last, x.mostInASeat)
	if fatal != nil {
		x.end(fatal)
	}
}

// Flush returns what is to be done. slots is how many the job has been allotted.
func (x *Exchange) Flush(now time.Duration, slots func() int) (e Effects) {
	x.now = now
	switch {
	case x.over:
	case x.logged+x.held > MaxHeld:
		x.end(Overfull())
	case x.returned == x.Ranks:
		x.finish()
	case x.waiting == x.Ranks && x.allIdle():
		x.answer(&ranks.Answer{Rank: ranks.Nobody}, x.ranks...)
		x.arrange(slots)
	case x.returned+x.waiting == x.Ranks && x.saving == nil:
		x.fail("%s", Standstill(x.openCalls()))
	default:
		x.trimLogs()
		x.arrange(slots)
	}
	e = x.effects
	x.effects = Effects{}
	if x.over {
		e.Letters = nil
		e.Save = nil
	}
	return e
}

func (x *Exchange) finish() {
	results := make([][]byte, x.Ranks)
	for i, r := range x.ranks {
		results[i] = r.result
	}
	if failure := CheckResults(results); failure != nil {
		x.end(failure)
		return
	}
	x.over = true
	x.effects.Results = results
	x.effects.Unread = len(slices.Collect(x.messages))
}

func (x *Exchange) openCalls() []*ranks.Call {
	calls := make([]*ranks.Call, len(x.ranks))
	for i, r := range x.ranks {
		calls[i] = r.open
	}
	return calls
}
