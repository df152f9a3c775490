package mirror

import "github.com/javelin/javelin/internal/protocol/wire"

// Parting is why a client stops following its job.
type Parting int

const (
	// Finished says that the program has had the job's end.
	Finished Parting = iota
	// Cancelled says that the program wants no more of the job: it left its loop, or cancelled its context.
	Cancelled
	// Interrupted says that the program itself is ending.
	Interrupted
	// Failed says that this run can't go on, though a later one might.
	Failed
	// Hopeless says that no run could finish the job: a value can't be encoded, or data is lost.
	Hopeless
)

// Farewell returns the Close that the client is to send as it leaves, or nil if the job is to go on without it.
// The home then drops an unnamed job. It stops a named one and keeps it, unless the home is of release 1.
func (j *Job) Farewell(why Parting) *wire.FromClient {
	if !j.closes(why) {
		return nil
	}
	return &wire.FromClient{Close: true, Hopeless: why == Hopeless}
}

// closes is false of a named job that a later run could get all the results of, unless the program wants no more of it.
func (j *Job) closes(why Parting) bool {
	if j.open.Name == nil {
		return true
	}
	switch why {
	case Finished:
		return j.endedInFailure // so that the program can be mended and run again
	case Interrupted:
		return j.movedWithResults
	case Failed:
		return false
	default:
		return true
	}
}
