package home

import (
	"cmp"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Job is one job at its home. Other packages only read its charter and its state.
type Job struct {
	ID wire.JobID
	charter
	state
	// Ledger is nil once the job has ended.
	Ledger *deque.Level
	// Holder names the job's claim on chunks of data.
	Holder string
	// Runner must be set as soon as a running job is opened or recovered.
	Runner Runner
	// Summary is the runner's last word on a job that has ended. A restart loses it.
	Summary wire.JobStatus

	table   *Table
	account *account
	// charged is what the job adds to its account's bytes, and measured what that was at the last check of the quota.
	charged, measured int64
	// carried says that the job came from its client's mirror.
	carried bool
	// removed says that the job is no longer in its table.
	removed bool

	// result is the job's result, if it ends with no later one.
	result []byte
	// ledgerSize is as of the latest step.
	ledgerSize int
	// feedUnrecorded says that a feed has come since the latest step.
	feedUnrecorded bool
	// unrecordedNotes are a named pool's, since the latest step.
	unrecordedNotes [][]byte
	// takenBy is the Open that is taking a pool over, or has. It waits until the delivery takenAt is stored.
	takenBy wire.JobID
	takenAt uint64
	// finalProgress is that of the End, if the job has ended since its home started.
	finalProgress *wire.Progress
	// endedEarly says that the client was sent the End before the disk had it.
	endedEarly bool
	// endedBeforeStart says that the job had ended when its home last started.
	endedBeforeStart bool
	// afterEnd is to be called once the End can't be lost.
	afterEnd []func()

	unsaved unsaved
	// saving is on its way to the disk, or waits for another try.
	saving *save
	// saved is the state that the disk has, and everCut says that a first save has been made or begun.
	saved   state
	everCut bool
	// everSaved says that the first save has been made.
	everSaved bool
	// onDisk says that the journal may have something under the job's ID, if only of a job that it replaces.
	onDisk bool
	// backlog is the bytes of all records that the disk doesn't have yet.
	backlog int
	// logSize is the bytes of changes that the journal has after its snapshot of the ledger.
	logSize int
	// diskTrouble, unless empty, says why the job's last save failed.
	diskTrouble string

	stream *stream // nil while the client is away
	// awaySince is when the client's last stream broke.
	awaySince time.Duration
	// attachedInThisLife says that a client has had a stream since the home started.
	attachedInThisLife bool
}

// Runner is what finds a job its hosts, as the job's home sees it.
type Runner interface {
	// Flush acts on a save that has been made or has failed, and records any step that follows.
	Flush()
	// Conclude adds the progress and the timeline to the job's last delivery.
	Conclude(end *wire.End)
	// Stop frees the job's slots. It is called once, when the job has ended or is removed.
	Stop()
	// Suspend frees the job's slots until Resume.
	Suspend()
	Resume()
	// WithdrawWaiting takes out a pool's items that have no work to lose, and records that.
	WithdrawWaiting()
}

// Ended reports whether the job no longer runs.
func (j *Job) Ended() bool { return j.Outcome != "" }

// EndIsSafe reports whether the job has ended, and no restart would undo that for its client.
func (j *Job) EndIsSafe() bool { return j.saved.Outcome != "" || j.endedEarly || j.removed }

// AfterEndIsSafe calls do as soon as that is so.
func (j *Job) AfterEndIsSafe(do func()) {
	if j.EndIsSafe() {
		do()
		return
	}
	j.afterEnd = append(j.afterEnd, do)
}

func (j *Job) endIsSafe() {
	for _, do := range j.afterEnd {
		do()
	}
	j.afterEnd = nil
}

// stop is for a job that has just been given its Outcome.
func (j *Job) stop() {
	if !j.Left {
		j.countRunning(-1)
	}
	j.Runner.Stop()
	j.Runner = nil
	j.Ledger = nil
}

// Age is the time since the job began, through all restarts.
func (j *Job) Age() time.Duration { return j.table.date().Sub(time.Unix(0, j.Began)) }

// BeganAt is in Unix milliseconds, as EndedAt is.
func (j *Job) BeganAt() int64 { return time.Unix(0, j.Began).UnixMilli() }

// noteEndTime leaves a stopped job the time at which it last ran.
func (j *Job) noteEndTime() {
	if j.isRunning() || j.EndedAt == 0 {
		j.EndedAt = j.table.date().UnixMilli()
	}
}

// IsStored reports whether what the journal has under the job's ID is this job's own.
func (j *Job) IsStored() bool { return j.everSaved }

// IsNew reports whether the job has yet to meet the disk.
func (j *Job) IsNew() bool { return !j.everCut }

// DiskTrouble tells the researcher why the job can't be saved, and is empty when it can.
func (j *Job) DiskTrouble() string { return j.diskTrouble }

// AddGuest gives the job its program for one more platform.
func (j *Job) AddGuest(guest wire.Guest) {
	guests := append(slices.Clone(j.Guests), guest)
	slices.SortFunc(guests, func(a, b wire.Guest) int { return cmp.Compare(a.Platform, b.Platform) })
	j.Guests = guests
	j.charterChanged()
}

// SetClass keeps the job to one class of host.
func (j *Job) SetClass(class wire.Class) {
	j.Start.Spec.Class = class
	j.Mark.Class = class
	j.charterChanged()
}

// Tie keeps the job from moving, since this home is about to have the only copy of an output.
func (j *Job) Tie() { j.Mark.Stays = true }

func (j *Job) charterChanged() {
	j.unsaved.charter = true
	j.saveSoon()
}

// HasFinalValues reports whether a client may read the last values of the job's named resources. If the job
// ended in this life and no client has come since, then a client that asks had its End from another history.
func (j *Job) HasFinalValues() bool {
	return j.endedBeforeStart || j.saved.Outcome != "" && j.attachedInThisLife
}
