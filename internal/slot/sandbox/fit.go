package sandbox

import (
	"fmt"
	"math"
	"sync"

	"golang.org/x/sync/semaphore"
)

// allowance is one of the system's limits on this process or its user, and what slots take of it.
type allowance struct {
	what, raiseBy string
	// most is the limit. The host itself needs own, and each slot perSlot.
	most, own, perSlot uint64
}

// A slot has four pipes, its process, its status, its watcher's timer, and at times a chunk's file.
func filesAllowance(most uint64) allowance {
	return allowance{what: "open files", raiseBy: "`ulimit -n`, or a service's LimitNOFILE", most: most, own: 64, perSlot: 8}
}

// A slot's runtime starts about six threads, and the host has one that waits for it.
func threadsAllowance(most uint64) allowance {
	return allowance{what: "processes and threads", raiseBy: "`ulimit -u`, or a service's LimitNPROC", most: most, own: 64, perSlot: 8}
}

// SlotsThatFit returns how many of the wanted slots the system's limits leave room for and, if not all, a warning.
func SlotsThatFit(wanted int) (slots int, warning string) { return fit(wanted, allowances()) }

func fit(wanted int, limits []allowance) (slots int, warning string) {
	slots = wanted
	for _, l := range limits {
		room := max((l.most-min(l.own, l.most))/l.perSlot, 1)
		if room < uint64(slots) {
			slots = int(room)
			warning = fmt.Sprintf("only %d of %d slots fit the limit of %d %s; raise it to %d with %s",
				slots, wanted, l.most, l.what, l.own+uint64(wanted)*l.perSlot, l.raiseBy)
		}
	}
	return slots, warning
}

// The limits are on the whole process, and so are these two.
var (
	// places makes a new slot wait until a dying one has freed its files, if there is no room for both.
	places = sync.OnceValue(func() *semaphore.Weighted {
		slots, _ := SlotsThatFit(math.MaxInt32)
		return semaphore.NewWeighted(int64(slots))
	})
	// starting is held by the one slot that has both ends of its pipes open.
	starting sync.Mutex
)
