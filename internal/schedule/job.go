package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule/crew"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// offlineFor is how long a host with no broker goes on with its jobs. After that it only finishes its long leaves.
	offlineFor = 10 * time.Minute
	// maxJobs is more than any broker runs.
	maxJobs = 1024
)

// guestState says whether the owner has a job's guest.
type guestState uint8

const (
	guestMissing guestState = iota
	guestFetching
	guestReady
)

// Job is this host's part in a job. A job that ends here and starts again has the same ID, and a new Job.
type Job struct {
	ID    wire.JobID
	Guest wire.Guest

	spec       wire.Spec
	settings   spec.Settings
	program    string // the name of the client's program
	researcher string // who signed the guest
	purpose    string // the broker's line on that researcher
	refusal    error  // why the guest must not run, or nil
	memory     int64  // each slot's limit
	reuseKey   string // equal for jobs that one slot can serve in turn

	crew       *crew.Crew
	allotment  wire.Allot
	guestState guestState
	trouble    string // why its slots last failed to start
	ended      bool

	linked bool   // the broker has sent the job's Start on the current link
	epoch  uint32 // in the latest Start
	// tiedToHome is set if the job has named resources, or has stored an output from here. Only its home has those.
	tiedToHome bool

	long longLeaves
	// longestDone is the longest of the long leaves whose results the broker may not have.
	longestDone time.Duration

	activity    timeline.Recorder
	running     runningItems
	droppedText uint64 // printed bytes that were lost, and that the broker hasn't been told of
}

// Linked reports whether the current broker knows of the job, and so can serve its transfers.
func (j *Job) Linked() bool { return j.linked }

// IsPlan reports whether the job's guest is a plan of commands, and no program.
func (j *Job) IsPlan() bool { return j.spec.Job.IsPlan() }

// TieToHome notes that a command is about to store an output there.
func (j *Job) TieToHome() { j.tiedToHome = true }

func (s *Scheduler) beginJob(id wire.JobID, start *wire.Start, program wire.Guest) *Job {
	asked := start.Spec

	job := &Job{
		ID:         id,
		Guest:      program,
		spec:       asked,
		settings:   asked.Job.Settings(),
		program:    start.Program,
		memory:     s.terms.slotMemory(asked.Memory),
		reuseKey:   fmt.Sprintf("%q %s %d %q", start.Run, program.Hash, max(asked.Memory, s.terms.Memory), asked.Job.Flags),
		crew:       crew.New(s.terms.Label, &asked, s.random.Uint64()),
		tiedToHome: len(asked.Job.Resources) > 0,
	}
	job.researcher, job.refusal = s.vet(program, &asked)
	s.jobs = append(s.jobs, job)
	s.effects.Began = append(s.effects.Began, job)
	return job
}

func (s *Scheduler) endJob(job *Job) {
	for _, slot := range slices.Clone(s.slots) {
		if slot.job == job {
			s.release(slot)
		}
	}
	job.ended = true
	job.linked = false
	s.jobs = slices.DeleteFunc(s.jobs, func(other *Job) bool { return other == job })
	s.effects.Ended = append(s.effects.Ended, job)
}

func (s *Scheduler) endJobs() {
	for len(s.jobs) > 0 {
		s.endJob(s.jobs[0])
	}
}

// expireJobs ends the jobs of a host that has had no broker for too long.
func (s *Scheduler) expireJobs() {
	if s.connected || len(s.jobs) == 0 {
		return
	}
	if !s.isWindingDown() {
		s.wakeAt(s.disconnectedAt + offlineFor)
		return
	}
	lastDue := s.disconnectedAt + wire.KeepLongFor
	for _, job := range slices.Clone(s.jobs) {
		if s.longestOf(job) == 0 || s.now >= lastDue {
			s.endJob(job)
		} else {
			s.wakeAt(lastDue)
		}
	}
}

