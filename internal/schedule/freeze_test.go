package schedule_test

import (
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
)

// newLaptop returns a host that freezes leaves, and has just the memory for its slots.
func newLaptop(t *testing.T, slots int) *rig {
	return newRigWith(t, schedule.Terms{Slots: slots, Memory: gib, MaxMemory: gib, AllMemory: int64(slots) * gib, Freezes: true})
}

func (r *rig) pause(keep bool) {
	r.t.Helper()
	r.Pause(r.now, wire.PausedOnBattery, keep)
	r.flush()
	r.pass(schedule.StopWithin)
	equal(r.t, "handed back", r.HandedBack(), true)
}

func (r *rig) resume() {
	r.t.Helper()
	r.Resume()
	r.flush()
}

func (r *rig) setTerms(change func(*schedule.Terms)) {
	r.t.Helper()
	change(&r.terms)
	r.SetTerms(r.now, r.terms)
	r.flush()
}

// wantState checks that a slot is awake, frozen or killed.
func (r *rig) wantState(slot *schedule.Slot, want string) {
	r.t.Helper()
	got := "awake"
	if r.killed[slot] {
		got = "killed"
	} else if r.frozen[slot] {
		got = "frozen"
	}
	equal(r.t, slot.Name, got, want)
}

// lastStake returns the latest that the broker has heard of.
func (r *rig) lastStake() lease.Stake {
	r.t.Helper()
	for _, msg := range slices.Backward(r.sent) {
		if msg.Report != nil && msg.Report.Status != nil && len(msg.Report.Status.Stakes) > 0 {
			return msg.Report.Status.Stakes[0]
		}
	}
	r.t.Fatal("the broker has heard of no stake")
	return lease.Stake{}
}

// claimed adds up the time that the broker has been asked to credit.
func (r *rig) claimed() (busy time.Duration) {
	for _, msg := range r.sent {
		if msg.Long != nil {
			busy += msg.Long.Busy
		}
	}
	for _, update := range r.updates() {
		for _, credit := range update.Yield.Credits {
			busy += credit.Busy
		}
	}
	return busy
}

func TestAPauseFreezesALongLeafAndHandsBackTheRest(t *testing.T) {
	r := newLaptop(t, 2)
	slots := r.startIdle("job", wire.Start{}, 2)
	piece := r.grant("job")
	long := r.holder(piece)
	r.pass(time.Hour)
	r.pause(true)
	for _, slot := range slots {
		r.wantState(slot, map[bool]string{true: "frozen", false: "killed"}[slot == long])
	}
	equal(t, "stake", r.lastStake(), lease.Stake{ID: piece, Ran: time.Hour + time.Second, Speed: 100, Frozen: true})

	r.pass(48 * time.Hour)
	r.resume()
	r.wantState(long, "awake")
	equal(t, "stake", r.lastStake(), lease.Stake{ID: piece, Ran: time.Hour + time.Second, Speed: 100})
	r.pass(time.Minute)
	r.finish(long)
	r.pass(time.Second)
	equal(t, "leaves", r.onlyUpdate(piece).Yield.Leaves, 1)
	equal(t, "time claimed", r.claimed(), time.Hour+time.Second+time.Minute)
}

func TestWhatEndsAFrozenLeaf(t *testing.T) {
	for name, event := range map[string]func(*rig, lease.ID){
		"a plain pause": func(r *rig, _ lease.ID) { r.pause(false) },
		"its job's end": func(r *rig, _ lease.ID) { r.end("job") },
		"another's result": func(r *rig, piece lease.ID) {
			r.obey(wire.ToHost{Job: "job", Order: &lease.Order{Revoke: []lease.ID{piece}}})
		},
		"a stop": func(r *rig, _ lease.ID) {
			r.Stop()
			r.flush()
		},
		"a drain": func(r *rig, _ lease.ID) {
			r.Drain()
			r.flush()
		},
		"a week offline": func(r *rig, _ lease.ID) {
			r.disconnect()
			r.pass(wire.KeepLongFor)
		},
		"terms that rule it out": func(r *rig, _ lease.ID) {
			r.setTerms(func(terms *schedule.Terms) { terms.Allow = []string{"bob"} })
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLaptop(t, 1)
			slot, piece := r.startBusy("job", wire.Start{})
			r.pause(true)
			r.wantState(slot, "frozen")
			event(r, piece)
			r.wantState(slot, "killed")
		})
	}
}

