package exchange

import (
	"fmt"
	"strings"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// Progress tells crashes that keep a job from getting on from those that only set it back.
type Progress struct {
	furthest int // the most calls that have been made since the last checkpoint
	crashes  int // since furthest last rose
}

// Reach takes in how many calls have been made since the last checkpoint.
func (p *Progress) Reach(calls int) {
	if calls > p.furthest {
		*p = Progress{furthest: calls}
	}
}

// Crashed takes in the death of a seat by its own doing. It returns nil if the job may go on.
func (p *Progress) Crashed(last lease.Failure, mostInASeat int) *lease.Failure {
	const tries = 3
	p.crashes++
	if p.crashes < tries {
		return nil
	}
	last.Cause = fmt.Sprintf("the ranks can't get on, with up to %d in a slot: %s", mostInASeat, last.Cause)
	if mostInASeat > 1 && strings.Contains(last.Cause, "memory") {
		last.Cause += "; they share its memory, unless client.Memory gives each rank's need"
	}
	return &last
}
