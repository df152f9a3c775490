package schedule_test

import (
	"errors"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
)

func TestOnlyAGuestThatAnAllowedResearcherSignedIsFetched(t *testing.T) {
	for researcher, refusal := range map[string]string{
		"ada":  "",
		"bob":  "its volunteer doesn't work for bob",
		forger: "the signature is wrong",
	} {
		r := newRigWith(t, schedule.Terms{Slots: 1, Allow: []string{"ada"}})
		r.offer("job", wire.Start{Researcher: "ada"}, researcher, 1) // the broker's word doesn't count
		equal(t, researcher+"'s guest is fetched", len(r.fetches) == 1, refusal == "")
		if refusal != "" {
			equal(t, "refusal", r.onlyUnfit().Cause, refusal)
		}
	}
}

func TestJobsWithTheSameGuestFetchItInTurn(t *testing.T) {
	r := newRig(t, 2)
	r.offer("first", wire.Start{}, "ada", 1)
	r.offer("second", wire.Start{}, "ada", 1)
	equal(t, "fetches at once", len(r.fetches), 1)

	r.finishFetches()
	r.wantSlots("first", 1, 0)
	r.wantSlots("second", 1, 0)
}

func TestAFetchThatFailsIsReported(t *testing.T) {
	r := newRig(t, 1)
	r.offer("job", wire.Start{}, "ada", 1)

	r.FetchFailed(r.jobs["job"], errors.New("the disk is full"))
	r.flush()

	equal(t, "cause", r.onlyUnfit().Cause, "fetching the program: the disk is full")
	equal(t, "fetches", len(r.fetches), 1)
}

func TestAnInterruptedFetchIsRepeatedOnceTheJobIsLinked(t *testing.T) {
	r := newRig(t, 1)
	r.offer("job", wire.Start{}, "ada", 1)
	r.fetches = nil
	r.FetchInterrupted(r.jobs["job"])
	r.reconnect()
	equal(t, "fetches before the Start", len(r.fetches), 0)

	r.offer("job", wire.Start{}, "ada", 1)
	equal(t, "fetches", len(r.fetches), 1)
	equal(t, "unfit", len(r.unfit), 0)
}

func TestATransferIsAwaitedOnlyWhileItsSlotAndJobLast(t *testing.T) {
	for name, event := range map[string]func(*rig, *schedule.Slot){
		"the slot dies": func(r *rig, slot *schedule.Slot) { r.die(slot, schedule.BlameGuest) },
		"the job ends":  func(r *rig, _ *schedule.Slot) { r.end("job") },
	} {
		r := newRig(t, 1)
		slot, _ := r.startBusy("job", wire.Start{})
		r.request(slot, guest.Aside{Put: []byte("output")})
		equal(t, "awaited at first", r.Awaits(r.transfers[0]), true)
		event(r, slot)
		equal(t, "awaited after "+name, r.Awaits(r.transfers[0]), false)
	}
}

func TestWorkIsCreditedToTheSignerAtTheSlotsShareOfACore(t *testing.T) {
	r := newRigWith(t, schedule.Terms{Slots: 1, Share: 50})
	slot, piece := r.startBusy("job", wire.Start{})
	r.pass(time.Second)
	r.poll(slot)
	r.pass(3 * time.Second)
	r.finish(slot)
	r.pass(time.Second)

	equal(t, "first stretch", r.work[0], schedule.Work{Researcher: "ada", Time: time.Second / 2})
	equal(t, "second stretch", r.work[1], schedule.Work{Researcher: "ada", Leaves: 1, Time: 3 * time.Second / 2})
	equal(t, "time that the broker hears of", r.onlyUpdate(piece).Yield.Credits[0].Busy, 2*time.Second)
}
