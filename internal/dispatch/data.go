package dispatch

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxMissing is how many lost chunks a job asks its client for at a time.
const maxMissing = 16

// DataRoute says where a job's chunks are kept. It is zero if they are out of reach.
type DataRoute struct {
	// Holder and Researcher are set if this broker is the job's home.
	Holder, Researcher string
	// Parent is set if this broker relays the job.
	Parent *Parent
}

// RouteData returns the way to the chunks of a job in which the child has a part.
// It counts as an event, since a job's first chunk has its hosts introduced to each other.
func (d *Dispatcher) RouteData(child Child, id wire.JobID) DataRoute {
	j := child.jobOf(id)
	if j == nil {
		return DataRoute{}
	}
	j.shareData()
	if own := d.ownJob(id); own != nil {
		return DataRoute{Holder: own.home.Holder, Researcher: own.start.Researcher}
	}
	return DataRoute{Parent: d.relayedJob(id).parent}
}

// AskForChunk asks a job's client for a chunk that the broker doesn't have.
func (d *Dispatcher) AskForChunk(id wire.JobID, hash wire.Hash) {
	j := d.ownJob(id)
	if j == nil {
		return
	}
	if len(j.missing) < maxMissing && !slices.Contains(j.missing, hash) {
		j.missing = append(j.missing, hash)
	}
	j.sendProgress()
}

// StoringOutput ties a job to this home, which is about to have the only copy of an output.
func (d *Dispatcher) StoringOutput(id wire.JobID) {
	if j := d.ownJob(id); j != nil {
		j.home.Tie()
	}
}

// StoredOutput takes in how that went. A refusal that isn't final becomes the job's reason for waiting.
func (d *Dispatcher) StoredOutput(id wire.JobID, refusal *wire.Refusal) {
	j := d.ownJob(id)
	if j == nil {
		return
	}
	j.dataTrouble = ""
	if refusal != nil && !refusal.Final {
		j.dataTrouble = "a piece's output can't be stored: " + refusal.Message
	}
}
