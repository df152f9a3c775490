package ratelimit

import (
	"context"
	"testing"
	"testing/synctest"
	"time"
)

func TestATurnComesWhenAnotherEndsOrRunsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, began := NewQueue(1, time.Minute), time.Now()
		takeAt := func(want time.Duration) func() {
			end, err := q.Take(t.Context())
			if at := time.Since(began); err != nil || at != want {
				t.Fatalf("%v at %v, want a turn at %v", err, at, want)
			}
			return end
		}
		time.AfterFunc(time.Second, takeAt(0))
		late := takeAt(time.Second)
		defer takeAt(time.Second + time.Minute)()

		late() // must not free the turn that followed it
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := q.Take(ctx); err == nil {
			t.Error("two turns at once")
		}
	})
}
