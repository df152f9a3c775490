package broker

import (
	"fmt"
	"math/rand/v2"

	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxLenderAsks is two for each slot of more hosts than a network has. A host may have two for each of its own.
	maxLenderAsks = 1 << 20
	// maxAnswers bounds the bytes of values that wait for one child.
	maxAnswers = 128 << 20
)

func (b *Broker) hearResources(j *job, c *child, msg wire.FromHost) (err error) {
	switch {
	case msg.Offer != nil:
		err = j.routes.Offer(*msg.Offer)
	case c.lender:
		err = j.routes.Ask(c.id, *msg.Ask, maxLenderAsks)
	default:
		// A slot's release may come just after its next ask.
		err = j.routes.Ask(c.id, *msg.Ask, 4*c.slots)
	}
	if err != nil {
		return fmt.Errorf("it broke the protocol: %w", err)
	}
	b.flush(j)
	return nil
}

// answer passes an answer down. A child that isn't reading runs its leaf again later.
func (j *job) answer(a lease.Answer) {
	child, ok := j.routes.Route(a)
	if p := j.posts[child]; ok && p != nil && !p.child.out.Offer(wire.ToHost{Job: j.id, Answer: &a}, len(a.Value), maxAnswers) {
		p.child.out.Put(wire.ToHost{Job: j.id, Answer: &lease.Answer{ID: a.ID, Cell: a.Cell, Retry: true}})
	}
}

// settle passes down the scores whose answers are on the home's disk.
func (j *job) settle(scores []lease.Offer) {
	if !j.routes.Settle(scores) {
		return
	}
	j.start.Scores = j.routes.Scores()
	for _, p := range j.posts {
		p.child.out.Put(wire.ToHost{Job: j.id, Scores: j.start.Scores})
	}
}

// becomeHome makes j this broker's own, with no lock held by anyone.
func (j *job) becomeHome(h *home) {
	j.home, h.locks = h, resources.NewLocks(rand.Uint64())
	j.level.Guard(h.locks.Allow)
	j.routes.Connect()
}

// serveAsks makes a step's writes, and answers the asks that can be answered now.
func (b *Broker) serveAsks(j *job, commits []lease.Commit) {
	h, now := j.home, b.now()
	offers, asks := j.routes.Flush()
	for _, o := range offers {
		b.write(j, []lease.Write{{Cell: lease.CellOf(o.Bound, 0), Value: encode(o)}}, true)
		h.acks = append(h.acks, func() { j.settle([]lease.Offer{o}) })
	}
	for _, c := range commits {
		b.write(j, c.Writes, true)
		h.Values = max(h.Values+min(c.Growth, int64(lease.WritesSize(c.Writes))), 0)
		h.locks.Committed(c, now)
	}
	for _, a := range asks {
		if a.Lock || a.Release {
			h.locks.Ask(a, now)
		} else {
			b.fill(j, lease.Answer{ID: a.ID, Cell: a.Cell})
		}
	}
	for _, a := range h.locks.Flush() {
		if a.Retry {
			b.counts.reruns.Inc()
			j.answer(a)
		} else {
			b.fill(j, a)
		}
	}
}
