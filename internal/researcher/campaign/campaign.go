// Package campaign reads what brokers keep under a name, with no need of the program: its results, its failed and
// running items, and what its pieces printed.
package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/bns"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Campaign is the jobs of one owner and name.
type Campaign struct {
	Names *bns.Client
	// Jobs are those that a status lists. They are on several brokers if the name has moved.
	Jobs []wire.JobStatus
}

// jobReader takes the messages of one job, which follow its head.
type jobReader func(*wire.Kept) error

// read goes through the chosen parts of every job. It reads on past a broker that fails, and returns that error too.
func (c *Campaign) read(ctx context.Context, parts wire.Read, begin func(*wire.Head) jobReader) (err error) {
	var asked []string
	for _, job := range c.Jobs {
		if !slices.Contains(asked, job.Broker) {
			asked = append(asked, job.Broker)
			parts.Job = wire.JobID(job.ID)
			err = errors.Join(err, c.readAt(ctx, job.Broker, &parts, begin))
		}
	}
	return err
}

func (c *Campaign) readAt(ctx context.Context, broker string, parts *wire.Read, begin func(*wire.Head) jobReader) error {
	conn, _, err := c.Names.Greet(ctx, broker, &wire.Hello{Read: parts})
	if wire.RefusedFor(err, "role") {
		return fmt.Errorf("the broker at %s is of release 1, which gives a job's results only to its program; "+
			"ask its operator to upgrade it", broker)
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	take := func(*wire.Kept) error { return nil }
	var damage error
	for {
		_ = conn.SetDeadline(time.Now().Add(wire.KeptWithin)) // a closed connection fails the read too
		msg, err := frame.Read[wire.Kept](conn, limit.Frame)
		switch {
		case err != nil:
			return cmp.Or(context.Cause(ctx), fmt.Errorf("reading from the broker at %s: %w; try again", broker, err))
		case msg.Refusal != nil:
			return msg.Refusal
		case msg.Last:
			return damage
		case msg.Head != nil:
			take = begin(msg.Head)
		default:
			damage = cmp.Or(damage, take(&msg))
		}
	}
}

// isPool reports whether a job's items have notes.
func isPool(head *wire.Head) bool { return head.Name.Scope != "" }

// shownIndex counts a program's items from 0, as its code does, and tasks from 1, as {#} does.
func shownIndex(head *wire.Head, index int) int {
	if head.Name.Commands == nil || index == NoIndex {
		return index
	}
	return index + 1
}