// isWindingDown reports whether the host has had no broker for so long that others will have done its pending work.
func (s *Scheduler) isWindingDown() bool { return !s.connected && s.now >= s.disconnectedAt+offlineFor }

// giveUp tells the broker that this host can't start a job's slots. The broker may allot some again later.
func (s *Scheduler) giveUp(job *Job, why wire.Unfit) {
	job.allotment = wire.Allot{}
	job.trouble = why.Cause
	s.effects.Unfit = append(s.effects.Unfit, Trouble{Job: job.ID, Cause: why.Cause})
	if job.linked {
		s.send(wire.FromHost{Job: job.ID, Unfit: &why})
	}
}

// fetchGuest asks for a job's guest, unless the same guest is already on its way, for this job or another.
func (s *Scheduler) fetchGuest(job *Job) {
	fetchesSame := func(other *Job) bool {
		return other.guestState == guestFetching && other.Guest.Hash == job.Guest.Hash
	}
	if !job.linked || slices.ContainsFunc(s.jobs, fetchesSame) {
		return
	}
	job.guestState = guestFetching
	s.effects.Fetch = append(s.effects.Fetch, job)
}

// Fetched notes that the owner has the job's guest, which it must keep until the job has ended.
func (s *Scheduler) Fetched(job *Job) { job.guestState = guestReady }

// FetchInterrupted notes that the link broke during a fetch. The guest is asked for again on the next link.
func (s *Scheduler) FetchInterrupted(job *Job) { job.guestState = guestMissing }

// FetchFailed notes that the job's guest can't be had. The broker is told why.
func (s *Scheduler) FetchFailed(job *Job, cause error) {
	job.guestState = guestMissing
	if !job.ended {
		s.giveUp(job, wire.Unfit{Cause: "fetching the program: " + cause.Error()})
	}
}

// Awaits reports whether a slot still waits for a transfer.
func (s *Scheduler) Awaits(t Transfer) bool { return !t.Job.ended && t.Job.crew.Awaits(t.ID) }

// Transferred takes in a transfer's outcome: the bytes read or the stored chunk's hash, or else an error that no
// further try would mend.
func (s *Scheduler) Transferred(t Transfer, value []byte, err error) {
	answer := lease.Answer{ID: t.ID, Value: value}
	if err != nil {
		answer.Error = err.Error()
	}
	t.Job.crew.Transferred(answer)
}

// flushCrew carries out the decisions of a job's crew, and reports whether a slot left the job.
func (s *Scheduler) flushCrew(job *Job) (slotFreed bool) {
	decided := job.crew.Flush(s.now)
	s.wakeAt(decided.Wake)
	// The crew has forgotten these already, so nothing below may ask it about them.
	for _, name := range decided.Left {
		s.slotNamed(name).role = assigned
	}
	for i := range decided.Offers {
		s.send(wire.FromHost{Job: job.ID, Offer: &decided.Offers[i]})
	}
	for i := range decided.Reports {
		s.sendReport(job, &decided.Reports[i])
	}
	for i := range decided.Asks {
		s.send(wire.FromHost{Job: job.ID, Ask: &decided.Asks[i]})
	}
	for i := range decided.Mail {
		s.send(wire.FromHost{Job: job.ID, Mail: &decided.Mail[i]})
	}
	s.passOnDirect(job, decided.Direct)
	for _, t := range decided.Transfers {
		job.tiedToHome = job.tiedToHome || t.Put != nil
		s.effects.Transfers = append(s.effects.Transfers, Transfer{Job: job, ID: t.ID, Read: t.Read, Put: t.Put})
	}
	for _, r := range decided.Replies {
		s.reply(s.slotNamed(r.Slot), r.Reply)
	}
	for _, name := range decided.Stale {
		s.markStale(s.slotNamed(name))
	}
	for _, name := range decided.Left {
		s.release(s.slotNamed(name))
	}
	return len(decided.Left) > 0
}
