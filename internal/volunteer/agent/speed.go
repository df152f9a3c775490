package agent

import (
	"math/rand/v2"
	"slices"
	"time"
)

// usualSort is how long a usual core takes for measureSpeed's sort.
const usualSort = time.Millisecond

// measureSpeed returns that of one core, in percent of a usual one. The figure is rough, and only ranks hosts.
// The best of several short tries is the one that other programs have disturbed least.
func measureSpeed() int {
	const tries, length = 8, 16 << 10
	random := rand.New(rand.NewPCG(1, 1))
	numbers := make([]uint32, length)
	best := time.Hour
	for range tries {
		for i := range numbers {
			numbers[i] = random.Uint32()
		}
		began := time.Now()
		slices.Sort(numbers)
		if took := time.Since(began); took > 0 { // some systems' clocks are coarse
			best = min(best, took)
		}
	}
	if best == time.Hour {
		return 0
	}
	return max(int(100*usualSort/best), 1)
}
