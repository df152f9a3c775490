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
	// postReplies, unless nil, takes that answer instead, since the call is a post.
	postReplies *spool[guest.Reply]
	kill        context.CancelFunc
	control     *child.Control
	// ended is closed once its processes are gone.
	ended chan struct{}
}

func (h *Host) startSlot(launch schedule.Launch) {
	slot := launch.Slot
	ctx, kill := context.WithCancel(h.working)
	replies := make(chan guest.Reply, 1)
	control := child.NewControl(child.Hold{Share: h.config.Share, Lowest: h.config.Lowest})
	process := &slotProcess{replies: replies, kill: kill, control: control, ended: make(chan struct{})}
	h.slots[slot] = process
	pin := h.jobs[launch.Job].guest.Again() // a warm slot outlasts its job
	run := &slotRun{Host: h, slot: slot, spec: h.sandboxSpec(slot, pin, control), process: process, isPlan: launch.Job.IsPlan()}
	run.isFar = h.config.Browser
	if slot.CommandMemory > 0 {
		run.commands = command.NewRunner(h.commandsOf(launch, control))
	}
	h.workers.Go(func() {
		defer pin.Release()
		defer kill()
		ending := run.run(ctx)
		h.update(func(now time.Duration) { h.scheduler.Died(now, slot, death(ending)) })
		h.mu.Lock()
		delete(h.dying, process)
		h.mu.Unlock()
		close(process.ended)
	})
}

func (h *Host) killSlot(slot *schedule.Slot) {
	process := h.slots[slot]
	used, _ := process.control.CPU()
	h.endedSlotsCPU += used
	process.kill()
	h.dying[process] = true
	delete(h.slots, slot)
}

// slotRun is the goroutine that talks to one slot.
type slotRun struct {
	*Host
	slot    *schedule.Slot
	spec    sandbox.Spec
	process *slotProcess
	// isFar says that the slot is in a browser, where a post is a call like any other.
	isFar       bool
	postReplies *spool[guest.Reply] // nil before its first post
	measuredAt  time.Duration       // at a post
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
		if call.Post() != nil && !h.isFar {
			if err := h.post(ctx, process, &call, printed); err != nil {
				return process.Close(err)
			}
			continue
		}
		if err := h.call(&call, printed); err != nil {
			return process.Close(err)
		}
		select {
		case reply := <-h.process.replies:
			_ = process.Send(&reply) // Receive sees a dead process too, and with its last words
		case <-process.Exited():
			return process.Close(nil)
		}
	}
}

// call passes a call to the scheduler.
func (h *slotRun) call(call *guest.Call, printed string) (err error) {
	if len(call.Profile) > 0 {
		h.passOn(h.slot, wire.Printed{Profile: call.Profile})
	}
	h.update(func(now time.Duration) {
		if h.process.postReplies != nil {
			err = errOutOfTurn
			return
		}
		h.measureCPU(h.slot, h.spec.Control)
		err = h.scheduler.Called(now, h.slot, call, printed)
	})
	return err
}

// reply hands over the answer to a slot's open call.
func (h *Host) reply(r *schedule.Reply) {
	process := h.slots[r.Slot]
	if process.postReplies == nil {
		process.replies <- r.Reply
		return
	}
	process.postReplies.put(r.Reply)
	h.filled = append(h.filled, filledOutlet{process.postReplies, toSlots})
	process.postReplies = nil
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
