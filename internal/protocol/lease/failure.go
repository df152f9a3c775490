package lease

import "strings"

// Failure is what went wrong with a piece or, if Piece is empty, with the job.
type Failure struct {
	Piece string `cbor:"1,keyasint,omitempty"`
	Index int    `cbor:"2,keyasint,omitempty"`
	Host  string `cbor:"3,keyasint,omitempty"`
	// Cause may end with marks. Show it by Why.
	Cause  string `cbor:"4,keyasint,omitempty"`
	Stderr string `cbor:"5,keyasint,omitempty"`
	// Result is what a command that has failed has to show: a task.Result.
	Result []byte `cbor:"6,keyasint,omitempty"`
}

// MarksFollow parts a Cause from the marks of the program's own errors. They have no field of
// their own, since a host of release 1 encodes each failure anew, and would drop it.
const MarksFollow = "\x00is:"

// Why is the cause, as people read it.
func (f Failure) Why() string {
	why, _, _ := strings.Cut(f.Cause, MarksFollow)
	return why
}

// Marks stand for the program's registered errors that the failure is.
func (f Failure) Marks() string {
	_, marks, _ := strings.Cut(f.Cause, MarksFollow)
	return marks
}
