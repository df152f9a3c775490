package dispatch

import (
	"cmp"
	"math"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Two jobs that need all their slots at once could each hold half for ever. So such jobs stand in a queue,
// and each may take the slots of those behind it. That helps only if all brokers agree on the order.
//
// A job's home therefore gives it a ticket, one higher than any that it knows of, and tells the lending brokers.
// Homes that draw at the same moment get equal tickets, and then the jobs' IDs decide. This is the order of
// Lamport's bakery algorithm, which needs no common clock.
//
// A released home draws no tickets. Its jobs go first, since it puts in the background those that it has behind another.

// lastTicket is that of a job which the network has no room for.
const lastTicket = math.MaxUint64

// queuedJob is a job that needs all its slots at once, with its claim on them.
type queuedJob struct {
	*job
	demand wire.Demand
}

// claimInOrder sets the claims of the jobs in the queue, which come oldest first.
// Only the first that asks for the foreground has it.
func claimInOrder(queue []queuedJob) {
	drawTickets(queue)
	slices.SortFunc(queue, func(a, b queuedJob) int {
		return cmp.Or(cmp.Compare(a.demand.Ticket, b.demand.Ticket), cmp.Compare(a.id, b.id))
	})
	isForegroundTaken := false
	for i, j := range queue {
		if isForegroundTaken || j.demand.Ticket == lastTicket {
			j.demand.Background = true
		}
		isForegroundTaken = isForegroundTaken || !j.demand.Background
		j.ticket = j.demand.Ticket
		j.placed.Place = i + 1
		j.claim(j.demand)
	}
}

// drawTickets puts each job's ticket in its demand. A job that the network has no room for gives up its place,
// and joins the end of the queue when there is room.
func drawTickets(queue []queuedJob) {
	var highest uint64
	for i := range queue {
		j := &queue[i]
		j.demand.Ticket = j.ticket
		if relayed, isRelayed := j.role.(*relayedJob); isRelayed {
			j.demand.Ticket = relayed.parentsDemand.Ticket
		}
		if j.demand.Ticket != lastTicket {
			highest = max(highest, j.demand.Ticket)
		}
	}
	for i := range queue {
		j := &queue[i]
		if _, isOwn := j.role.(*ownJob); !isOwn {
			continue
		}
		switch {
		case !j.mayFit():
			j.demand.Ticket = lastTicket
		case j.demand.Ticket == 0 || j.demand.Ticket == lastTicket:
			highest++
			j.demand.Ticket = highest
		}
	}
}

// mayFit is false if all the slots that suit the job would be too few for its ranks.
func (j *job) mayFit() bool {
	ranks := j.start.Spec.Job.Ranks
	if j.start.Spec.Member {
		ranks-- // the client's own needs no slot
	}
	return j.placed.Need().MayHold(&j.d.usable, ranks)
}
