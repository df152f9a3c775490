package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
)

func TestWorkDoneWithoutABrokerIsReportedOnceTheJobIsLinkedAgain(t *testing.T) {
	r := newRig(t, 1)
	slot, piece := r.startBusy("job", wire.Start{})
	r.disconnect()
	r.finish(slot)
	r.pass(time.Minute)
	equal(t, "the job's slots in the hello", r.Hello().Jobs["job"], 1)

	r.sent = nil
	r.connect()
	equal(t, "messages before the Start", len(r.sent), 0)
	r.offer("job", wire.Start{}, "ada", 1)
	equal(t, "leaves", r.onlyUpdate(piece).Yield.Leaves, 1)
}

func TestJobsEndAfterTenMinutesWithoutABroker(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	r.disconnect()
	r.finish(slot)
	r.pass(10*time.Minute - time.Nanosecond)
	equal(t, "jobs just before", len(r.jobs), 1)
	r.pass(time.Nanosecond)
	equal(t, "jobs", len(r.jobs), 0)
}

func TestABarredHostEndsItsJobs(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	r.disconnect()
	r.Barred(r.now)
	r.flush()
	equal(t, "jobs", len(r.jobs), 0)
	r.wantKilledAfter(slot, 100*time.Millisecond)
}

func TestAJobThatMovesStartsAfreshOnlyIfItsOldHomeKeptSomething(t *testing.T) {
	for name, test := range map[string]struct {
		start        wire.Start
		storesOutput bool
		afresh       bool
	}{
		"plain":          {},
		"with resources": {start: search(), afresh: true},
		"with an output": {storesOutput: true, afresh: true},
	} {
		r := newRig(t, 1)
		slot, piece := r.startBusy("job", test.start)
		if test.storesOutput {
			r.request(slot, guest.Aside{Put: []byte("output")})
		}

		r.reconnect()
		test.start.Epoch++
		r.offer("job", test.start, "ada", 1)

		equal(t, name+": claims its piece", slices.Contains(r.lastStatus("job").Held, piece), !test.afresh)
	}
}

func TestPrintedTextThatIsLostIsCounted(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	var queued []*wire.Printed
	full := func(wire.FromHost) bool { return false }
	free := func(msg wire.FromHost) bool {
		queued = append(queued, msg.Printed)
		return true
	}

	r.Print(slot, wire.Printed{Text: []byte("full")}, full)
	r.reconnect()
	r.Print(slot, wire.Printed{Text: []byte("unlinked")}, free)
	equal(t, "queued", len(queued), 0)

	r.sent = nil
	r.offer("job", wire.Start{}, "ada", 1)
	equal(t, "bytes dropped", r.sent[0].Printed.Dropped, uint64(len("full")+len("unlinked")))
	r.Print(slot, wire.Printed{Text: []byte("fine")}, free)
	equal(t, "text", string(queued[0].Text), "fine")
	equal(t, "bytes dropped since", queued[0].Dropped, 0)
}

func TestAStoppingHostHandsBackItsWorkWithinASecond(t *testing.T) {
	r := newRig(t, 2)
	r.startIdle("job", wire.Start{}, 2)
	first := r.grant("job")
	second := r.grant("job")
	prompt, stuck := r.holder(first), r.holder(second)

	r.Stop()
	r.flush()
	r.allot("job", 2, 0) // the broker hasn't heard yet
	r.yield(prompt)
	equal(t, "handed back while a leaf runs", r.HandedBack(), false)

	r.wantKilledAfter(stuck, schedule.StopWithin)
	equal(t, "handed back", r.HandedBack(), true)
	changes := map[lease.ID]int{}
	for _, update := range r.updates() {
		changes[update.ID] = len(update.Tree)
	}
	equal(t, "nodes that the yielded piece became", changes[first], 1)
	nodes, returned := changes[second]
	equal(t, "the killed slot's piece goes back unchanged", returned && nodes == 0, true)

	r.disconnect()
	r.Reset(r.now)
	r.connect()
	equal(t, "processes after a reset", r.StartedSlots(), 0)
	r.startBusy("next", wire.Start{})
}

func TestADrainingHostFinishesItsLeavesAndNeverLendsAgain(t *testing.T) {
	r := newRig(t, 1)
	slot, piece := r.startBusy("job", wire.Start{})

	r.sent = nil
	r.Drain()
	r.flush()
	equal(t, "says that it is leaving", r.sent[0].Leaving, true)
	r.wantAliveFor(slot, time.Hour)
	r.finish(slot)
	equal(t, "handed back", r.HandedBack(), true)
	equal(t, "leaves", r.onlyUpdate(piece).Yield.Leaves, 1)

	r.disconnect()
	r.Reset(r.now)
	r.sent = nil
	r.connect()
	equal(t, "tells the next broker", r.sent[0].Leaving, true)
	r.offer("next", wire.Start{}, "ada", 1)
	r.finishFetches()
	r.wantSlots("next", 0, 0)
}
