package sim

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Habits are how volunteers take their machines back. Each absence is a pause or a sleep, with even odds.
type Habits struct {
	// On and Off are the means of exponential periods. With no On, hosts are never absent.
	On, Off time.Duration
	// Forget is the share of absences after which a host has lost its memory. Nobody is told of that until it is back.
	Forget float64
	// Release1 has hosts hand back all work at each absence, and never tell of their long leaves.
	Release1 bool
}

// Laptops describes 5,000 tasks of three hours, with no checkpoints, on 1,000 one-slot hosts. These are on for two
// hours and off for one, and keep their memory in nine of ten absences. A smaller network has fewer tasks to match.
func Laptops(hosts int) Config {
	return Config{
		Seed:   1,
		Mode:   guest.Map,
		Tree:   Tree{Leaves: 5 * hosts, Width: 16, Leaf: 3 * time.Hour},
		Hosts:  hosts,
		Slots:  1,
		Delay:  25 * time.Millisecond,
		Tick:   5 * time.Second,
		Habits: Habits{On: 2 * time.Hour, Off: time.Hour, Forget: 0.1},
	}
}

// Ideal is how long the first job would take if every moment of every present host counted.
func (c Config) Ideal() time.Duration {
	presence := c.Habits.On.Seconds() / (c.Habits.On + c.Habits.Off).Seconds()
	return time.Duration(float64(c.Tree.Leaves) * float64(c.Tree.Leaf) / float64(c.Hosts*c.Slots) / presence)
}

// Useful is the share of the slots' computing that ended in a result of the first job, all of whose leaves take as long.
func (c Config) Useful(o Outcome) float64 {
	return float64(c.Tree.Leaves) * c.Tree.Leaf.Seconds() / o.Computed.Seconds()
}

func (w *world) exponential(mean time.Duration) time.Duration {
	return time.Duration(w.rand.ExpFloat64() * float64(mean))
}

// beginHabits starts each host in the state that it would be found in at any moment.
func (w *world) beginHabits() {
	habits := w.Habits
	if habits.On == 0 {
		return
	}
	for place := range w.hosts {
		if w.rand.Float64() < habits.Off.Seconds()/(habits.On+habits.Off).Seconds() {
			w.beAbsent(place)
		} else {
			w.bePresent(place)
		}
	}
}

func (w *world) bePresent(place int) {
	w.in(w.exponential(w.Habits.On), func() { w.beAbsent(place) })
}

func (w *world) beAbsent(place int) {
	h := w.hosts[place]
	length := w.exponential(w.Habits.Off) + time.Minute/2 // longer than it takes to pause, or to miss a host
	forgets := w.rand.Float64() < w.Habits.Forget
	switch {
	case w.Habits.Release1:
		h.handle(func() { h.pauseFor(length, false) })
	case w.rand.IntN(2) == 0:
		h.handle(func() { h.pauseFor(length, true) })
	default:
		h.sleep(length, replacedAfter)
	}
	w.in(length-1, func() {
		if forgets {
			h.die()
			h.cutOff(0)
			w.hosts[place] = w.startHost(h.name, place)
		}
		w.bePresent(place)
	})
}

// pauseFor is `javelin host pause`, and later `resume`.
func (h *host) pauseFor(length time.Duration, keep bool) {
	h.scheduler.Pause(h.Now(), wire.PausedByHand, keep)
	h.after(length, func() {
		h.scheduler.Resume()
		h.cutOff(0)
	})
}

// sleep stops the host with its slots, and breaks its link. On some systems its clock stops too.
func (h *host) sleep(length, noticedWithin time.Duration) {
	if h.isFrozen() {
		return
	}
	h.freeze(length)
	h.cutOff(noticedWithin)
	stopsClock := h.rand.IntN(2) == 0
	if stopsClock {
		h.offset -= length
		h.alarmAt = 0
	}
	for _, s := range h.slots {
		s.standStill()
		h.in(length, func() { s.goOn(!stopsClock) })
	}
}

// goOffline leaves the host running, with no network.
func (h *host) goOffline(length time.Duration) {
	h.onlineAt = h.now + length
	h.cutOff(time.Second)
}

// changeTerms is `javelin host set`, with another number of slots.
func (h *host) changeTerms() {
	h.terms.Slots = 1 + h.rand.IntN(h.Slots)
	h.scheduler.SetTerms(h.Now(), h.terms)
	h.cutOff(0)
}

// strikeLong is a fault that a long leaf may outlive.
func (h *host) strikeLong(patience time.Duration) {
	length := h.about(3 * h.FaultEvery)
	switch fault := h.rand.IntN(5); fault {
	case 0, 1:
		h.handle(func() { h.pauseFor(length, true) })
	case 2:
		h.handle(func() { h.pauseFor(length, false) })
	case 3:
		h.sleep(length, patience)
	default:
		h.handle(h.changeTerms)
	}
}

// asOfRelease1 takes out of a host's message what it would not have said then.
func asOfRelease1(msg wire.FromHost) wire.FromHost {
	if msg.Report != nil && msg.Report.Status != nil {
		status := *msg.Report.Status
		status.Stakes = nil
		msg.Report = &lease.Report{Seq: msg.Report.Seq, Update: msg.Report.Update, Status: &status}
	}
	return msg
}
