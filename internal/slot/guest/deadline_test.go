package guest

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func newStopwatch() *stopwatch {
	began := time.Now()
	return &stopwatch{now: func() time.Duration { return time.Since(began) }}
}

func alwaysCurrent() bool { return true }

func TestAFrozenLeafKeepsItsTimeButMayHavePlannedByTheOldDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newStopwatch()
		var frozenFor time.Duration
		ctx := newLeafContext(t.Context(), clock, time.Minute, func() bool {
			if frozenFor > 0 {
				clock.excuse(frozenFor)
				frozenFor = 0
			}
			return true
		})
		ctx.Deadline()
		frozenFor = time.Hour
		time.Sleep(time.Hour + time.Second)
		if expired, cutShort := ctx.finish(); expired || !cutShort {
			t.Errorf("expired %v, cut short %v", expired, cutShort)
		}
	})
}

func TestWaitsForDataDontCountTowardsADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newStopwatch()
		ctx := newLeafContext(t.Context(), clock, time.Minute, alwaysCurrent)
		done := ctx.Done()
		clock.stop()
		time.Sleep(2 * time.Minute)
		clock.restart()
		<-done
		if got := clock.now(); got != 3*time.Minute || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
			t.Errorf("%v after %v", ctx.Err(), got)
		}
	})
}

func TestAResultIsCutShortIfItsDeadlineMayHaveShapedIt(t *testing.T) {
	for _, c := range []struct {
		takes                   time.Duration
		readsDeadline, cutShort bool
	}{
		{59 * time.Second, false, false},
		{61 * time.Second, false, true},
		{29 * time.Second, true, false},
		{31 * time.Second, true, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx := newLeafContext(t.Context(), newStopwatch(), time.Minute, alwaysCurrent)
			if c.readsDeadline {
				ctx.Deadline()
			}
			time.Sleep(c.takes)
			if _, cutShort := ctx.finish(); cutShort != c.cutShort {
				t.Errorf("%+v: got %v", c, cutShort)
			}
		})
	}
}
