package sim

import (
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
)

// host is one life of a volunteer's agent. It does for the scheduler what package host does.
type host struct {
	process
	// place is the host's number, which the host that replaces it takes over.
	place     int
	terms     schedule.Terms
	scheduler *schedule.Scheduler
	// site is that of the broker which it last joined.
	site *site
	// onlineAt is when it can next reach any.
	onlineAt time.Duration
	// link is nil unless a broker has welcomed the host.
	link  *childLink
	slots []*slot
	// used says that it has run a leaf of the first job.
	used bool
}

// anyone stands for the signer of every guest.
type anyone struct{}

func (anyone) Researcher() string  { return "" }
func (anyone) Among([]string) bool { return true }

func (w *world) startHost(name string, place int) *host {
	h := &host{process: process{world: w, name: name, offset: w.about(24 * time.Hour)}, place: place}
	h.flush = h.carryOut
	hardware := w.hardware(place)
	h.terms = schedule.Terms{
		Label:     name,
		Class:     hardware.Class,
		Slots:     w.Slots,
		Memory:    hardware.Memory,
		MaxMemory: hardware.Memory,
		Speed:     hardware.Speed,
		Freezes:   !w.Drops,
	}
	h.scheduler = schedule.New(schedule.Config{
		Terms:          h.terms,
		Seed:           w.rand.Uint64(),
		CheckSignature: func(wire.Guest) (schedule.Signer, error) { return anyone{}, nil },
	})
	h.connect()
	return h
}

// connect dials any broker or, with long leaves in hand, the last one. It does so again whenever the link breaks.
func (h *host) connect() {
	if h.verdicts.Stands(h.name, true) {
		h.scheduler.Barred(h.Now())
		return
	}
	if h.now < h.onlineAt {
		h.after(h.onlineAt-h.now, h.connect)
		return
	}
	site := h.sites[h.rand.IntN(len(h.sites))]
	if h.scheduler.LongestLeaf() > 0 {
		site = h.site
	}
	parent := site.broker
	link := h.dialAsChild(parent, func() {
		if h.link != nil {
			h.link = nil
			h.scheduler.Disconnect(h.Now())
		}
		h.connect()
	})
	link.obey = func(msg wire.ToHost) { h.scheduler.Obey(h.Now(), msg) }
	hello := h.scheduler.Hello()
	link.greet(
		func() (dispatch.Child, *wire.Refusal) { return parent.core.AddHost(h.name, h.name, hello, link) },
		func() {
			h.link = link
			h.site = site
			features := wire.AllFeatures
			if h.Habits.Release1 {
				features &^= wire.LongLeaves
			}
			h.scheduler.Connect(features)
		})
}

func (h *host) carryOut() {
	effects := h.scheduler.Flush(h.Now())
	for _, msg := range effects.Messages {
		if h.Habits.Release1 {
			msg = asOfRelease1(msg)
		}
		uplink{h.link}.Put(msg)
	}
	for _, reply := range effects.Replies {
		h.slotFor(reply.Slot).run(reply.Reply)
	}
	for _, handle := range effects.Kill {
		h.killSlot(handle)
	}
	for _, handle := range effects.Freeze {
		if handle.Frozen() {
			h.outcome.Freezes++
			h.slotFor(handle).standStill()
		} else {
			h.slotFor(handle).goOn(true)
		}
	}
	for _, launch := range effects.Start {
		h.startSlot(launch.Slot)
	}
	for _, job := range effects.Fetch {
		h.after(h.about(2*h.Delay), func() { h.scheduler.Fetched(job) })
	}
	h.setAlarm(effects.Wake, func() {})
}

// die ends the host and its slots, and tells nobody.
func (h *host) die() {
	h.dead = true
	for _, s := range h.slots {
		s.end()
	}
}

// pause hands back the host's work, as when its volunteer needs the machine, and then lends it again.
func (h *host) pause() {
	h.scheduler.Stop()
	h.after(h.about(schedule.StopWithin), func() {
		for _, c := range h.conns.Keys() {
			reconnect := c.caller.onClose
			c.caller.onClose = func() {
				h.link = nil
				h.scheduler.Disconnect(h.Now())
				h.scheduler.Reset(h.Now())
				reconnect()
			}
		}
		h.cutOff(0)
	})
}
