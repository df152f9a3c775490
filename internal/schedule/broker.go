package schedule

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Hello tells a broker what the host lends, and which jobs it has gone on with since it lost its last broker.
func (s *Scheduler) Hello() *wire.HostHello {
	jobs := make(map[wire.JobID]int, len(s.jobs))
	for _, job := range s.jobs {
		jobs[job.ID] = job.allotment.Slots
	}
	return &wire.HostHello{
		Slots:        s.terms.Slots,
		Class:        s.terms.Class,
		Memory:       s.terms.MaxMemory,
		Allow:        s.terms.Allow,
		Browser:      s.terms.Browser,
		Jobs:         jobs,
		UsualMemory:  s.terms.Memory,
		ChecksScores: true,
		Features:     s.terms.features(),
		Disk:         s.terms.Disk,
		Share:        s.terms.percent(),
		Speed:        s.terms.slotSpeed(),
		Freezes:      s.terms.Freezes,
		Pause:        s.pause,
	}
}

// Connect starts a link to a broker that has these features. Each job stays silent until that broker sends its Start.
func (s *Scheduler) Connect(broker wire.Features) {
	s.connected = true
	s.brokerWaits = broker.Include(wire.LongLeaves)
	if s.pause != "" {
		s.send(wire.FromHost{Pause: s.pause}) // the pause may be newer than the Hello
	}
	if s.phase == draining {
		s.send(wire.FromHost{Leaving: true})
	}
}

// Disconnect notes that the link is broken. Work goes on for ten minutes, long leaves to their end, and reports wait.
func (s *Scheduler) Disconnect(now time.Duration) {
	s.setTime(now)
	s.connected = false
	s.disconnectedAt = now
	s.effects.Messages = nil
	for _, job := range s.jobs {
		job.linked = false
		job.crew.Disconnect()
	}
}

// Barred notes that the network has shut this host out. Its jobs end, since no broker would take their results.
func (s *Scheduler) Barred(now time.Duration) {
	s.setTime(now)
	s.endJobs()
}

// Obey takes in a message from the broker, between Connect and Disconnect.
func (s *Scheduler) Obey(now time.Duration, msg wire.ToHost) {
	s.setTime(now)
	if msg.Start != nil {
		s.link(msg.Job, msg.Start, msg.Guests)
	}
	job := s.findJob(msg.Job)
	if job == nil {
		return
	}
	if msg.Purpose != nil {
		job.purpose = *msg.Purpose
	}
	job.crew.Settle(msg.Scores)
	if msg.Answer != nil {
		job.crew.Answer(*msg.Answer)
	}
	for _, letter := range msg.Letters {
		job.crew.Letter(now, letter)
	}
	if msg.Allot != nil && s.phase == lending && s.pause == "" {
		job.allotment = *msg.Allot
	}
	if msg.Order != nil {
		job.crew.Level.Obey(*msg.Order)
	}
	if msg.End {
		s.endJob(job)
	}
}

// link joins a job, new or known, to the broker's level of it.
func (s *Scheduler) link(id wire.JobID, start *wire.Start, guests []wire.Guest) {
	job := s.findJob(id)
	switch {
	case job == nil && (len(guests) != 1 || len(s.jobs) >= maxJobs):
		return
	case job == nil:
		job = s.beginJob(id, start, guests[0])
	case !job.canResume(start):
		job = s.beginAfresh(job, start, guests)
	}
	job.linked = true
	job.epoch = start.Epoch
	job.running.told = nil // this broker may have heard nothing
	job.long = longLeaves{}
	job.noteItemsMayDiffer()
	job.crew.Connect()
	job.crew.Settle(start.Scores)
}

// canResume reports whether the work in hand rests only on what the home that sent a Start has too.
func (j *Job) canResume(start *wire.Start) bool {
	// The job moved before its client knew that it couldn't, and the old home kept its values and outputs.
	moved := j.tiedToHome && j.epoch != start.Epoch
	// The home was restored from a back-up that lacks the answer by whose score the leaves here have pruned.
	lostAnswer := j.crew.HasBetterScore(start.Scores)
	return !moved && !lostAnswer
}

// beginAfresh drops all of a job's work and scores. A broker that takes the job to be running here needn't repeat
// its guest or its allotment, so those carry over.
func (s *Scheduler) beginAfresh(old *Job, start *wire.Start, guests []wire.Guest) *Job {
	program := old.Guest
	if len(guests) == 1 {
		program = guests[0]
	}
	s.endJob(old)
	job := s.beginJob(old.ID, start, program)
	job.allotment = old.allotment
	return job
}

func (s *Scheduler) findJob(id wire.JobID) *Job {
	i := slices.IndexFunc(s.jobs, func(job *Job) bool { return job.ID == id })
	if i < 0 {
		return nil
	}
	return s.jobs[i]
}

// sendReport takes along the job's timeline, and the count of any printed text that was lost.
func (s *Scheduler) sendReport(job *Job, report *lease.Report) {
	if job.droppedText > 0 {
		s.send(wire.FromHost{Job: job.ID, Printed: &wire.Printed{Dropped: job.droppedText}})
		job.droppedText = 0
	}
	s.send(wire.FromHost{Job: job.ID, Report: report, Activity: s.takeActivity(job)})
}

// Print takes in a slot's text or profile, and needs no Flush. Text must not pile up behind a slow broker, so it
// bypasses the Effects: offer queues the message for the broker, or returns false, and then the loss is counted.
func (s *Scheduler) Print(slot *Slot, printed wire.Printed, offer func(wire.FromHost) bool) {
	job := slot.job
	if job == nil || slot.state == stale {
		return
	}
	job.droppedText += printed.Dropped
	if len(printed.Text) > 0 && printed.Items.Count == 0 {
		slot.hasPrinted = true
		printed.Items = slot.items()
	}
	if job.linked {
		printed.Dropped = job.droppedText
		queued := offer(wire.FromHost{Job: job.ID, Printed: &printed})
		if queued {
			job.droppedText = 0
			return
		}
	}
	job.droppedText += uint64(len(printed.Text))
}
