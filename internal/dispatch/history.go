package dispatch

import (
	"time"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/protocol/wire"
	jobhistory "github.com/javelin/javelin/internal/storage/history"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// endedJob is a job that is over, on its way to the broker's history.
type endedJob struct {
	detail   wire.JobDetail
	timeline *timeline.Timeline
	age      time.Duration
}

// remember keeps what is to be shown of a job that has just ended.
func (j *ownJob) remember() {
	j.home.Summary = wire.JobStatus{
		Steals:   j.stats.Steals,
		Requeued: j.stats.Requeued,
		Backups:  j.stats.Backups,
		Errors:   j.display.lastErrors(),
	}
	status := keptStatus(j.home)
	status.State = j.home.Outcome
	if j.home.Retired {
		status.State = home.Stopped // other work took its place before its end
	}
	status.Reason = ""
	status.Kept = false
	status.Attached = false
	status.Hosts = len(j.used)
	status.EndedAt = j.home.EndedAt
	status.Seconds = max(status.EndedAt-status.BeganAt, 0) / 1000

	d := j.d
	if len(d.recent) == jobhistory.MaxJobs {
		d.recent = d.recent[1:]
	}
	d.recent = append(d.recent, endedJob{j.display.detail(status), j.display.timeline, j.age()})
	j.display.timeline = &timeline.Timeline{} // the history reads the old one with no lock
}

// Ended are jobs that the dispatcher has handed over.
type Ended struct{ jobs []endedJob }

// TakeEnded returns the jobs that have ended since the last call.
func (d *Dispatcher) TakeEnded() Ended {
	ended := Ended{d.recent}
	d.recent = nil
	return ended
}

// Records yields them, the oldest first. It draws their timelines, and needs no lock.
func (e Ended) Records(yield func(*jobhistory.Record) bool) {
	for _, job := range e.jobs {
		record := &jobhistory.Record{JobDetail: job.detail, Timeline: job.timeline.View(0, timeline.MaxRows, job.age)}
		if !yield(record) {
			return
		}
	}
}

// unfinishedJob returns a running or stopped job of this broker's, if the viewer may see it.
func (d *Dispatcher) unfinishedJob(id wire.JobID, viewer Viewer) *ownJob {
	h := d.home.Job(id)
	if h == nil || h.Ended() || !viewer.MaySee(h.Start.Owner) {
		return nil
	}
	return h.Runner.(*ownJob)
}

// Timeline returns nil for a job that has ended, that isn't here, or that the viewer may not see.
func (d *Dispatcher) Timeline(query wire.TimelineQuery, viewer Viewer) *timeline.View {
	j := d.unfinishedJob(query.Job, viewer)
	if j == nil {
		return nil
	}
	return j.display.timeline.View(query.First, query.Most, j.age())
}

// Detail returns nil as Timeline does.
func (d *Dispatcher) Detail(id wire.JobID, viewer Viewer) *wire.JobDetail {
	j := d.unfinishedJob(id, viewer)
	switch {
	case j == nil:
		return nil
	case j.home.IsStopped():
		return new(j.display.detail(keptStatus(j.home)))
	}
	return new(j.display.detail(j.status()))
}
