package child

import (
	"testing"
	"time"
)

func TestAShareHoldsOverEveryTwoSeconds(t *testing.T) {
	for _, c := range []struct{ percent, threads int }{{25, 1}, {25, 4}, {10, 1}, {100, 1}, {100, 4}} {
		g := NewGovernor(c.percent, 1)
		used := make([]time.Duration, 20_000) // by the millisecond, after ten idle seconds
		for ms, still := 1, 0; ms < len(used); ms++ {
			used[ms] = used[ms-1]
			if ms > 10_000 && ms > still {
				used[ms] += time.Duration(c.threads) * time.Millisecond
			}
			if ms%25 == 0 && ms >= still {
				still = ms + int(g.Look(time.Duration(ms)*time.Millisecond, used[ms])/time.Millisecond)
			}
		}
		for ms := 12_000; ms < len(used); ms++ {
			if got := int((used[ms] - used[ms-2000]) / (20 * time.Millisecond)); got < c.percent-5 || got > c.percent+5*c.threads {
				t.Fatalf("%+v: %d%% in the two seconds up to %d ms", c, got, ms)
			}
		}
	}
}
