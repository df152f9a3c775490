package ranksim

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/schedule/route"
)

// wire is one direction of a direct link.
type wire struct {
	link     route.Link
	from, to *host
	frames   queue[mail.Frame]
	delay    time.Duration
	// isMute loses all frames. isClosed says that its sender has hung up, and hasEnded that its receiver knows.
	isMute, isClosed, hasEnded bool
}

func (h *host) knows(other *host) bool {
	return slices.ContainsFunc(h.cards, func(card mail.Card) bool { return card.ID == other.id })
}

func (h *host) wireOf(link route.Link) *wire {
	return h.w.wires[slices.IndexFunc(h.w.wires, func(w *wire) bool { return w.link == link && w.from == h })]
}

func (h *host) carryOut(e route.Effects) {
	if e.HasNewCards {
		h.cards = e.Cards
	}
	for _, sending := range e.Frames {
		if w := h.wireOf(sending.Link); !w.isMute && !w.isClosed {
			w.frames.put(h.w.now+w.delay, sending.Frame)
		}
	}
	for _, link := range e.HangUp {
		h.wireOf(link).isClosed = true
	}
	for _, id := range e.Dial {
		h.dial(id)
	}
}

func (h *host) dial(id string) {
	w := h.w
	i := slices.IndexFunc(w.hosts, func(other *host) bool { return other.id == id })
	if i < 0 || !w.hosts[i].knows(h) || w.Mixed && w.random.IntN(5) == 0 {
		h.crew.Router.DialFailed(w.now, id)
		return
	}
	other := w.hosts[i]
	link := route.Link(len(w.wires) + 1)
	w.wires = append(w.wires, &wire{link: link, from: h, to: other, delay: w.LinkDelay}, &wire{link: link, from: other, to: h, delay: w.LinkDelay})
	h.crew.Router.Linked(w.now, id, link, true, h.id < id)
	other.crew.Router.Linked(w.now, h.id, link, false, h.id < id)
	// Each acts on that at its next flush.
	h.wake = w.now
	other.wake = w.now
}

func (w *wire) appendDue(due []func(), now time.Duration) []func() {
	switch {
	case w.hasEnded:
	case w.frames.isDue(now):
		due = append(due, w.deliver)
	case w.isClosed && !w.isMute && len(w.frames.items) == 0:
		due = append(due, w.end)
	}
	return due
}

func (w *wire) deliver() {
	f := w.frames.take()
	world := w.to.w
	if f.Packet.To != 0 {
		world.outcome.Direct++
	}
	if w.to.losesPackets {
		w.to.crew.Router.Receive(world.now, w.link, &f)
	} else {
		w.to.crew.Frame(world.now, w.link, &f)
	}
	w.to.flush()
}

func (w *wire) end() {
	w.hasEnded = true
	w.to.crew.Router.Unlinked(w.to.w.now, w.link)
	w.to.flush()
}

func (w *world) countLinksToOutcasts() {
	for _, wire := range w.wires {
		if wire.to.isCutOff && !wire.from.isCutOff && !wire.isClosed {
			w.outcome.LinksToOutcasts++
		}
	}
}
