// Package mesh is the home of a job whose ranks pass their own messages, through the offices of package office, which
// says why lost ranks change nothing. It is passive.
//
// The home seats the ranks, logs their choices, relays the packets that have no direct route, and acts when all ranks
// stand still: it makes a checkpoint, ends the job, or says who waits for what.
package mesh

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Home is a job's ranks at its home. Times are the job's age. Call Flush after each event.
type Home struct {
	exchange.Config
	now   time.Duration
	ranks []*rank
	seating
	stillness

	// generation counts the orders that have gone to every office.
	generation int
	// client is the office of the client's rank, or nil. clientIsDue says that it must be flushed.
	client      *office.Office
	clientIsDue bool

	logged   int  // choices
	unlogged bool // choices have been dropped, so no rank can run again alone until the next checkpoint
	returned int  // ranks
	results  int  // bytes
	progress exchange.Progress

	last    *exchange.Checkpoint // the latest on disk, or nil
	saving  *exchange.Checkpoint // the one on its way to the disk, or nil
	over    bool
	effects exchange.Effects
}

// rank is what the home knows of one rank, through all its runs.
type rank struct {
	index int
	seat  *seat // where it runs, or is about to; nil if nowhere
	// hasStarted says that it runs in its seat.
	hasStarted  bool
	hasReturned bool
	result      []byte
	choices     []mail.Choice
}

// New returns a job at its last checkpoint, or at its beginning if that is nil.
func New(config exchange.Config, last *exchange.Checkpoint) *Home {
	h := &Home{Config: config, last: last}
	h.seats = map[lease.ID]*seat{}
	h.byOffice = map[mail.Office]*seat{}
	h.latestOffice = mail.Office(config.Seed % (1 << 30))
	for i := range config.Ranks {
		h.ranks = append(h.ranks, &rank{index: i})
	}
	return h
}

// Hear takes in a seat's mail.
func (h *Home) Hear(m ranks.Mail, now time.Duration) {
	h.now = now
	if m.Flooded && h.seats[m.Seat] != nil {
		h.Crashed(lease.Failure{Index: -1, Cause: "their messages pile up on a host faster than one slot reads them; send less ahead of the receiver"})
	}
	if m.Open != nil || m.Close {
		h.closeSeat(m.Seat)
	}
	if m.Open != nil {
		h.openSeat(m.Seat, *m.Open)
	}
	s := h.seats[m.Seat]
	for i := 0; i < len(m.Calls) && s != nil && !h.over; i++ {
		h.hearCall(s, &m.Calls[i])
	}
}

func (h *Home) hearCall(s *seat, c *ranks.Call) {
	packet, isPacket := c.Packet()
	switch {
	case s.office == 0:
	case s.isClients():
		h.client.Call(c)
		h.clientIsDue = true
	case c.Token != uint64(s.office): // it is from the seat's earlier office
	case isPacket:
		h.relay(packet)
	case c.Kind == mail.Noting && len(c.Parts) == 1:
		note, _, err := frame.Next[mail.Note](c.Parts[0])
		if err != nil {
			h.brokeProtocol(s)
			return
		}
		h.hearNote(s, &note, len(c.Parts[0]))
	default:
		h.brokeProtocol(s)
	}
}

func (h *Home) relay(packet mail.Packet) {
	switch to := h.byOffice[packet.To]; {
	case to == nil:
	case to.isClients():
		h.client.Receive(packet)
		h.clientIsDue = true
	default:
		h.send(to, packet.Letter())
	}
}

// hearNote takes in a note of so many bytes.
func (h *Home) hearNote(s *seat, n *mail.Note, size int) {
	h.effects.Calls += max(n.Calls, 0)
	if n.Generation >= h.savedAt {
		h.progress.Reach(n.Furthest)
	}
	switch {
	case len(n.Choices) > 0:
		h.log(s, n.Choices)
	case n.Heard != nil:
		s.heard = n.Generation
		s.isLogGone = n.Heard.LogGone
	case n.Idle != nil:
		h.hearIdle(s, n)
	case n.Luggage != nil || n.Standing != nil:
		h.hearSurveyed(s, n, size)
	case n.Returned != nil:
		h.hearReturn(s, n.Returned)
	case n.Failure != nil:
		failure := *n.Failure
		failure.Cause = plain.Cut(failure.Cause, limit.Text)
		if failure.Index >= 0 {
			failure.Host = s.Host
		}
		h.end(&failure)
	case n.Strayed != nil:
		h.hearStrayed(s, n.Strayed)
	}
}

// rankOf returns a rank that runs in a seat. If there is no such rank it fails the job, and returns nil.
func (h *Home) rankOf(s *seat, index int) *rank {
	if index < 0 || index >= h.Ranks || h.ranks[index].seat != s || !h.ranks[index].hasStarted {
		h.brokeProtocol(s)
		return nil
	}
	return h.ranks[index]
}

