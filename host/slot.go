package host

import (
	"context"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/command"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/guestcache"
)

// slotProcess is how the host reaches the goroutine that talks to a slot's process.
type slotProcess struct {
	replies chan guest.Reply // has room for the answer to the one open call
	kill    context.CancelFunc
	control *child.Control
}

func (h *Host) startSlot(launch schedule.Launch) {
	slot := launch.Slot
	ctx, kill := context.WithCancel(h.working)
	replies := make(chan guest.Reply, 1)
	control := child.NewControl(child.Hold{Share: h.config.Share, Lowest: h.config.Lowest})
	h.slots[slot] = &slotProcess{replies: replies, kill: kill, control: control}
	pin := h.jobs[launch.Job].guest.Again() // a warm slot outlasts its job
	run := &slotRun{Host: h, slot: slot, spec: h.sandboxSpec(slot, pin, control), replies: replies, isPlan: launch.Job.IsPlan()}
	if slot.CommandMemory > 0 {
		run.commands = command.NewRunner(h.commandsOf(launch, control))
	}
	h.workers.Go(func() {
		defer pin.Release()
		ending := run.run(ctx)
		h.update(func(now time.Duration) { h.scheduler.Died(now, slot, death(ending)) })
	})
}

func (h *Host) killSlot(slot *schedule.Slot) {
	process := h.slots[slot]
	used, _ := process.control.CPU()
	h.endedSlotsCPU += used
	process.kill()
	delete(h.slots, slot)
}

// slotRun is the goroutine that talks to one slot.
type slotRun struct {
	*Host
	slot    *schedule.Slot
	spec    sandbox.Spec
	replies <-chan guest.Reply
	// commands is nil unless the slot may run some. isPlan says that it does nothing else, and has no guest's process.
	commands *command.Runner
	isPlan   bool
}

func (h *slotRun) start(ctx context.Context) (sandbox.Slot, error) {
	if h.isPlan {
		return command.Start(ctx, h.commands, h.spec.Guest)
	}
	show := func(text []byte) { h.passOn(h.slot, wire.Printed{Text: text}) }
	return h.config.Start(ctx, h.spec, show)
}

// run starts a process, and passes its calls to the scheduler and the replies back, until it ends.
func (h *slotRun) run(ctx context.Context) sandbox.Ending {
	slot := h.slot
	if h.commands != nil {
		defer h.commands.Close()
	}
	process, err := h.start(ctx)
	if err != nil {
		return sandbox.Ending{Cause: err.Error(), HostsFault: true}
	}
	for {
		call, printed, err := process.Receive()
		if err != nil {
			return process.Close(err)
		}
		if call.Aside != nil && call.Aside.Command != nil {
			if err := h.runCommand(ctx, process, call.Aside.Command); err != nil {
				process.Close(err)
				return sandbox.Ending{Cause: err.Error(), Unsuited: true}
			}
			continue
		}
		if len(call.Profile) > 0 {
			h.passOn(slot, wire.Printed{Profile: call.Profile})
		}
		h.update(func(now time.Duration) {
			h.measureCPU(slot, h.spec.Control)
			err = h.scheduler.Called(now, slot, &call, printed)
		})
		if err != nil {
			return process.Close(err)
		}
		select {
		case reply := <-h.replies:
			_ = process.Send(&reply) // Receive sees a dead process too, and with its last words
		case <-process.Exited():
			return process.Close(nil)
		}
	}
}

// runCommand answers a Go leaf. To the scheduler the leaf is computing meanwhile.
func (h *slotRun) runCommand(ctx context.Context, process sandbox.Slot, call []byte) (err error) {
	answer := lease.Answer{Error: "this job started before command.Pack was called, and so runs no command"}
	if h.commands != nil {
		answer.Error = ""
		answer.Value, err = h.commands.Answer(ctx, call)
	}
	if err != nil {
		return err
	}
	reply := guest.Reply{Answer: &answer}
	h.update(func(now time.Duration) { reply.StoodStill = h.scheduler.TakeExcused(now, h.slot) })
	_ = process.Send(&reply) // Receive sees a dead process too
	return nil
}

func (h *Host) sandboxSpec(slot *schedule.Slot, program *guestcache.Pin, control *child.Control) sandbox.Spec {
	spec := sandbox.Spec{
		Runner:  h.config.Runner,
		Guest:   program.Path,
		Cache:   program.Derived,
		Memory:  slot.Memory,
		Share:   h.config.Share,
		Cores:   slot.Cores,
		Lowest:  h.config.Lowest,
		Control: control,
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
