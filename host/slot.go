package host

import (
	"context"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/guestcache"
)

// slotProcess is how the host reaches the goroutine that talks to a slot's process.
type slotProcess struct {
	replies chan guest.Reply // has room for the answer to the one open call
	kill    context.CancelFunc
}

func (h *Host) startSlot(launch schedule.Launch) {
	slot := launch.Slot
	ctx, kill := context.WithCancel(h.working)
	replies := make(chan guest.Reply, 1)
	h.slots[slot] = &slotProcess{replies: replies, kill: kill}
	pin := h.jobs[launch.Job].guest.Again() // a warm slot outlasts its job
	h.workers.Go(func() {
		defer pin.Release()
		ending := h.runSlot(ctx, slot, pin, replies)
		h.update(func(now time.Duration) { h.scheduler.Died(now, slot, death(ending)) })
	})
}

func (h *Host) killSlot(slot *schedule.Slot) {
	h.slots[slot].kill()
	delete(h.slots, slot)
}

// runSlot starts a process, and passes its calls to the scheduler and the replies back, until it ends.
func (h *Host) runSlot(
	ctx context.Context, slot *schedule.Slot, program *guestcache.Pin, replies <-chan guest.Reply,
) sandbox.Ending {
	show := func(text []byte) { h.passOn(slot, wire.Printed{Text: text}) }
	process, err := h.config.Start(ctx, h.sandboxSpec(slot, program), show)
	if err != nil {
		return sandbox.Ending{Cause: err.Error(), HostsFault: true}
	}
	for {
		call, printed, err := process.Receive()
		if err != nil {
			return process.Close(err)
		}
		if len(call.Profile) > 0 {
			h.passOn(slot, wire.Printed{Profile: call.Profile})
		}
		h.update(func(now time.Duration) { err = h.scheduler.Called(now, slot, &call, printed) })
		if err != nil {
			return process.Close(err)
		}
		select {
		case reply := <-replies:
			_ = process.Send(&reply) // Receive sees a dead process too, and with its last words
		case <-process.Exited():
			return process.Close(nil)
		}
	}
}

func (h *Host) sandboxSpec(slot *schedule.Slot, program *guestcache.Pin) sandbox.Spec {
	spec := sandbox.Spec{
		Runner: h.config.Runner,
		Guest:  program.Path,
		Cache:  program.Derived,
		Memory: slot.Memory,
		Share:  h.config.Share,
		Cores:  slot.Cores,
		Lowest: h.config.Lowest,
	}
	if h.config.Compiled != "" {
		hash := filepath.Base(filepath.Dir(program.Path))
		spec.Cache = filepath.Join(h.config.Compiled, hash)
	}
	return spec
}

// passOn sends a slot's text or profile, unless too much of those is already waiting for the broker.
func (h *Host) passOn(slot *schedule.Slot, printed wire.Printed) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.scheduler.Print(slot, printed, func(msg wire.FromHost) bool {
		return h.uplink.outbox.Offer(msg, printed.Size(), limit.Printed)
	})
}

func death(ending sandbox.Ending) schedule.Death {
	blame := schedule.BlameGuest
	switch {
	case ending.Lost:
		blame = schedule.BlameNobody
	case ending.Unsuited:
		blame = schedule.BlameMachine
	case ending.HostsFault:
		blame = schedule.BlameHost
	}
	return schedule.Death{Blame: blame, Cause: ending.Cause, Stderr: ending.Stderr}
}
