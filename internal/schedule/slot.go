package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// startWithin bounds compiling a guest and running its code before Main.
	startWithin = 5 * time.Minute
	// staleFor is how long a slot may take to notice that its work isn't needed.
	staleFor = 100 * time.Millisecond
)

// timeToReturn is how long a leaf may go on after its deadline. It also covers the short leaves that a slot
// may have run since its last call.
func timeToReturn(timeout time.Duration) time.Duration {
	return min(max(timeout/10, 250*time.Millisecond), time.Minute)
}

// slotState is what a slot's process is doing.
type slotState uint8

const (
	starting slotState = iota // it has yet to make its first call
	calling                   // it waits for a reply
	running                   // it has had its reply
	stale                     // it is running work that nobody needs
	dead
)

// slotRole is how a slot stands to a job.
type slotRole uint8

const (
	warm     slotRole = iota // it has no job
	assigned                 // it has a job, and joins that job's crew at its next call
	enlisted                 // it is in the crew
	leaving                  // it is in the crew, and has been asked to hand back its work
)

// Slot stands for one process that runs a guest.
type Slot struct {
	// Name is never reused within a Scheduler.
	Name string
	// Memory is the process's limit, in bytes, and CommandMemory that of the commands that it runs, if it may.
	Memory, CommandMemory int64
	// Cores is how many of the volunteer's slots it takes.
	Cores int

	reuseKey string // of the job that it was started for
	state    slotState
	role     slotRole
	job      *Job // nil while it is warm
	knowsJob bool // a reply has told the guest of its job

	isPlan bool // it runs commands and no guest
	share  int  // its percent of a core when it started
	// isOutdated says that it started under terms that have since changed, and so gets no further piece.
	isOutdated bool

	// frozen says that it has stood still since frozenAt. announcedFrozen is what the owner was last told of that.
	frozen, announcedFrozen bool
	frozenAt                time.Duration
	resident                int64 // its memory, as last measured

	// Its processor time, as last measured and as last counted, which was at countedAt.
	cpu, countedCPU, countedAt time.Duration
	isMetered                  bool

	call      openCall
	stepBegan time.Duration // the last reply, other than those to requests from inside a step
	// unreportedSince is when it last reported on its piece, and unreported the core time that is yet to be claimed.
	unreportedSince, unreported time.Duration
	// toldStake is what its crew last heard, all but for the time.
	toldStake lease.Stake
	// stillInLeaf is for how long it has stood still since it last reported a leaf, and excused what
	// the guest has yet to take off its leaf's clock.
	stillInLeaf, excused time.Duration

	item       int  // as in the latest call from between two steps
	hasPrinted bool // since the last reply

	// Deadlines, which are zero if there is none.
	leafDue time.Duration // when the running leaf passes its job's time limit
	killAt  time.Duration
	leaveBy time.Duration // when it is frozen, unless it has left its job

	// What the job's timeline last recorded for this slot, and in which row.
	recorded activityState
	lane     int
}

// openCall describes a slot's latest call.
type openCall struct {
	at        time.Duration
	inLeaf    bool // it came from inside a leaf, which goes on afterwards
	isRequest bool // it came from inside a step, for data, a named resource or ranks' messages
}

// Job returns nil while the slot is warm.
func (slot *Slot) Job() *Job { return slot.job }

func (slot *Slot) inCrew() bool { return slot.role == enlisted || slot.role == leaving }

// busy reports whether the slot holds a piece.
func (slot *Slot) busy() bool { return slot.inCrew() && slot.job.crew.Busy(slot.Name) }

func (s *Scheduler) slotNamed(name string) *Slot {
	return s.slots[slices.IndexFunc(s.slots, func(slot *Slot) bool { return slot.Name == name })]
}

func (s *Scheduler) startSlot(job *Job) *Slot {
	s.slotsStarted++
	slot := &Slot{
		Name:     fmt.Sprint("slot", s.slotsStarted),
		Memory:   job.memory,
		Cores:    job.settings.Cores,
		reuseKey: job.reuseKey,
		isPlan:   job.IsPlan(),
		share:    s.terms.percent(),
		killAt:   s.now + s.terms.wallTime(startWithin),
	}
	switch {
	case job.IsPlan():
		slot.CommandMemory = job.memory
	case job.settings.Commands != spec.NoCommands: // a guest and its command are there at once
		slot.Memory = job.memory / 2
		slot.CommandMemory = job.memory / 2
	}
	s.slots = append(s.slots, slot)
	s.effects.Start = append(s.effects.Start, Launch{Slot: slot, Job: job})
	return slot
}

// Called takes in a guest's call, and the end of what the guest printed since its previous one. The guest then waits
// for one of Effects.Replies. An error means that it broke the protocol: end its process, and call Died.
func (s *Scheduler) Called(now time.Duration, slot *Slot, call *guest.Call, printed string) error {
	s.setTime(now)
	if post := call.Post(); slot.state == stale && post != nil && post.InRank {
		return nil // the rank goes on computing, so only its end frees the slot
	}
	switch slot.state {
	case dead:
		return nil
	case starting, stale:
		slot.killAt = 0 // it has called in time
	}
	if slot.busy() {
		s.countCall(slot, call)
	}
	slot.state = calling
	slot.call = openCall{at: now, inLeaf: call.Within, isRequest: call.Aside != nil}
	if !call.Within {
		slot.item = max(call.Item, 0)
	}
	switch slot.role {
	case warm:
		slot.killAt = now + warmFor
		return nil
	case assigned:
		s.enlist(slot)
		return nil
	}
	err := slot.job.crew.Call(slot.Name, call, printed)
	if !slot.busy() {
		s.recordIdle(slot)
	}
	return err
}

// reply completes the crew's answer to a slot's open call, and starts the slot's clocks.
func (s *Scheduler) reply(slot *Slot, reply guest.Reply) {
	if !slot.knowsJob {
		reply.Job = &slot.job.spec.Job
		reply.Memory = slot.Memory
		reply.Share = s.terms.Share
		slot.knowsJob = true
	}
	slot.state = running
	slot.countedAt = s.now
	reply.StoodStill = slot.excused
	slot.excused = 0
	reply.Printed = slot.hasPrinted
	slot.hasPrinted = false
	slot.job.noteItemsMayDiffer()

	newPiece := reply.Piece != nil
	if !slot.call.isRequest {
		slot.unreportedSince += s.now - slot.call.at // it had nothing to lose by waiting
	}
	if newPiece {
		slot.unreported = 0
		slot.unreportedSince = s.now
		slot.countedCPU = slot.cpu
		slot.stillInLeaf = 0
		slot.toldStake = lease.Stake{}
		slot.item = 0
		s.recordPiece(slot, reply.Piece)
	}
	if newPiece || !slot.call.isRequest {
		slot.stepBegan = s.now
	} else if slot.leafDue != 0 {
		slot.leafDue += s.now - slot.call.at // waiting for data or a lock is not the leaf's time
	}
	if timeout := slot.job.spec.LeafTimeout; timeout > 0 && (newPiece || !slot.call.inLeaf) {
		slot.leafDue = s.now + s.terms.wallTime(timeout+timeToReturn(timeout))
	}
	s.effects.Replies = append(s.effects.Replies, Reply{Slot: slot, Reply: reply})
}

// markStale gives a slot whose work nobody needs a moment to call, which is cheaper than starting another process.
func (s *Scheduler) markStale(slot *Slot) {
	if slot.frozen {
		return // it can't call, and so may not stay
	}
	slot.state = stale
	slot.killAt = s.now + s.terms.wallTime(staleFor)
}
