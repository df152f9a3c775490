package home

import (
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// A named job outlasts its program's interest in it. One that is left unfinished stops: it keeps its ledger and its
// Runner, but has no slots and counts as no running job. One whose place under the name is taken retires.

// IsStopped reports whether the job is unfinished, and computes nothing until a client attaches.
func (j *Job) IsStopped() bool { return j.Left && !j.Ended() }

// isRunning reports whether the job counts against the limits on running jobs.
func (j *Job) isRunning() bool { return !j.Left && !j.Ended() }

func (j *Job) countRunning(more int) {
	j.account.running += more
	j.table.running += more
}

// leave notes that a named job's program is done with it.
func (j *Job) leave(isHopeless bool) {
	if j.stream != nil {
		j.stream.link.Close()
		j.stream = nil
		j.awaySince = j.table.now()
	}
	if isHopeless && !j.Ended() {
		j.End(&lease.Failure{Index: -1, Cause: "its program has given it up, since no run could finish it"})
	}
	wasRunning := j.isRunning()
	if wasRunning {
		j.noteEndTime()
	}
	j.Left = true
	j.takenBy = ""
	if wasRunning {
		j.Items = j.AllItems()
		j.Mark.Sealed = j.Mark.Sealed && !j.isPool() // or it would look finished once its items are withdrawn
		j.Guests = nil                               // the run that goes on with it brings its own
		j.charterChanged()
		j.countRunning(-1)
		j.Runner.Suspend()
	}
	j.saveSoon()
}

// comeBack undoes leave, for a client that attaches.
func (j *Job) comeBack() {
	wasStopped := j.IsStopped()
	j.Left = false
	if wasStopped {
		j.EndedAt = 0
		j.countRunning(1)
		j.Runner.Resume()
		j.charge()
	}
}

// stopFor is leave, for a job that must make way for other work of this run.
func (j *Job) stopFor(run string) {
	if link := j.Link(); link != nil && j.Start.Run != run {
		link.Put(wire.ToClient{Refusal: refuse("attached", takenOver)})
	}
	j.leave(false)
}

// retire is for a job whose place another has taken, in this run. Only one with nothing to lose is dropped.
func (t *Table) retire(j *Job, run string) {
	j.stopFor(run)
	if !j.HasResults {
		t.bury(j)
		return
	}
	j.Retired = true
	if j.Start.Run != run {
		j.Uses.dropAll()
	}
	if j.isPool() && !j.Ended() {
		j.End(nil) // no run will go on with it
	}
	j.charge()
}
