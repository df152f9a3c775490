package schedule_test

import (
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	leafTimeout = 10 * time.Second
	// leafKilledAfter adds the time that a leaf has to return.
	leafKilledAfter = leafTimeout + time.Second
)

func timedJob() wire.Start { return wire.Start{Spec: wire.Spec{LeafTimeout: leafTimeout}} }

// onlyUnfit returns the one time that the broker was told that a job's slots can't start.
func (r *rig) onlyUnfit() *wire.Unfit {
	r.t.Helper()
	var told []*wire.Unfit
	for _, msg := range r.sent {
		if msg.Unfit != nil {
			told = append(told, msg.Unfit)
		}
	}
	equal(r.t, "messages that say unfit", len(told), 1)
	return told[0]
}

func TestACrashPutsItsPieceUnderSuspicionAndTheSlotIsReplaced(t *testing.T) {
	r := newRig(t, 1)
	slot, piece := r.startBusy("job", wire.Start{})

	r.die(slot, schedule.BlameGuest)

	update := r.onlyUpdate(piece)
	if !update.Crashed() {
		t.Fatalf("the broker is told %+v, want a crash", update)
	}
	failure := update.Tree[0].Trouble.Last
	equal(t, "host", failure.Host, "laptop")
	equal(t, "cause", guest.CrashCause(failure), "it crashed its slot: signal 11")
	equal(t, "stderr", failure.Stderr, "last words")
	equal(t, "crashes", len(r.crashes), 1)
	equal(t, "slots started", len(r.slots), 2)
}

func TestASlotThatIsCutOffCostsItsPieceNothing(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})

	r.die(slot, schedule.BlameNobody)

	equal(t, "crashes", len(r.crashes), 0)
	for _, update := range r.updates() {
		equal(t, "reported as a crash", update.Crashed(), false)
	}
	equal(t, "slots started", len(r.slots), 2)
}

func TestALimitOfTheMachineCostsThePieceNothingAndTheHostSitsOut(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})

	r.die(slot, schedule.BlameMachine)

	equal(t, "unfit", *r.onlyUnfit(), wire.Unfit{Cause: "signal 11"})
	equal(t, "crashes", len(r.crashes), 0)
	for _, update := range r.updates() {
		equal(t, "reported as a crash", update.Crashed(), false)
	}
	r.wantSlots("job", 0, 0)
}

func TestASlotThatDiesBeforeItsFirstCallIsNotReplacedUntilTheNextAllotment(t *testing.T) {
	for blame, guestsFault := range map[schedule.Blame]bool{schedule.BlameGuest: true, schedule.BlameHost: false} {
		r := newRig(t, 1)
		r.offer("job", wire.Start{}, "ada", 1)
		r.finishFetches()

		r.die(r.slots[0], blame)

		equal(t, "unfit", *r.onlyUnfit(), wire.Unfit{Cause: "signal 11", Stderr: "last words", GuestsFault: guestsFault})
		equal(t, "trouble", r.Jobs()[0].Trouble, "signal 11")
		r.wantSlots("job", 0, 0)
		r.allot("job", 1, 0)
		r.wantSlots("job", 1, 0)
	}
}

func TestASlotThatNeverCallsIsGivenUp(t *testing.T) {
	r := newRig(t, 1)
	r.offer("job", wire.Start{}, "ada", 1)
	r.finishFetches()
	r.wantKilledAfter(r.slots[0], 5*time.Minute)
	equal(t, "cause", r.onlyUnfit().Cause, "it took too long to start")
}

func TestASlotThatSleptWithItsHostStillHasItsTimeToStart(t *testing.T) {
	r := newRig(t, 1)
	r.offer("job", wire.Start{}, "ada", 1)
	r.finishFetches()
	effects := r.Flush(r.now + time.Hour)
	if len(effects.Kill) > 0 || len(effects.Unfit) > 0 || effects.Wake != r.now+time.Hour+5*time.Minute {
		t.Errorf("got %+v", effects)
	}
}

func TestEventsAboutAKilledSlotAreIgnored(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", wire.Start{})
	r.allot("job", 0, time.Second)
	r.wantKilledAfter(slot, time.Second)
	r.sent = nil

	r.finish(slot)
	r.die(slot, schedule.BlameGuest)

	equal(t, "updates", len(r.updates()), 0)
	equal(t, "crashes", len(r.crashes), 0)
}

func TestALeafThatRunsOverItsTimeIsBlamed(t *testing.T) {
	for share, killedAfter := range map[int]time.Duration{0: leafKilledAfter, 25: 4 * leafKilledAfter} {
		r := newRigWith(t, schedule.Terms{Slots: 1, Share: share})
		slot, piece := r.startBusy("job", timedJob())

		r.wantKilledAfter(slot, killedAfter)

		equal(t, "reported as a crash", r.onlyUpdate(piece).Crashed(), true)
		if cause := r.crashes[0].Cause; !strings.Contains(cause, "time limit of 10s") {
			t.Errorf("the cause is %q", cause)
		}
	}
}

func TestOnlyACallBetweenLeavesRestartsTheTimeLimit(t *testing.T) {
	const before = 6 * time.Second
	for inLeaf, left := range map[bool]time.Duration{false: leafKilledAfter, true: leafKilledAfter - before} {
		r := newRig(t, 1)
		slot, _ := r.startBusy("job", timedJob())
		r.pass(before)
		r.call(slot, guest.Call{Within: inLeaf})
		r.wantKilledAfter(slot, left)
	}
}

func TestWaitingForDataIsNotTheLeafsTime(t *testing.T) {
	r := newRig(t, 1)
	slot, _ := r.startBusy("job", timedJob())
	r.pass(time.Second)
	r.request(slot, guest.Aside{Read: &guest.Range{Size: 1}})
	r.wantAliveFor(slot, time.Hour)

	r.Transferred(r.transfers[0], []byte("x"), nil)
	r.flush()

	equal(t, "answer", string(r.replies[slot].Answer.Value), "x")
	r.wantKilledAfter(slot, leafKilledAfter-time.Second)
}

func TestASlotWhosePieceIsRevokedHasAMomentToCall(t *testing.T) {
	r := newRig(t, 2)
	r.startIdle("job", wire.Start{}, 2)
	first := r.grant("job")
	second := r.grant("job")
	prompt, stuck := r.holder(first), r.holder(second)

	r.obey(wire.ToHost{Job: "job", Order: &lease.Order{Revoke: []lease.ID{first, second}}})
	r.finish(prompt)

	r.wantKilledAfter(stuck, 100*time.Millisecond)
	r.wantAliveFor(prompt, time.Minute)
	equal(t, "updates", len(r.updates()), 0)
	equal(t, "crashes", len(r.crashes), 0)
}
