package office

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// progressEvery is how often a busy office tells the home how far its ranks have got.
const progressEvery = time.Second

// Office is not safe for concurrent use. Call Flush after each event, or after several.
type Office struct {
	mail.Opening
	// atHome says that the office is the client's, and is in the home.
	atHome          bool
	keepsNoPreludes bool

	generation int
	where      []mail.Office // by rank
	everyone   []int         // the members of the whole job's group

	ranks    []*rank // those that have started here
	byIndex  map[int]*rank
	byToken  map[uint64]*rank
	arriving map[int]*rank // those that the next roster starts

	peers  map[mail.Office]*peer
	toPack []*peer    // those with envelopes waiting
	local  []envelope // on their way between two ranks here

	choices
	logs

	arrivals uint64 // numbers the messages that have come
	idle     mail.Idle
	held     int // bytes of messages that have come and are unread

	calls  int // since the home was last told
	toldAt time.Duration

	hasFailed bool
	effects   Effects
}

// Effects is what the owner must do after a Flush.
type Effects struct {
	// Letters are for the office's own ranks.
	Letters []ranks.Letter
	// Notes must leave before the Packets.
	Notes   []mail.Note
	Packets []mail.Packet
	// Idle is nil unless no rank can go on. The home must get it if nothing comes for a moment, or at once if IsUrgent.
	Idle     *Idle
	IsUrgent bool
	// Polled says that a rank has looked for a message in vain, and so would like news.
	Polled bool
}

// Idle is an office's word that none of its ranks can go on. It is made far more often than it is sent.
type Idle struct {
	Office     mail.Office
	Generation int64
	Balance    uint64
	// These two are as in a mail.Idle.
	Surplus, Unread int64
}

// Note is what the home reads.
func (i *Idle) Note() *mail.Note {
	return &mail.Note{Generation: int(i.Generation), Idle: &mail.Idle{Balance: i.Balance, Surplus: int(i.Surplus), Unread: int(i.Unread)}}
}

// Call takes the Note to the home.
func (i *Idle) Call() ranks.Call { return noting(i.Office, i.Note()) }

// New returns an office with no ranks.
func New(opening mail.Opening) *Office {
	o := &Office{
		Opening:  opening,
		where:    make([]mail.Office, opening.Ranks),
		everyone: make([]int, opening.Ranks),
		byIndex:  map[int]*rank{},
		byToken:  map[uint64]*rank{},
		arriving: map[int]*rank{},
		peers:    map[mail.Office]*peer{},
	}
	o.known = make([]int, opening.Ranks)
	for i := range o.everyone {
		o.everyone[i] = i
	}
	return o
}

// NewAtHome returns the office of the client's rank. The home must take in its Notes before it sends its Letters.
func NewAtHome(opening mail.Opening) *Office {
	o := New(opening)
	o.atHome = true
	return o
}

// Held is the memory that the office takes for what it can't drop.
func (o *Office) Held() int { return o.held + o.unsent }

// Call takes a call of one of its ranks.
func (o *Office) Call(c *ranks.Call) {
	r := o.byToken[c.Token]
	if r == nil || o.hasFailed {
		return
	}
	o.calls++
	r.made++
	switch {
	case c.Kind == ranks.Fail && c.Failure != nil:
		failure := *c.Failure
		failure.Index = r.index
		o.end(mail.Note{Failure: &failure})
	case r.open != nil || r.hasReturned || !ranks.WellFormed(c, r.placeIn):
		o.fail(fmt.Sprintf("rank %d broke the protocol", r.index))
	case r.isRepeatingPrelude:
		o.repeatPrelude(r, c)
	default:
		o.begin(r, c)
	}
	o.deliverLocal()
}

func (o *Office) begin(r *rank, c *ranks.Call) {
	if c.Kind == ranks.Return {
		r.hasReturned = true
		o.handOverChoices()
		o.note(mail.Note{Returned: &mail.Returned{Rank: r.index, Result: c.Parts[0]}})
		return
	}
	r.open = c
	c.Digest = ranks.DigestOf(c)
	switch {
	case c.Kind == ranks.Message && c.To != ranks.Nobody:
		g := r.groups[c.Group]
		o.post(r, g.members[c.To], &content{group: c.Group, place: g.place, tag: c.Tag, label: c.Type, digest: c.Digest, data: c.Parts[0]})
	case c.Kind != ranks.Checkpoint && ranks.IsCollective(c):
		o.join(r, c)
	}
	o.advance(r)
}

// advance takes a rank's open call as far as it can go.
func (o *Office) advance(r *rank) {
	c := r.open
	switch {
	case c == nil || o.hasFailed || c.Kind == ranks.Checkpoint:
	case c.Kind == ranks.Restore:
		o.answer(r, &ranks.Answer{})
		r.hasRestored = true
	case c.Kind == ranks.Clock:
		o.readClock(r, c)
	case c.Kind == ranks.Message && c.From == ranks.Nobody:
		o.finishSend(r, c)
	case c.Kind == ranks.Message || c.Kind == ranks.Match:
		o.receive(r, c)
	default:
		o.collect(r)
	}
}

// answer ends a rank's open call.
func (o *Office) answer(r *rank, a *ranks.Answer) {
	c := r.open
	r.open = nil
	if ranks.Size(a.Parts...) > limit.State {
		o.fail(ranks.TooMuch(r.index, c.Name))
	}
	o.recordPrelude(r, c, a)
	if c.Wait {
		o.effects.Letters = append(o.effects.Letters, ranks.Letter{Answer: a, For: r.tokens})
	}
}

func (o *Office) note(n mail.Note) {
	n.Generation = o.generation
	o.effects.Notes = append(o.effects.Notes, n)
}

func (o *Office) fail(cause string) {
	o.end(mail.Note{Failure: &lease.Failure{Index: -1, Cause: cause}})
}

func (o *Office) strayed(rank int, made, was string) {
	o.end(mail.Note{Strayed: &mail.Strayed{Rank: rank, Made: made, Was: was}})
}

// end tells the home why the job must fail, and stops all ranks where they are.
func (o *Office) end(why mail.Note) {
	if !o.hasFailed {
		o.hasFailed = true
		o.note(why)
	}
}

// Flush returns what is to be done.
func (o *Office) Flush(now time.Duration) Effects {
	o.trimLogs()
	if o.calls > 0 && (now-o.toldAt >= progressEvery || len(o.effects.Notes) > 0) {
		o.toldAt = now
		o.noteProgress()
	}
	o.packAll()
	o.reportIdle()
	e := o.effects
	o.effects = Effects{}
	if o.hasFailed {
		e.Letters = nil
	}
	return e
}

func (o *Office) noteProgress() {
	furthest := 0
	for _, r := range o.ranks {
		furthest = max(furthest, r.made)
	}
	o.note(mail.Note{Calls: o.calls, Furthest: furthest})
	o.calls = 0
}

func (o *Office) reportIdle() {
	if o.isThrottled() || o.hasFailed {
		return
	}
	awaitsOnlyHome := true
	for _, r := range o.ranks {
		if r.open == nil && !r.hasReturned {
			return
		}
		awaitsOnlyHome = awaitsOnlyHome && (r.hasReturned || r.open.Kind == ranks.Checkpoint)
	}
	o.effects.Idle = &Idle{o.Office, int64(o.generation), o.idle.Balance, int64(o.idle.Surplus), int64(o.idle.Unread)}
	o.effects.IsUrgent = awaitsOnlyHome
}
