// Package backoff spaces out retries, so that members who lost a server
// together don't return together.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	first = 200 * time.Millisecond
	// Longest is the most that a member waits between two tries.
	Longest = 10 * time.Second
)

// Backoff is ready to use as its zero value.
type Backoff struct{ ceiling time.Duration }

// Next returns a delay in the upper half of a range that doubles with each call.
func (b *Backoff) Next() time.Duration {
	b.ceiling = min(max(2*b.ceiling, first), Longest)
	return b.ceiling/2 + rand.N(b.ceiling/2)
}

// Lasted takes in how long a connection held. Only one that was of use earns a quick retry.
func (b *Backoff) Lasted(d time.Duration) {
	if d >= Longest {
		b.ceiling = 0
	}
}

// Wait sleeps for the next delay, and reports whether ctx is still alive.
func (b *Backoff) Wait(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(b.Next()):
		return true
	}
}
