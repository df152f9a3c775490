package mirror

import (
	"errors"
	"fmt"
	"slices"

	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// ErrCantRewind says that the home has gone back to a back-up, and that this run can't follow it there.
var ErrCantRewind = errors.New("the broker has gone back to a back-up")

func (j *Job) cantRewind(why string) error {
	next := "run the program again"
	if j.open.Name != nil {
		next += ", and it goes on from the back-up"
	}
	return fmt.Errorf("%w, and %s; %s", ErrCantRewind, why, next)
}

// noteLife remembers how far the client came in the job's last life, if the home has begun another.
func (j *Job) noteLife(epoch uint32) {
	if j.open.Resume && epoch != j.life {
		lives := append(slices.Clone(j.open.Lives), wire.Life{Epoch: j.life, Last: j.open.Received})
		j.open.Lives = lives[max(len(lives)-wire.MaxLives, 0):]
	}
	j.life = epoch
}

// rewind goes back to the last delivery that the home has too. The results after that will come again.
// A Map takes them in place of the earlier ones, and an Each must not yield them twice.
func (j *Job) rewind(to *wire.Rewind) error {
	if to.Fed < j.feeder.released {
		return j.cantRewind("it lacks items or values that this client no longer has")
	}
	if j.open.Spec.Job.Mode == spec.Each {
		if err := j.repeats.expectAfter(to.Shared); err != nil {
			return j.cantRewind(err.Error())
		}
	}
	j.open.Received = to.Shared
	j.feeder.room = to.Fed
	j.open.Lives = slices.Clone(j.open.Lives)
	for i := range j.open.Lives {
		j.open.Lives[i].Last = min(j.open.Lives[i].Last, to.Shared)
	}
	return nil
}

// withoutRepeats returns what the program is to have of a fresh delivery.
func (j *Job) withoutRepeats(d *wire.Delivery) (*wire.Delivery, error) {
	if j.open.Spec.Job.Mode != spec.Each {
		return d, nil
	}
	unseen, err := j.repeats.filter(d)
	if err != nil {
		return nil, j.cantRewind(err.Error())
	}
	return unseen, nil
}
