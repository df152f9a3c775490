package schedule_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule"
	"github.com/javelin/javelin/internal/slot/guest"
)

const gib = 1 << 30

// signer is a researcher. In these tests a guest's platform stands for its signature, and names the signer.
type signer string

const forger = "forger" // whose signature never passes

func (s signer) Researcher() string          { return string(s) }
func (s signer) Among(allowed []string) bool { return slices.Contains(allowed, string(s)) }

func checkSignature(program wire.Guest) (schedule.Signer, error) {
	if program.Platform == forger {
		return nil, errors.New("the signature is wrong")
	}
	return signer(program.Platform), nil
}

// guestBy returns a researcher's one program.
func guestBy(researcher string) wire.Guest {
	program := wire.Guest{Platform: researcher}
	copy(program.Hash[:], researcher)
	return program
}

// rig is a scheduler's owner. The test plays the broker and the guests, and the rig keeps the clock and the effects.
// Time passes only from one Effects.Wake to the next, so a deadline that asks for no flush is missed.
type rig struct {
	*schedule.Scheduler
	t         *testing.T
	terms     schedule.Terms
	now, wake time.Duration
	connected bool
	pieces    lease.Mint

	jobs           map[wire.JobID]*schedule.Job // those that haven't ended
	slots          []*schedule.Slot             // all that were ever started, oldest first
	killed, frozen map[*schedule.Slot]bool
	waiting        map[*schedule.Slot]bool        // the slots whose calls have had no reply
	replies        map[*schedule.Slot]guest.Reply // the latest to each slot

	// The effects so far. A test empties a list to look only at what follows.
	sent      []wire.FromHost
	fetches   []*schedule.Job
	transfers []schedule.Transfer
	work      []schedule.Work
	crashes   []schedule.Trouble
	unfit     []schedule.Trouble
}

// newRig returns a connected host with so many slots of 1 GiB, which a job may raise to 4 GiB.
func newRig(t *testing.T, slots int) *rig {
	return newRigWith(t, schedule.Terms{Label: "laptop", Slots: slots, Memory: gib, MaxMemory: 4 * gib})
}

func newRigWith(t *testing.T, terms schedule.Terms) *rig {
	r := &rig{
		Scheduler: schedule.New(schedule.Config{Terms: terms, Seed: 1, CheckSignature: checkSignature}),
		t:         t,
		terms:     terms,
		now:       time.Hour,
		pieces:    lease.Mint{Origin: 7},
		jobs:      map[wire.JobID]*schedule.Job{},
		killed:    map[*schedule.Slot]bool{},
		frozen:    map[*schedule.Slot]bool{},
		waiting:   map[*schedule.Slot]bool{},
		replies:   map[*schedule.Slot]guest.Reply{},
	}
	r.connect()
	return r
}

// flush takes the scheduler's effects, and checks the promises that package host relies on in carrying them out.
func (r *rig) flush() {
	r.t.Helper()
	effects := r.Flush(r.now)
	if len(effects.Messages) > 0 && !r.connected {
		r.t.Fatalf("with no broker, the host sends %+v", effects.Messages)
	}
	if effects.Wake != 0 && effects.Wake <= r.now {
		r.t.Fatalf("at %v, the host asks to be woken at %v", r.now, effects.Wake)
	}
	r.wake = effects.Wake
	r.trackJobs(&effects)
	r.trackSlots(&effects)
	r.sent = append(r.sent, effects.Messages...)
	r.fetches = append(r.fetches, effects.Fetch...)
	r.transfers = append(r.transfers, effects.Transfers...)
	r.work = append(r.work, effects.Work...)
	r.crashes = append(r.crashes, effects.Crashes...)
	r.unfit = append(r.unfit, effects.Unfit...)
}

func (r *rig) trackJobs(effects *schedule.Effects) {
	for _, job := range effects.Began {
		r.jobs[job.ID] = job
	}
	for _, job := range effects.Ended {
		if r.jobs[job.ID] == job {
			delete(r.jobs, job.ID)
		}
	}
}

