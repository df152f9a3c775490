package broker

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
)

func TestTheClockLeavesOutTheTimeThatTheBrokerStoodStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newClock()
		const ticks = 40
		for range ticks {
			<-time.After(dispatch.TickEvery)
			c.Now()
		}
		running := c.Now()
		if running != ticks*dispatch.TickEvery {
			t.Errorf("%d ticks took %v", ticks, running)
		}
		<-time.After(time.Hour)
		if counted := c.Now() - running; counted != longestGap {
			t.Errorf("%v of an hour's standstill counted", counted)
		}
	})
}
