// Package turns serves a crowd a few at a time. Served all at once, each needs
// its buffers for the whole rush, and none is through before its deadline.
package turns

import (
	"context"
	"sync"
	"time"
)

// Queue hands out turns in the order that they were asked for.
type Queue struct {
	taken  chan struct{}
	length time.Duration
}

// New allows n turns at once. One that lasts longer than length no longer counts,
// so slow peers hold up nobody for long.
func New(n int, length time.Duration) *Queue { return &Queue{make(chan struct{}, n), length} }

// Take waits for a turn, which the caller ends. Ending it again does nothing.
func (q *Queue) Take(ctx context.Context) (end func(), err error) {
	select {
	case q.taken <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	leave := sync.OnceFunc(func() { <-q.taken })
	overdue := time.AfterFunc(q.length, leave)
	return func() {
		overdue.Stop()
		leave()
	}, nil
}
