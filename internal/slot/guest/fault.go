package guest

import "github.com/javelin/javelin/internal/protocol/lease"

// Fault is how an item of a job of commands fails.
type Fault struct {
	lease.Failure
	// MayPass says that the item might succeed on another host, and so is to have all its tries.
	MayPass bool
}

func (f *Fault) Error() string { return f.Cause }