func (h *Home) hearReturn(s *seat, said *mail.Returned) {
	r := h.rankOf(s, said.Rank)
	if r == nil || r.hasReturned {
		return
	}
	r.hasReturned = true
	r.result = said.Result
	h.returned++
	h.results += ranks.Size(r.result)
}

func (h *Home) hearStrayed(s *seat, said *mail.Strayed) {
	if said.Rank < 0 || said.Rank >= h.Ranks {
		h.brokeProtocol(s)
		return
	}
	host := "a host that has left"
	if where := h.ranks[said.Rank].seat; where != nil {
		host = where.Host
	}
	h.fail(ranks.Strayed(said.Rank, host, plain.Line(said.Made, 1000), plain.Line(said.Was, 1000)))
}

// choiceSize is the memory that a logged choice is charged for.
const choiceSize = 32

// log keeps the choices that are new, unless there are too many.
func (h *Home) log(s *seat, choices []mail.Choice) {
	h.order(s, mail.Order{Logged: len(choices)})
	for _, c := range choices {
		switch {
		case h.unlogged:
			return
		case c.Rank < 0 || c.Rank >= h.Ranks || c.Index > len(h.ranks[c.Rank].choices):
			h.brokeProtocol(s)
			return
		case c.Index == len(h.ranks[c.Rank].choices):
			h.ranks[c.Rank].choices = append(h.ranks[c.Rank].choices, c)
			h.logged++
		}
	}
	if h.logged > h.Log/choiceSize {
		h.forgetChoices()
		h.unlogged = true
	}
}

func (h *Home) forgetChoices() {
	h.logged = 0
	h.unlogged = false
	for _, r := range h.ranks {
		r.choices = nil
	}
}

func (h *Home) send(to *seat, l ranks.Letter) {
	l.Seat = to.id
	h.effects.Letters = append(h.effects.Letters, l)
}

func (h *Home) order(s *seat, order mail.Order) {
	if s.isClients() {
		h.client.Obey(order)
		h.clientIsDue = true
		return
	}
	h.send(s, office.OrderLetter(&order))
}

// orderAll starts the next generation, in which every office has yet to say that it is idle.
func (h *Home) orderAll(order mail.Order) {
	h.generation++
	order.Generation = h.generation
	letter := office.OrderLetter(&order)
	for _, s := range h.offices {
		s.idle = nil
		if s.isClients() {
			h.order(s, order)
		} else {
			h.send(s, letter)
		}
	}
}

func (h *Home) brokeProtocol(s *seat) { h.fail(fmt.Sprintf("a slot on %s broke the protocol", s.Host)) }

func (h *Home) fail(cause string) { h.end(&lease.Failure{Index: -1, Cause: cause}) }

func (h *Home) end(f *lease.Failure) {
	if !h.over {
		h.over = true
		h.effects.Fatal = f
	}
}

// Crashed takes in the death of a seat by its own doing. It ends the job if that keeps the ranks from getting on.
func (h *Home) Crashed(last lease.Failure) {
	fatal := h.progress.Crashed(last, h.mostInASeat)
	if fatal != nil {
		h.end(fatal)
	}
}

// Flush returns what is to be done. slots is how many the job has been allotted.
func (h *Home) Flush(now time.Duration, slots func() int) exchange.Effects {
	h.now = now
	// The client's office answers at once, so each step may allow another.
	for again := true; again && !h.over; {
		h.flushClient()
		h.actOnStillness()
		h.arrange(slots)
		again = h.clientIsDue || h.mustAnnounce && h.saving == nil
	}
	if h.held() > exchange.MaxHeld {
		h.end(exchange.Overfull())
	}
	e := h.effects
	h.effects = exchange.Effects{}
	if h.over {
		e.Letters = nil
		e.Save = nil
	}
	return e
}

func (h *Home) held() int {
	held := h.results
	if h.client != nil {
		held += h.client.Held()
	}
	if h.survey != nil {
		held += h.survey.size
	}
	return held
}

func (h *Home) flushClient() {
	isDue := h.clientIsDue
	h.clientIsDue = false
	if !isDue || h.client == nil {
		return
	}
	s := h.byOffice[h.client.Office]
	e := h.client.Flush(h.now)
	s.idle = nil
	for i := range e.Notes {
		h.hearNote(s, &e.Notes[i], 0)
	}
	for _, packet := range e.Packets {
		h.relay(packet)
	}
	for _, letter := range e.Letters {
		h.send(s, letter)
	}
	if e.Idle != nil {
		h.hearNote(s, e.Idle.Note(), 0)
	}
}
