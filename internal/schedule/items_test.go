package schedule_test

import (
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func TestASlotLeavesAJobThatTellsItsItems(t *testing.T) {
	r := newRig(t, 1)
	job := spec.Job{Mode: spec.Map, Flags: spec.Settings{TellsItems: true}.Flags()}
	slot, piece := r.startBusy("job", wire.Start{Spec: wire.Spec{Job: job}})
	r.pass(2 * time.Second)
	r.allot("job", 0, time.Minute)
	// Its report is sent after it has left its crew, and asks which items the job's slots are on.
	r.yield(slot)
	r.onlyUpdate(piece)
	r.wantSlots("job", 0, 0)
}
