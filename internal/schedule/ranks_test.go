package schedule_test

import (
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

func TestASlotWhoseRankStillComputesIsNotTakenForFree(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	r.request(slot, guest.Aside{Post: &guest.Post{}})
	r.end("job")
	r.request(slot, guest.Aside{Post: &guest.Post{InRank: true}})
	r.wantKilledAfter(slot, 100*time.Millisecond)
}
