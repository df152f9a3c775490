package mirror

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

// Forgets reports whether the client is to send a Close as it leaves, which makes the home drop the job.
// A job is kept only if it has a name, and a later run could get all its results.
func (j *Job) Forgets(why Parting) bool {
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
