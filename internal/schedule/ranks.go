package schedule

import (
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/schedule/route"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Direct is what is to be done with one job's links to other hosts.
type Direct struct {
	Job *Job
	route.Effects
}

func (s *Scheduler) passOnDirect(job *Job, e route.Effects) {
	if e.HasNewCards || len(e.Dial)+len(e.Frames)+len(e.HangUp) > 0 {
		s.effects.Direct = append(s.effects.Direct, Direct{Job: job, Effects: e})
	}
}

// Posted takes in a post that gets no reply, and so leaves its slot running.
func (s *Scheduler) Posted(now time.Duration, slot *Slot, post *guest.Post) {
	s.setTime(now)
	if slot.state == running && slot.inCrew() {
		slot.job.crew.Posted(slot.Name, post)
	}
}

// Router is to hear of the job's links as they are made and lost.
func (j *Job) Router() *route.Router { return &j.crew.Router }

// Frame takes in what one of the job's links has brought.
func (s *Scheduler) Frame(now time.Duration, job *Job, link route.Link, f *mail.Frame) {
	s.setTime(now)
	if !job.ended {
		job.crew.Frame(now, link, f)
	}
}
