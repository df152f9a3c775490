package ranks

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// syncEvery is how many bytes a rank sends before it waits to hear that there is room for more.
const syncEvery = 1 << 20

// CheckCount refuses a number of ranks that no job can have.
func CheckCount(n int) error {
	if n < 1 || n > limit.Ranks {
		return fmt.Errorf("a job has 1 to %d ranks, and this one asks for %d", limit.Ranks, n)
	}
	return nil
}

// Rank is one run of a rank, as package group sees it.
type Rank struct {
	Start
	// Restored says that the rank has called Restore. Checkpoints counts the group's checkpoints so far.
	Restored    bool
	Checkpoints int

	line    func(*Call) (Answer, error) // takes a call to the home
	now     func() time.Duration
	began   time.Duration
	latest  float64   // the last reading of the job's clock, which never goes back
	next    []float64 // the readings that the rank's first run got in its next calls
	unsaid  int       // bytes sent since a send last waited for room
	posted  []*Posted // the open receives, oldest first
	calling atomic.Bool
}

// NewRank returns a rank whose calls go to line.
func NewRank(start Start, now func() time.Duration, line func(*Call) (Answer, error)) *Rank {
	return &Rank{Start: start, line: line, now: now, began: now()}
}

type rankKey struct{}

// With returns the context of r's code.
func With(ctx context.Context, r *Rank) context.Context { return context.WithValue(ctx, rankKey{}, r) }

// Of returns the context's rank, or nil outside a rank.
func Of(ctx context.Context) *Rank {
	r, _ := ctx.Value(rankKey{}).(*Rank)
	return r
}

// Call makes a call, and decides whether it waits.
func (r *Rank) Call(c Call) (Answer, error) {
	size := Size(c.Parts...)
	if size-overhead*(len(c.Parts)+1) > limit.Value {
		return Answer{}, fmt.Errorf("its values take over %s, the limit for one call; pass them in several", limit.MiB(limit.Value))
	}
	if r.HasPosted() && (c.Kind == Checkpoint || c.Kind == Restore) {
		return Answer{}, errors.New("a receive from Irecv is still open, and a checkpoint can't hold it; wait for it or cancel it first")
	}
	if r.calling.Swap(true) {
		return Answer{}, errors.New("another goroutine of this rank is in a call; make them from one at a time")
	}
	defer r.calling.Store(false)
	r.Logged--
	switch {
	case c.Kind == Clock:
		c.Wait = r.Logged >= 0 && len(r.next) == 0
	case c.Kind == Checkpoint || c.Kind == Restore:
		c.Wait = true
		r.unsaid = 0 // so that a rank which starts from here waits at the same sends
	case c.Kind == Message && c.From == Nobody:
		r.unsaid += size
		if r.unsaid >= syncEvery {
			c.Wait = true
			c.Posted = len(r.posted)
			r.unsaid = 0
		}
	default:
		c.Wait = true
	}
	r.Logged = max(r.Logged, 0)
	return r.line(&c)
}

// ClockName is the Name of each Clock call.
const ClockName = "Wtime"

// Seconds reads the job's clock. A rank that runs again gets the readings of its first run.
func (r *Rank) Seconds() float64 {
	repeat := r.Logged > 0
	reading := max(r.latest, r.Clock+(r.now()-r.began).Seconds())
	if len(r.next) > 0 {
		reading = r.next[0]
	}
	answer, err := r.Call(Call{Kind: Clock, Name: ClockName, Clock: reading})
	switch {
	case len(r.next) > 0:
		r.next = r.next[1:]
	case repeat && err == nil:
		reading = answer.Clock
		r.next = answer.Next
	}
	r.latest = reading
	return reading
}
