//go:build !javelin_guest

package client

import (
	"cmp"
	"context"

	"github.com/javelin/javelin/internal/pool"
	"github.com/javelin/javelin/internal/protocol/lease"
)

// poolTicket is an item of a poolJob, whose lock guards it.
type poolTicket struct {
	job     *poolJob
	future  any
	item    pool.Item
	waiters waiters
}

func (j *poolJob) newTicket(future any) ticket {
	t := &poolTicket{job: j, future: future}
	t.item.Owner = t
	return t
}

func (t *poolTicket) submit(encoded []byte, priority int) {
	t.item.Data = encoded
	t.item.Priority = priority
	t.enter()
}

func (t *poolTicket) refuse(failure lease.Failure) {
	t.item.Failure = &failure
	t.enter()
}

func (t *poolTicket) enter() {
	j := t.job
	j.mu.Lock()
	defer j.mu.Unlock()
	for !j.ended && j.load(j.pool.Counts()) >= 1 {
		j.wait(context.Background(), &j.room) // the job's end makes room
	}
	if j.ended || j.pool.IsSealed() || t.item.Failure != nil {
		j.pool.Refuse(&t.item)
	} else {
		j.pool.Submit(&t.item)
	}
	if j.pool.HasFeedDue() {
		j.wakeFollower()
	}
	if t.item.IsOver() {
		j.finishes.wakeAll()
	}
}

func (t *poolTicket) index() int { return t.item.Index }

func (t *poolTicket) cancel() {
	j := t.job
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pool.Cancel(&t.item)
	j.notify()
	j.wakeFollower()
}

func (t *poolTicket) await(ctx context.Context) error {
	j := t.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if t.item.IsQueued() {
		j.pool.Hurry()
		j.wakeFollower()
	}
	for !t.item.IsOver() {
		woken := j.wait(ctx, &t.waiters)
		if !woken {
			return context.Cause(ctx)
		}
	}
	j.pool.Collect(&t.item)
	return nil
}

func (t *poolTicket) take() (result []byte, failure *lease.Failure, err error) {
	t.job.mu.Lock()
	defer t.job.mu.Unlock()
	result = t.item.Result
	t.item.Result = nil // it is part of a whole delivery, which a future that is kept must not hold on to
	switch {
	case t.item.IsCancelled():
		return nil, nil, context.Canceled
	case result == nil && t.item.Failure == nil:
		return nil, nil, cmp.Or(t.job.err, errPoolClosed)
	}
	return result, t.item.Failure, nil
}
