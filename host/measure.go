package host

import (
	"maps"
	"time"

	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/child"
)

// measureCPU tells the scheduler of a slot's time, unless its work happens elsewhere, as in a browser.
// The caller holds the lock.
func (h *Host) measureCPU(slot *schedule.Slot, control *child.Control) {
	if used, known := control.CPU(); known {
		h.scheduler.UsedCPU(slot, used)
	}
}

// measureAllCPU does so for every slot.
func (h *Host) measureAllCPU() {
	for slot, process := range h.slots {
		h.measureCPU(slot, process.control)
	}
}

// measureMemory returns that of each slot if the scheduler needs to know. It reads files, and so without the lock.
func (h *Host) measureMemory() map[*schedule.Slot]int64 {
	var slots map[*schedule.Slot]*slotProcess
	h.mu.Lock()
	if h.scheduler.IsCrowded() {
		slots = maps.Clone(h.slots)
	}
	h.mu.Unlock()
	if slots == nil {
		return nil
	}
	resident := map[*schedule.Slot]int64{}
	for slot, process := range slots {
		resident[slot] = process.control.Memory()
	}
	return resident
}

// SlotsCPU is the processor time that all the host's slots have ever used, with or without a piece.
func (h *Host) SlotsCPU() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	total := h.endedSlotsCPU
	for _, process := range h.slots {
		used, _ := process.control.CPU()
		total += used
	}
	return total
}
