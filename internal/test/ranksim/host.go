package ranksim

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/mail"
	protocol "github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule/crew"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/office"
	"github.com/javelin/javelin/internal/slot/ranks"
)

type host struct {
	w     *world
	id    string
	crew  *crew.Crew
	slots []*slot
	wake  time.Duration

	// isOld drops what a host of release 1 doesn't know. takesLinks is as with --peers.
	isOld, takesLinks bool
	// isCutOff says that the home has given it up, and that it doesn't know.
	isCutOff bool
	// losesPackets has it acknowledge what its links bring, and drop that.
	losesPackets bool

	seats []lease.ID // that the home knows of
	up    queue[mail.Mail]
	down  queue[mail.Letter]
	cards []mail.Card
}

type slot struct {
	name  string
	seat  ranks.Seat
	clerk office.Clerk
	// reply is nil while the slot waits for one.
	reply *guest.Reply
}

func (w *world) addHost() {
	w.hostsMade++
	h := &host{w: w, id: fmt.Sprint("host", w.hostsMade), takesLinks: true}
	h.crew = crew.New(h.id, &protocol.Spec{}, w.random.Uint64())
	h.crew.Connect()
	slots := 1
	if w.Mixed {
		slots += w.random.IntN(3)
		h.isOld = w.random.IntN(6) == 0
		h.takesLinks = !h.isOld && w.random.IntN(6) > 0
	}
	pieces := lease.Mint{Origin: w.random.Uint64()}
	for i := range slots {
		s := &slot{name: fmt.Sprint("slot", i), seat: ranks.Seat{Context: context.Background(), Now: w.clock, Run: w.runRank}}
		h.slots = append(h.slots, s)
		h.crew.Add(s.name)
		h.flush()
		h.crew.Level.Obey(lease.Order{Grant: &lease.Node{ID: pieces.Next(), State: lease.Given, Data: []byte{0}}})
		h.flush()
	}
	w.hosts = append(w.hosts, h)
}

func (h *host) stop() {
	for _, s := range h.slots {
		s.seat.Close()
	}
}

func (h *host) appendDue(due []func()) []func() {
	now := h.w.now
	if h.wake != 0 && h.wake <= now {
		due = append(due, h.flush)
	}
	if h.up.isDue(now) {
		due = append(due, h.deliverMail)
	}
	if h.down.isDue(now) {
		due = append(due, h.takeLetter)
	}
	for _, s := range h.slots {
		if s.reply != nil {
			due = append(due, func() { h.run(s) })
		}
	}
	return due
}

// deliverMail does the broker's part too.
func (h *host) deliverMail() {
	m := h.up.take()
	if m.Open != nil {
		h.seats = append(h.seats, m.Seat)
		if h.takesLinks {
			m.Open.Card = &mail.Card{ID: h.id}
		}
	}
	h.w.hear(m)
}

func (h *host) takeLetter() {
	letter := h.down.take()
	if h.isOld {
		letter.Routes = nil
	}
	h.crew.Letter(h.w.now, letter)
	h.flush()
}

// run takes a slot from one reply to its next post.
func (h *host) run(s *slot) {
	for _, letter := range s.reply.Letters {
		s.clerk.Hear(letter)
	}
	s.reply = nil
	post := &guest.Post{}
	flush := func() office.Turn {
		turn := s.clerk.Flush(h.w.now)
		post.Calls = append(post.Calls, turn.Calls...)
		for _, letter := range turn.Letters {
			s.seat.Hear(letter)
		}
		return turn
	}
	flush()
	calls, idle := s.seat.Step()
	s.clerk.Call(calls)
	last := flush()
	post.Wait = idle && len(last.Letters) == 0
	if h.isOld && last.Idle != nil {
		post.Calls = append(post.Calls, last.Idle.Call())
	} else {
		post.Idle = last.Idle
	}
	if err := h.crew.Call(s.name, &guest.Call{Aside: &guest.Aside{Post: post}, Within: true}, ""); err != nil {
		panic(err)
	}
	h.flush()
}

func (h *host) flush() {
	e := h.crew.Flush(h.w.now)
	h.wake = e.Wake
	for _, m := range e.Mail {
		if !h.isCutOff {
			h.up.put(h.w.now+h.w.BrokerDelay, m)
		}
	}
	for _, r := range e.Replies {
		h.slots[slices.IndexFunc(h.slots, func(s *slot) bool { return s.name == r.Slot })].reply = &r.Reply
	}
	h.carryOut(e.Direct)
}

// loseBroker has the home close the host's seats, and loses all that is between the two.
func (h *host) loseBroker() {
	for _, seat := range h.seats {
		h.w.hear(mail.Mail{Seat: seat, Close: true})
	}
	h.seats = nil
	h.up = queue[mail.Mail]{}
	h.down = queue[mail.Letter]{}
}

func (h *host) reconnect() {
	h.loseBroker()
	h.isCutOff = false
	h.crew.Disconnect()
	h.flush()
	h.crew.Connect()
	h.flush()
}