func TestALeafThatOthersWaitForIsNotKeptFrozen(t *testing.T) {
	locked := wire.Start{Spec: wire.Spec{Job: spec.Job{Resources: []spec.Resource{{Name: "count", Len: 1}}}}}
	for name, request := range map[string]guest.Aside{"lock": {Ask: &lease.Ask{Lock: true}}, "ranks": {Post: &guest.Post{}}} {
		t.Run(name, func(t *testing.T) {
			r := newLaptop(t, 1)
			slot, _ := r.startBusy("job", locked)
			r.request(slot, request)
			r.pause(true)
			r.wantState(slot, "killed")
		})
	}
}

// evictForAnother gives a one-slot host's slot to a new job, after an hour in a leaf of its first.
func (r *rig) evictForAnother() (first, second *schedule.Slot) {
	first, _ = r.startBusy("first", wire.Start{Run: "a"})
	r.pass(time.Hour)
	r.allot("first", 0, 3*time.Second)
	r.offer("second", wire.Start{Run: "b"}, "ada", 1)
	r.finishFetches()
	r.pass(3 * time.Second)
	return first, r.slots[1]
}

func TestAnEvictedLeafWaitsFrozenForItsSlot(t *testing.T) {
	r := newLaptop(t, 1)
	first, second := r.evictForAnother()
	r.wantState(first, "frozen")
	r.poll(second)
	r.end("second")
	r.allot("first", 1, 0)
	r.wantState(first, "awake")
	r.wantState(second, "killed")
}

func TestAFrozenLeafGoesOnBeforeItsJobStartsAnother(t *testing.T) {
	r := newLaptop(t, 2)
	r.startIdle("job", wire.Start{}, 2)
	older := r.holder(r.grant("job"))
	r.pass(time.Minute)
	younger := r.holder(r.grant("job"))
	waiting := r.grant("job")
	r.allot("job", 1, time.Second)
	r.pass(time.Minute)
	r.wantState(younger, "frozen")
	r.finish(older)
	r.wantState(younger, "awake")
	equal(t, "the holder of the piece that waited", r.holder(waiting), nil)
}

func TestAnEvictedLeafIsLostWhereItCantBeKept(t *testing.T) {
	for name, prepare := range map[string]func(*rig){
		"the volunteer drops it": func(r *rig) { r.setTerms(func(terms *schedule.Terms) { terms.Freezes = false }) },
		"no more processes fit":  func(r *rig) { r.setTerms(func(terms *schedule.Terms) { terms.MostSlots = 1 }) },
		"a broker of release 1":  func(r *rig) { r.Connect(0) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newLaptop(t, 1)
			prepare(r)
			first, second := r.evictForAnother()
			r.wantState(first, "killed")
			r.wantState(second, "awake")
		})
	}
}

func TestFrozenLeavesCountAgainstTheVolunteersMemory(t *testing.T) {
	r := newLaptop(t, 1)
	first, second := r.evictForAnother()
	r.poll(second)
	r.grant("second")
	equal(t, "crowded", r.IsCrowded(), true)
	r.HasMemory(first, gib/2)
	r.HasMemory(second, gib/2)
	r.flush()
	r.wantState(first, "frozen")
	r.HasMemory(second, gib/2+1)
	r.flush()
	r.wantState(first, "killed")
	r.wantState(second, "awake")
}

