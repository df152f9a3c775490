package host

import (
	"context"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Pause hands back the host's work, and takes none until Resume. With keep, the leaves that don't end within a second
// are frozen in memory. The host stays connected, so that its broker knows why it is idle, and can say which of
// those leaves are no longer wanted. Pause returns once no slot runs.
func (h *Host) Pause(ctx context.Context, cause wire.Pause, keep bool) {
	h.update(func(now time.Duration) {
		h.measureAllCPU()
		h.scheduler.Pause(now, cause, keep)
	})
	h.mu.Lock()
	handedBack := h.handedBack
	h.mu.Unlock()
	select {
	case <-handedBack:
	case <-ctx.Done():
	}
	h.update(func(time.Duration) {
		if h.staysAway() && h.uplink != nil {
			h.interrupt()
		}
	})
}

// Resume undoes Pause. Frozen leaves go on at once, even with no broker.
func (h *Host) Resume() {
	h.update(func(time.Duration) {
		if h.scheduler.Paused() != "" {
			h.scheduler.Resume()
			h.interrupt()
		}
	})
}

// staysAway reports whether the host is paused, and its broker would take it for one that lends its slots.
// The caller holds the lock.
func (h *Host) staysAway() bool { return h.scheduler.Paused() != "" && h.brokerKnowsNoPause }
