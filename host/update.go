package host

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/schedule"
)

func (h *Host) now() time.Duration { return time.Since(h.began) }

// update runs an event under the lock, and then carries out what the scheduler makes of it.
func (h *Host) update(event func(now time.Duration)) { h.updateAndWrite(toNothing, event) }

// reach says to what a goroutine may write, and so wait for. Each includes those before it.
type reach uint8

const (
	toNothing reach = iota
	toSlots
	toSlotsAndLinks
	toAll // large messages too, which no goroutine but a spool's own writes
)

// filledOutlet is a spool with something new, and the reach that writing it takes.
type filledOutlet struct {
	outlet
	needs reach
}

// updateAndWrite is update, after which the caller itself writes the ranks' messages that are within its reach.
func (h *Host) updateAndWrite(own reach, event func(now time.Duration)) {
	var room [4]filledOutlet
	for _, filled := range h.decide(event, room[:0]) {
		if filled.needs <= own {
			filled.flush()
		} else {
			filled.nudge()
		}
	}
}

// decide adds the spools that it has filled to a list.
func (h *Host) decide(event func(now time.Duration), filled []filledOutlet) []filledOutlet {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := h.now()
	event(now)
	effects := h.scheduler.Flush(now)
	h.carryOut(&effects)
	h.account(&effects)
	h.setAlarm(effects.Wake)
	h.signalHandedBack()
	filled = append(filled, h.filled...)
	clear(h.filled)
	h.filled = h.filled[:0]
	return filled
}

// carryOut leaves all that could block to other goroutines.
func (h *Host) carryOut(effects *schedule.Effects) {
	for _, job := range effects.Began {
		h.openJob(job)
	}
	for _, msg := range effects.Messages {
		h.uplink.outbox.Put(msg)
	}
	for i := range effects.Direct {
		h.direct(&effects.Direct[i])
	}
	for i := range effects.Replies {
		h.reply(&effects.Replies[i])
	}
	for _, slot := range effects.Kill {
		h.killSlot(slot)
	}
	for _, slot := range effects.Freeze {
		h.slots[slot].control.Freeze(slot.Frozen())
	}
	for _, launch := range effects.Start {
		h.startSlot(launch)
	}
	for _, job := range effects.Fetch {
		h.fetchGuest(job)
	}
	for _, transfer := range effects.Transfers {
		h.startTransfer(transfer)
	}
	for _, job := range effects.Ended {
		h.closeJob(job)
	}
}

// account logs and counts what has happened.
func (h *Host) account(effects *schedule.Effects) {
	for _, work := range effects.Work {
		h.counters.leaves.Add(float64(work.Leaves))
		h.contributed.Add(work.Researcher, Contribution{Leaves: work.Leaves, Seconds: work.Time.Seconds()})
	}
	for _, crash := range effects.Crashes {
		h.counters.crashes.Inc()
		h.config.Log.Info("a slot crashed", "job", crash.Job, "cause", crash.Cause)
	}
	for _, unfit := range effects.Unfit {
		h.config.Log.Warn("can't run a job", "job", unfit.Job, "cause", unfit.Cause)
	}
}

// signalHandedBack closes h.handedBack when the work is handed back, and renews it when the host can lend again.
func (h *Host) signalHandedBack() {
	handedBack := h.scheduler.HandedBack()
	select {
	case <-h.handedBack:
		if !handedBack {
			h.handedBack = make(chan struct{})
		}
	default:
		if handedBack {
			close(h.handedBack)
		}
	}
}

// setAlarm only ever brings the alarm forward. Waking early is harmless, and cheaper than resetting a timer at each
// of a slot's calls.
func (h *Host) setAlarm(at time.Duration) {
	if at == 0 || h.alarm != 0 && h.alarm <= at {
		return
	}
	h.alarm = at
	select {
	case h.alarmMoved <- struct{}{}:
	default:
	}
}

// keepTime flushes the scheduler at each alarm. An idle host has none.
func (h *Host) keepTime(ctx context.Context) {
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
			h.ring()
		case <-h.alarmMoved:
			h.mu.Lock()
			timer.Reset(h.alarm - h.now())
			h.mu.Unlock()
		}
	}
}

func (h *Host) ring() {
	memory := h.measureMemory()
	h.update(func(time.Duration) {
		h.alarm = 0
		h.measureAllCPU()
		for slot, resident := range memory {
			h.scheduler.HasMemory(slot, resident)
		}
	})
}
