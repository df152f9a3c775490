package ratelimit

import (
	"context"
	"sync"
	"time"
)

// Queue serves a crowd a few at a time, in the order that they asked. Served all at once, each
// would need its buffers for the whole rush, and none would be through before its deadline.
type Queue struct {
	taken  chan struct{}
	length time.Duration
}

// NewQueue allows n turns at once. One that lasts longer than length no longer counts,
// so slow peers hold up nobody for long.
func NewQueue(n int, length time.Duration) *Queue { return &Queue{make(chan struct{}, n), length} }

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