func TestAFrozenCommandGivesUpItsDiskToOneThatWaits(t *testing.T) {
	r := newLaptop(t, 1)
	first, second := r.evictForAnother()
	r.LacksDisk(r.now, second)
	r.flush()
	r.wantState(first, "frozen") // it runs no command

	first.CommandMemory = gib
	r.LacksDisk(r.now, second)
	r.flush()
	r.wantState(first, "killed")
}

func TestWithFewerSlotsLongLeavesFinishInTurn(t *testing.T) {
	r := newLaptop(t, 2)
	r.startIdle("job", wire.Start{}, 2)
	older := r.holder(r.grant("job"))
	r.pass(time.Minute)
	younger := r.holder(r.grant("job"))
	r.pass(time.Minute)
	r.setTerms(func(terms *schedule.Terms) { terms.Slots = 1 })
	r.allot("job", 1, 0)
	r.wantState(older, "awake")
	r.wantState(younger, "frozen")

	r.finish(older)
	r.wantState(older, "killed")
	r.wantState(younger, "awake")
	r.finish(younger)
	r.wantState(younger, "killed")
	r.wantSlots("job", 1, 0)
}

func TestALeafsTimeLimitStandsStillWithIt(t *testing.T) {
	const timeout, grace = 10 * time.Minute, time.Minute
	for name, standStill := range map[string]func(*rig){
		"frozen": func(r *rig) {
			r.pause(true)
			r.pass(time.Hour)
			r.resume()
		},
		"asleep": func(r *rig) {
			r.pass(time.Second)
			r.flush()
			r.now += time.Hour
			r.flush()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newLaptop(t, 1)
			slot, _ := r.startBusy("job", wire.Start{Spec: wire.Spec{LeafTimeout: timeout}})
			standStill(r)
			r.request(slot, guest.Aside{})
			equal(t, "what the guest is told", r.replies[slot].StoodStill, time.Hour)
			r.wantKilledAfter(slot, timeout+grace-time.Second)
		})
	}
}

func TestALowerShareLengthensARunningLeafsTimeLimit(t *testing.T) {
	r := newLaptop(t, 1)
	slot, _ := r.startBusy("job", wire.Start{Spec: wire.Spec{LeafTimeout: 10 * time.Minute}})
	r.setTerms(func(terms *schedule.Terms) { terms.Share = 50 })
	r.wantAliveFor(slot, 21*time.Minute)
	r.pass(2 * time.Minute)
	r.wantState(slot, "killed")
}

func TestOfflineAHostFinishesItsLongLeafAndKeepsTheResult(t *testing.T) {
	r := newLaptop(t, 1)
	slot, piece := r.startBusy("job", wire.Start{})
	r.grant("job")
	r.disconnect()
	r.wantAliveFor(slot, 24*time.Hour)
	r.finish(slot)
	r.wantSlots("job", 0, 0) // the piece that waited has long been done elsewhere
	r.pass(24 * time.Hour)

	r.sent = nil
	r.connect()
	r.offer("job", wire.Start{}, "ada", 1)
	r.pass(time.Second)
	isResult := func(update *lease.Update) bool { return update.ID == piece && update.Yield.Leaves == 1 }
	equal(t, "the result is handed in", slices.ContainsFunc(r.updates(), isResult), true)
	equal(t, "time claimed", r.claimed(), 24*time.Hour)
}

func TestOnlyTheProcessorsTimeCountsAndItCountsWhileTheLeafRuns(t *testing.T) {
	r := newLaptop(t, 1)
	slot := r.startIdle("job", wire.Start{}, 1)[0]
	r.UsedCPU(slot, 7*time.Second) // in starting
	r.grant("job")
	r.UsedCPU(slot, 8*time.Second)
	r.pass(100 * time.Second)
	equal(t, "claimed while it runs", r.claimed(), time.Second)
	r.UsedCPU(slot, 10*time.Second)
	r.finish(slot)
	r.pass(time.Second)
	equal(t, "claimed", r.claimed(), 3*time.Second)
	var contributed time.Duration
	for _, work := range r.work {
		contributed += work.Time
	}
	equal(t, "contributed", contributed, 3*time.Second)
}