func (r *rig) trackSlots(effects *schedule.Effects) {
	r.t.Helper()
	for _, reply := range effects.Replies {
		if !r.waiting[reply.Slot] || r.killed[reply.Slot] {
			r.t.Fatalf("%s gets a reply, but has no open call", reply.Slot.Name)
		}
		r.waiting[reply.Slot] = false
		r.replies[reply.Slot] = reply.Reply
	}
	for _, slot := range effects.Kill {
		if r.killed[slot] {
			r.t.Fatalf("%s is killed twice", slot.Name)
		}
		r.killed[slot] = true
	}
	for _, launch := range effects.Start {
		r.slots = append(r.slots, launch.Slot)
	}
	for _, slot := range effects.Freeze {
		if r.killed[slot] || r.frozen[slot] == slot.Frozen() {
			r.t.Fatalf("%s is frozen or thawed to no effect", slot.Name)
		}
		r.frozen[slot] = slot.Frozen()
	}
	awake := slices.DeleteFunc(slices.Clone(r.slots), func(slot *schedule.Slot) bool { return r.killed[slot] || r.frozen[slot] })
	if len(awake) > r.terms.Slots {
		r.t.Fatalf("%d processes are awake on a host of %d slots", len(awake), r.terms.Slots)
	}
}

// pass lets time go by.
func (r *rig) pass(d time.Duration) {
	r.t.Helper()
	until := r.now + d
	for r.wake != 0 && r.wake <= until {
		r.now = r.wake
		r.flush()
	}
	r.now = until
}

// What the broker does.

func (r *rig) connect() {
	r.t.Helper()
	r.connected = true
	r.Connect(wire.AllFeatures)
	r.flush()
}

func (r *rig) disconnect() {
	r.t.Helper()
	r.connected = false
	r.Disconnect(r.now)
	r.flush()
}

// reconnect breaks the link, makes a new one, and forgets what was sent on the old one.
func (r *rig) reconnect() {
	r.t.Helper()
	r.disconnect()
	r.sent = nil
	r.connect()
}

func (r *rig) obey(msg wire.ToHost) {
	r.t.Helper()
	r.Obey(r.now, msg)
	r.flush()
}

// offer sends a job's Start, with a researcher's guest and an allotment.
func (r *rig) offer(id wire.JobID, start wire.Start, researcher string, slots int) {
	r.t.Helper()
	r.obey(wire.ToHost{Job: id, Start: &start, Guests: []wire.Guest{guestBy(researcher)}, Allot: &wire.Allot{Slots: slots}})
}

func (r *rig) allot(id wire.JobID, slots int, within time.Duration) {
	r.t.Helper()
	r.obey(wire.ToHost{Job: id, Allot: &wire.Allot{Slots: slots, Within: within}})
}

func (r *rig) end(id wire.JobID) {
	r.t.Helper()
	r.obey(wire.ToHost{Job: id, End: true})
}

// grant gives a job a new piece.
func (r *rig) grant(id wire.JobID) lease.ID {
	r.t.Helper()
	piece := lease.Node{ID: r.pieces.Next(), Data: []byte("work")}
	r.obey(wire.ToHost{Job: id, Order: &lease.Order{Grant: &piece}})
	return piece.ID
}

// What the owner and the guests do.

// finishFetches delivers every guest that has been asked for.
func (r *rig) finishFetches() {
	r.t.Helper()
	for len(r.fetches) > 0 {
		r.Fetched(r.fetches[0])
		r.fetches = r.fetches[1:]
		r.flush()
	}
}

func (r *rig) call(slot *schedule.Slot, call guest.Call) {
	r.t.Helper()
	r.waiting[slot] = true
	if err := r.Called(r.now, slot, &call, ""); err != nil {
		r.t.Fatalf("%s's call is refused: %v", slot.Name, err)
	}
	r.flush()
}

// poll makes a call that reports nothing. A guest's first call is such a one.
func (r *rig) poll(slot *schedule.Slot) {
	r.t.Helper()
	r.call(slot, guest.Call{})
}

// finish reports that a slot's piece was one leaf, which is done.
func (r *rig) finish(slot *schedule.Slot) {
	r.t.Helper()
	r.call(slot, guest.Call{Tree: []lease.Node{{State: lease.Done, Data: []byte("result")}}, Leaves: 1})
}

// yield hands back the rest of a slot's piece.
func (r *rig) yield(slot *schedule.Slot) {
	r.t.Helper()
	r.call(slot, guest.Call{Tree: []lease.Node{{State: lease.Given, Data: []byte("rest")}}})
}

// request makes a call from inside a leaf.
func (r *rig) request(slot *schedule.Slot, request guest.Aside) {
	r.t.Helper()
	r.call(slot, guest.Call{Aside: &request, Within: true})
}

