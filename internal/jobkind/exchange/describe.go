package exchange

import (
	"fmt"
	"strings"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Standstill is the error of ranks that all wait, each in its call, or have returned and so have none.
// Neighbours that do the same share an entry.
func Standstill(calls []*ranks.Call) string {
	const most = 20
	var entries []string
	for first, last := 0, 0; first < len(calls); first = last + 1 {
		what := doing(calls[first])
		last = first
		for last+1 < len(calls) && doing(calls[last+1]) == what {
			last++
		}
		if last == first {
			entries = append(entries, fmt.Sprintf("rank %d %s", first, what))
		} else {
			entries = append(entries, fmt.Sprintf("each of ranks %d to %d %s", first, last, what))
		}
	}
	if len(entries) > most {
		entries = append(entries[:most], "and so on")
	}
	return "no rank can go on: " + strings.Join(entries, "; ")
}

func doing(c *ranks.Call) string {
	switch {
	case c == nil:
		return "has returned"
	case c.Kind == ranks.Message && c.From == ranks.Nobody:
		const stuck = "is in %s, with over %s of its messages unread (have their receiver call Recv, Wait or Test sooner)"
		return fmt.Sprintf(stuck, ranks.Describe(c), limit.MiB(int64(ranks.MayBeUnread(c))))
	}
	return "is in " + ranks.Describe(c)
}

// Overfull is the failure of a job that has passed MaxHeld.
func Overfull() *lease.Failure {
	cause := fmt.Sprintf("the ranks' open calls, unread messages and results take over %s on the broker; pass fewer values at a time", limit.MiB(MaxHeld))
	return &lease.Failure{Index: -1, Cause: cause}
}

// CheckResults returns nil if the ranks' results fit in one message.
func CheckResults(results [][]byte) *lease.Failure {
	if ranks.Size(results...) <= limit.State {
		return nil
	}
	cause := fmt.Sprintf("the ranks' results take over %s together; return handles from resource.Upload", limit.MiB(limit.State))
	return &lease.Failure{Index: -1, Cause: cause}
}

// WhyWaiting says why ranks have no place, if that is not for lack of any slot.
func WhyWaiting(memory int64, homeless int, lacksClient bool) string {
	switch {
	case homeless > 0:
		return fmt.Sprintf("the ranks need %s each, and %d of them wait for slots that other jobs have, or that are starting", limit.MiB(memory), homeless)
	case lacksClient:
		return "rank 0 is the client, which is away"
	}
	return ""
}
