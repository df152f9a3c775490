package dispatch

import (
	"errors"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxResumed bounds the jobs that a child may say it has. No broker runs more.
const maxResumed = home.MaxRunning + maxRelayed

// ErrReplaced is why a child's connection is dropped when it makes another.
var ErrReplaced = errors.New("it connected again; if this repeats, two members are using copies of one --dir")

// ChildLink is the sending end of a child's connection.
type ChildLink interface {
	wire.Outbox[wire.ToHost]
	// Drop breaks the connection.
	Drop(cause error)
}

// Child is one connection of a *Host or a *Lender.
type Child interface {
	// Hear takes in a message. After an error the connection must be closed.
	Hear(msg jobkind.Message) error
	// Leave re-queues all that the child held, but for the long leaves that it may come back with. A repeat does nothing.
	Leave()

	// jobOf returns a running job in which the child has a part, or nil.
	jobOf(id wire.JobID) *job
}

// resume lets a child that has just connected go on with the jobs that it had. It ends the others for it.
func (d *Dispatcher) resume(id string, link ChildLink, had map[wire.JobID]int, goOn func(j *job, slots int) bool) {
	for _, jobID := range slices.Sorted(maps.Keys(had)) {
		j := d.byID[jobID]
		goesOn := j != nil && goOn(j, had[jobID])
		if goesOn {
			j.Flush()
		} else {
			link.Put(wire.ToHost{Job: jobID, End: true})
		}
	}
	for _, j := range slices.Clone(d.running) {
		j.role.childLacks(id)
		if j.ledger.IsAway(id) {
			j.ledger.Detach(id)
			j.Flush()
		}
	}
	d.mustDivide = true
}

// ReaderFor returns what is to prepare a job's messages ahead of the owner's lock, and whether the job is running.
func (d *Dispatcher) ReaderFor(id wire.JobID) (reader jobkind.Reader, running bool) {
	if own := d.home.Job(id); own != nil {
		reader = jobkind.ReaderFor(&own.Start.Spec)
	}
	return reader, d.byID[id] != nil
}

// GuestFor returns the program that a child asks for, if the child has a part in that job.
func (d *Dispatcher) GuestFor(child Child, fetch wire.Fetch) (guest wire.Guest, found bool) {
	j := child.jobOf(fetch.Job)
	if j == nil {
		return guest, false
	}
	return j.guestFor(fetch.Platform)
}

// GuestsInUse returns the programs that the broker must keep.
func (d *Dispatcher) GuestsInUse() map[wire.Hash]bool {
	inUse := map[wire.Hash]bool{}
	for _, j := range d.running {
		for _, guest := range j.role.guests() {
			inUse[guest.Hash] = true
		}
	}
	for _, c := range d.clients.Keys() {
		for _, guest := range c.guests {
			inUse[guest.Hash] = true
		}
	}
	return inUse
}