func (r *rig) die(slot *schedule.Slot, blame schedule.Blame) {
	r.t.Helper()
	r.Died(r.now, slot, schedule.Death{Blame: blame, Cause: "signal 11", Stderr: "last words"})
	r.flush()
}

// Scenes that many tests begin with.

// startIdle starts one of Ada's jobs, and returns its new slots once they are waiting for pieces.
func (r *rig) startIdle(id wire.JobID, start wire.Start, slots int) []*schedule.Slot {
	r.t.Helper()
	before := len(r.slots)
	r.offer(id, start, "ada", slots)
	r.finishFetches()
	started := slices.Clone(r.slots[before:])
	if len(started) != slots {
		r.t.Fatalf("job %s started %d slots, want %d", id, len(started), slots)
	}
	for _, slot := range started {
		r.poll(slot)
	}
	return started
}

// startBusy starts one of Ada's jobs on one new slot, and gives that slot a piece.
func (r *rig) startBusy(id wire.JobID, start wire.Start) (*schedule.Slot, lease.ID) {
	r.t.Helper()
	slot := r.startIdle(id, start, 1)[0]
	piece := r.grant(id)
	r.wantHolder(piece, slot)
	return slot, piece
}

// What a test can see.

// holder returns the living slot whose latest reply gave it a piece, or nil.
func (r *rig) holder(piece lease.ID) *schedule.Slot {
	for slot, reply := range r.replies {
		if reply.Piece != nil && reply.Piece.ID == piece && !r.killed[slot] {
			return slot
		}
	}
	return nil
}

// updates lists what the broker has been told of pieces.
func (r *rig) updates() []*lease.Update {
	var updates []*lease.Update
	for _, msg := range r.sent {
		if msg.Report != nil && msg.Report.Update != nil {
			updates = append(updates, msg.Report.Update)
		}
	}
	return updates
}

// onlyUpdate returns the one update that the broker has had, which must be about the given piece.
func (r *rig) onlyUpdate(piece lease.ID) *lease.Update {
	r.t.Helper()
	updates := r.updates()
	if len(updates) != 1 || updates[0].ID != piece {
		r.t.Fatalf("the broker has had the updates %+v, want one about %v", updates, piece)
	}
	return updates[0]
}

// lastStatus returns the latest Status that the broker has had of a job.
func (r *rig) lastStatus(id wire.JobID) *lease.Status {
	r.t.Helper()
	for _, msg := range slices.Backward(r.sent) {
		if msg.Job == id && msg.Report != nil && msg.Report.Status != nil {
			return msg.Report.Status
		}
	}
	r.t.Fatalf("the broker has had no status of job %s", id)
	return nil
}

func (r *rig) wantHolder(piece lease.ID, want *schedule.Slot) {
	r.t.Helper()
	if r.holder(piece) != want {
		r.t.Fatalf("%s didn't get the piece %v; its latest reply is %+v", want.Name, piece, r.replies[want])
	}
}

// wantSlots checks how many slots a job has, and how many of those hold a piece.
func (r *rig) wantSlots(id wire.JobID, slots, busy int) {
	r.t.Helper()
	jobs := r.Jobs()
	i := slices.IndexFunc(jobs, func(job schedule.JobStatus) bool { return job.ID == id })
	if i < 0 {
		r.t.Fatalf("the host doesn't have job %s", id)
	}
	if jobs[i].Slots != slots || jobs[i].Busy != busy {
		r.t.Fatalf("job %s has %d slots with %d busy, want %d with %d busy", id, jobs[i].Slots, jobs[i].Busy, slots, busy)
	}
}

// wantKilledAfter lets time pass, and checks that a slot is killed at its end and no sooner.
func (r *rig) wantKilledAfter(slot *schedule.Slot, d time.Duration) {
	r.t.Helper()
	r.wantAliveFor(slot, d-time.Nanosecond)
	r.pass(time.Nanosecond)
	if !r.killed[slot] {
		r.t.Fatalf("%s is still alive after %v", slot.Name, d)
	}
}

// wantAliveFor lets time pass, and checks that a slot outlives it.
func (r *rig) wantAliveFor(slot *schedule.Slot, d time.Duration) {
	r.t.Helper()
	r.pass(d)
	if r.killed[slot] {
		r.t.Fatalf("%s was killed within %v", slot.Name, d)
	}
}

// equal checks one value.
func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
