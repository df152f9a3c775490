package mirror

import (
	"bytes"
	"fmt"

	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// AcrossChanges tells a researcher how to keep results across edits.
const AcrossChanges = "From a job's first run on, client.Version keeps its results across edits of the code, " +
	"and client.IgnoreFlags across flags that no piece reads"

// Step is what a client is to do about one message from the broker, in field order.
type Step struct {
	// Replies go to the broker before the program sees any result, so that the next results travel meanwhile.
	Replies []wire.FromClient
	// EqualPanic, unless empty, is what the results' Equal method panicked with. They count as different.
	EqualPanic string
	// Err is the broker's refusal, or ErrCantRewind. The job is over for this client.
	Err error
	// Reconnect says to leave this stream and Connect again. The same broker will do.
	Reconnect bool
	// Opened says that the broker is now the job's home, and Moved that it took the job from the mirror.
	Opened *wire.Opened
	Moved  bool
	// Fresh, unless nil, has results for the program. If it has an End, the job is Finished.
	// After an Opened with a Rewind, an item of a Map may come again, and then the later outcome counts.
	Fresh *wire.Delivery
}

// Hear takes the next message of the current stream. It ignores those that are only for show,
// such as progress, and a rank's letters.
func (j *Job) Hear(msg wire.ToClient) Step {
	var step Step
	j.feeder.room = max(j.feeder.room, msg.Room)
	if msg.Delivery != nil && !msg.Stored && msg.Delivery.End == nil {
		step.Replies = append(step.Replies, wire.FromClient{Took: true})
	}
	if msg.Comparison != nil {
		j.hearComparison(msg.Comparison, &step)
	}
	switch {
	case msg.Refusal != nil:
		j.hearRefusal(msg.Refusal, &step)
	case msg.Opened != nil:
		j.hearOpened(msg.Opened, &step)
	case msg.Delivery != nil:
		j.hearDelivery(msg.Delivery, &step)
	}
	return step
}

func (j *Job) hearRefusal(refusal *wire.Refusal, step *Step) {
	switch {
	case refusal.Reason == wire.ReasonLost && j.CanMove() && !j.moving:
		j.moving = true
		step.Reconnect = true
	case refusal.Reason == wire.ReasonChanged && j.open.Name != nil:
		step.Err = fmt.Errorf("%w; run it as it was, choose another name, or remove it with `javelin cancel %s`. %s",
			refusal, j.open.Name.Name, AcrossChanges)
	default:
		step.Err = refusal
	}
}

func (j *Job) hearOpened(opened *wire.Opened, step *Step) {
	j.noteLife(opened.Epoch)
	if opened.Rewind != nil {
		step.Err = j.rewind(opened.Rewind)
		if step.Err != nil {
			return
		}
	}
	step.Opened = opened
	if j.moving {
		step.Moved = true
		j.movedWithResults = j.open.Received > 0 && !j.open.Spec.Pool
	}
	j.open.ID = opened.ID
	j.open.Epoch = opened.Epoch
	j.open.Resume = true
	j.home = j.broker
	j.moving = false
	j.opened = true
	// An earlier run of which the home has stored nothing leaves the job as this one would begin it.
	if opened.Earlier != nil && opened.Earlier.Fed > 0 {
		j.ledger = nil // until the home sends a snapshot of what the earlier run left
		j.feeder.resume(*opened.Earlier)
	}
	if opened.Earlier != nil {
		j.open.Received = opened.Missing
	}
}

func (j *Job) hearComparison(c *verify.Comparison, step *Step) {
	same, panicked := j.compare(c)
	step.Replies = append(step.Replies, wire.FromClient{Compared: c.ID, Equal: same})
	step.EqualPanic = panicked
}

// compare survives a panic, since a dishonest host's value may be one that Equal doesn't expect.
func (j *Job) compare(c *verify.Comparison) (same bool, panicked string) {
	defer func() {
		if cause := recover(); cause != nil {
			panicked = fmt.Sprint(cause)
		}
	}()
	if j.equal == nil || len(c.A) != len(c.B) {
		return false, ""
	}
	for i := range c.A {
		areOutputs := i == 0
		if !bytes.Equal(c.A[i], c.B[i]) && !j.equal(c.A[i], c.B[i], areOutputs) {
			return false, ""
		}
	}
	return true, ""
}
