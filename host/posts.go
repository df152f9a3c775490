package host

import (
	"context"
	"errors"
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
)

// measureEvery is how often a slot that does nothing but post has its time measured.
const measureEvery = 100 * time.Millisecond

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
			h.process.postReplies = h.postReplies
			err = h.scheduler.Called(now, h.slot, call, printed)
		}
	})
	return err
}
