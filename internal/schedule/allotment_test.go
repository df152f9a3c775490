package schedule_test

import (
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func TestAJobRunsFromItsStartToItsEnd(t *testing.T) {
	r := newRig(t, 2)
	r.offer("job", wire.Start{Program: "sweep"}, "ada", 1)
	equal(t, "slots before the guest has come", len(r.slots), 0)
	r.finishFetches()
	slot := r.slots[0]

	r.poll(slot)
	equal(t, "pieces wanted", r.lastStatus("job").Want, 1)
	piece := r.grant("job")
	r.wantHolder(piece, slot)
	equal(t, "the first reply describes the job", r.replies[slot].Job != nil, true)
	r.wantSlots("job", 1, 1)

	r.finish(slot)
	r.pass(time.Second)
	equal(t, "leaves", r.onlyUpdate(piece).Yield.Leaves, 1)
	r.wantHolder(r.grant("job"), slot)
	equal(t, "a later reply describes the job", r.replies[slot].Job != nil, false)

	r.end("job")
	equal(t, "jobs", len(r.jobs), 0)
}

func TestAHostStartsNoMoreSlotsThanItLends(t *testing.T) {
	r := newRig(t, 2)
	r.offer("job", wire.Start{}, "ada", 5)
	r.finishFetches()
	r.wantSlots("job", 2, 0)
}

func TestAWarmSlotServesOnlyAJobThatCouldHaveStartedIt(t *testing.T) {
	flags := spec.Job{Flags: []spec.Flag{{Name: "n", Value: "2"}}}
	for name, next := range map[string]struct {
		start      wire.Start
		researcher string
		reused     bool
	}{
		"the same run":  {start: wire.Start{Run: "one"}, researcher: "ada", reused: true},
		"another run":   {start: wire.Start{Run: "two"}, researcher: "ada"},
		"another guest": {start: wire.Start{Run: "one"}, researcher: "bob"},
		"more memory":   {start: wire.Start{Run: "one", Spec: wire.Spec{Memory: 2 * gib}}, researcher: "ada"},
		"other flags":   {start: wire.Start{Run: "one", Spec: wire.Spec{Job: flags}}, researcher: "ada"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, 1)
			slot := r.startIdle("first", wire.Start{Run: "one"}, 1)[0]
			r.end("first")

			r.offer("second", next.start, next.researcher, 1)
			r.finishFetches()

			r.wantSlots("second", 1, 0)
			equal(t, "the warm slot lives", !r.killed[slot], next.reused)
		})
	}
}

func TestAWarmSlotIsKilledAfterAMinuteAndTheHostThenSleeps(t *testing.T) {
	r := newRig(t, 1)
	slot := r.startIdle("job", wire.Start{}, 1)[0]
	r.end("job")
	r.wantKilledAfter(slot, time.Minute)
	equal(t, "next wake", r.wake, 0)
}

func TestASlotsMemoryIsTheJobsNeedWithinTheVolunteersTerms(t *testing.T) {
	for need, want := range map[int64]int64{0: gib, gib / 2: gib, 2 * gib: 2 * gib, 8 * gib: 4 * gib} {
		r := newRig(t, 1)
		slot, _ := r.startBusy("job", wire.Start{Spec: wire.Spec{Memory: need}})
		equal(t, "the process's limit", slot.Memory, want)
		equal(t, "the limit that the guest is told", r.replies[slot].Memory, want)
	}
}

func TestAnIdleSlotLeavesBeforeABusyOne(t *testing.T) {
	r := newRig(t, 2)
	r.startIdle("job", wire.Start{}, 2)
	busy := r.holder(r.grant("job"))

	r.allot("job", 1, time.Second)

	r.wantSlots("job", 1, 1)
	r.wantAliveFor(busy, time.Hour)
}

func TestTheSlotWithLeastToLoseLeaves(t *testing.T) {
	r := newRig(t, 2)
	r.startIdle("job", wire.Start{}, 2)
	older := r.holder(r.grant("job"))
	r.pass(time.Minute)
	newer := r.holder(r.grant("job"))

	r.allot("job", 1, time.Second)

	r.wantKilledAfter(newer, time.Second)
	r.wantAliveFor(older, time.Hour)
	equal(t, "crashes", len(r.crashes), 0)
}

func TestALeavingSlotYieldsItsWorkAndThenServesTheJobThatWaits(t *testing.T) {
	r := newRig(t, 1)
	r.startIdle("waiting", wire.Start{}, 0)
	slot, piece := r.startBusy("running", wire.Start{})
	r.allot("running", 0, 0)
	r.allot("waiting", 1, 0)
	r.finishFetches()
	r.wantAliveFor(slot, time.Hour)
	r.wantSlots("waiting", 0, 0)

	r.poll(slot)
	equal(t, "told to yield", r.replies[slot].Yield, true)
	r.yield(slot)

	r.wantSlots("running", 0, 0)
	r.wantSlots("waiting", 1, 0)
	equal(t, "handed back", string(r.onlyUpdate(piece).Tree[0].Data), "rest")
	r.wantHolder(r.grant("waiting"), slot)
}

func TestASlotThatIsAllottedAgainStays(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	r.allot("job", 0, time.Second)
	r.allot("job", 1, 0)

	r.wantAliveFor(slot, time.Hour)
	r.poll(slot)
	equal(t, "told to yield", r.replies[slot].Yield, false)
}

func TestARepeatedAllotmentDoesNotPutOffASlotsDeadline(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	r.allot("job", 0, 3*time.Second)
	r.pass(2 * time.Second)
	r.allot("job", 0, 3*time.Second)
	r.wantKilledAfter(slot, time.Second)
}
