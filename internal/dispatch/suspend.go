package dispatch

import (
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Suspend implements home.Runner. The job keeps its kind, so that it can go on without reading the disk.
func (j *ownJob) Suspend() {
	j.kind.Link("")
	j.dismissAll((*part).sendEnd)
	for _, id := range j.away.Take() {
		j.ledger.Detach(id)
	}
	j.withdraw()
	j.suspended = true
	j.briefed = briefing{}
	clear(j.display.running)
	j.WithdrawWaiting()
}

// stoppedJob returns a job of this broker's that is suspended, or nil.
func (d *Dispatcher) stoppedJob(id wire.JobID) *job {
	if h := d.home.Job(id); h != nil && h.IsStopped() {
		return h.Runner.(*ownJob).job
	}
	return nil
}

// Resume implements home.Runner.
func (j *ownJob) Resume() {
	j.suspended = false
	j.begin()
}

// WithdrawWaiting implements home.Runner.
func (j *ownJob) WithdrawWaiting() {
	if pool, isPool := j.kind.(*jobkind.Pool); isPool {
		pool.WithdrawWaiting()
	}
	j.Flush()
}
