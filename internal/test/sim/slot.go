package sim

import (
	"context"
	"flag"
	"fmt"
	"iter"
	"time"

	"github.com/javelin/javelin/internal/schedule/crew"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	pipeDelay = 15 * time.Microsecond
	staleFor  = 100 * time.Millisecond
	slotStart = 10 * time.Millisecond
)

// slot runs the real guest loop as a coroutine, which is ahead of the world by
// the time that its leaves have taken.
type slot struct {
	host    *node
	name    string
	clock   time.Duration
	reply   guest.Reply
	running bool
	crashed bool
	resume  func() (*guest.Call, bool)
	stop    func()
}

type slotKey struct{}

func (w *world) startHost(name string, place int) *node {
	n := &node{world: w, name: name, place: place, crew: crew.New(name, w.Policy, w.client.job.Resources, w.rand.Uint64()), slots: map[string]*slot{}, skew: w.about(24 * time.Hour)}
	n.level = n.crew.Level
	for range w.Slots {
		n.startSlot()
	}
	n.dial()
	return n
}

func (n *node) startSlot() {
	n.serial++
	s := &slot{host: n, name: fmt.Sprint("slot", n.serial)}
	s.resume, s.stop = iter.Pull(func(yield func(*guest.Call) bool) {
		guest.Serve(guest.Host{
			Context: context.WithValue(context.Background(), slotKey{}, s),
			Flags:   &flag.FlagSet{},
			Now:     func() time.Duration { return s.clock + n.skew },
			Exchange: func(c *guest.Call) (guest.Reply, bool) {
				ok := !s.crashed && yield(c)
				return s.reply, ok
			},
		})
	})
	s.resume() // up to its first call
	s.reply.Job = &n.client.job
	n.slots[s.name] = s
	n.crew.Add(s.name)
}

func (n *node) flushCrew() {
	effects := n.crew.Flush(n.now + n.skew)
	n.report(effects.Offers, effects.Reports, effects.Asks)
	n.wakeAt(effects.Wake)
	for _, r := range effects.Replies {
		n.slots[r.Slot].run(r.Reply)
	}
	for _, name := range effects.Left {
		n.replaceSlot(name)
	}
	for _, name := range effects.Stale {
		s := n.slots[name]
		n.after(staleFor, func() {
			if n.slots[name] == s && s.running && !n.crew.Busy(name) {
				n.crew.Remove(name)
				n.replaceSlot(name)
			}
		})
	}
}

func (n *node) replaceSlot(name string) {
	n.slots[name].stop()
	delete(n.slots, name)
	n.after(slotStart, n.startSlot)
}

// run gives the guest its reply, and schedules its next call.
func (s *slot) run(reply guest.Reply) {
	n := s.host
	reply.Job = s.reply.Job
	s.reply, s.clock = reply, n.now+pipeDelay
	call, alive := s.resume()
	s.reply.Job, s.running = nil, true
	n.after(s.clock+pipeDelay-n.now, func() {
		switch s.running = false; {
		case n.slots[s.name] != s:
		case alive:
			n.fail(n.crew.Call(s.name, call, ""))
		default:
			n.outcome.Crashes++
			n.crew.Crashed(s.name, "exit status 2", "")
			n.replaceSlot(s.name)
		}
	})
}

func (w *world) stopSlots() {
	for _, n := range w.hosts {
		n.die()
	}
}
