package host

import (
	"context"
	"errors"
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
)

const (
	// measureEvery is how often a slot that does nothing but post has its time measured.
	measureEvery = 100 * time.Millisecond
	// ballastSize is never touched. It spares a host, whose heap is small, a collection for every few large messages.
	ballastSize = 16 << 20
)

var errOutOfTurn = errors.New("the guest called again before it had its reply")

// post passes on the calls of a slot's ranks. It doesn't wait for the reply, which is written by whoever brings the letter.
func (h *slotRun) post(ctx context.Context, process sandbox.Slot, call *guest.Call, printed string) (err error) {
	if h.postReplies == nil {
		h.postReplies = newSpool(func(replies []guest.Reply) {
			for i := range replies {
				replies[i].Routes = true
				_ = process.Send(&replies[i]) // Receive sees a dead process too
			}
		})
		h.workers.Go(func() { h.postReplies.run(ctx) })
	}
	h.updateAndWrite(toSlotsAndLinks, func(now time.Duration) {
		switch post := call.Post(); {
		case h.process.postReplies != nil || !h.postReplies.isEmpty():
			err = errOutOfTurn
		case post.OneWay:
			h.scheduler.Posted(now, h.slot, post)
		default:
			if now-h.measuredAt >= measureEvery {
				h.measuredAt = now
				h.measureCPU(h.slot, h.spec.Control)
			}
			if files := h.jobs[h.slot.Job()]; files != nil && files.ballast == nil {
				files.ballast = make([]byte, ballastSize)
			}
			h.process.postReplies = h.postReplies
			err = h.scheduler.Called(now, h.slot, call, printed)
		}
	})
	return err
}
