package broker

import (
	"time"

	"github.com/javelin/javelin/internal/share"
	"github.com/javelin/javelin/internal/wire"
)

const (
	// evictAfter is how long a leaf may hold on to a slot that is another job's due.
	evictAfter = 3 * time.Second
	// A job that stays paused for this many ticks gives up its slots, and so stops producing.
	pausedPatience = 4
)

// observe updates, once a tick, what the division of slots rests on.
func (j *job) observe(now time.Duration) {
	if j.pausedTicks++; !j.paused() {
		j.pausedTicks = 0
	}
	for id, p := range j.posts {
		_, hunger := j.level.Load(id)
		p.idle, p.hunger = min(hunger, p.hunger, p.slots), hunger
		if p.unfit != nil && now >= p.retryAt {
			p.unfit = nil
		}
	}
}

func (j *job) fits(h *host) bool {
	p := j.posts[h.id]
	return j.guests[h.platform] != nil && j.pausedTicks < pausedPatience && (p == nil || p.unfit == nil)
}

// rebalance divides the hosts' slots among the jobs, and tells the hosts of any change.
func (b *Broker) rebalance() {
	var jobs []*job
	var claims []share.Claim
	for _, j := range b.jobs {
		if !j.ended {
			jobs = append(jobs, j)
			claims = append(claims, share.Claim{Spare: j.level.Stats().Spare, Background: j.out == nil, Turn: j.turn})
		}
	}
	if len(jobs) == 0 {
		return
	}
	hosts := make([]*host, 0, len(b.hosts))
	lenders := make([]share.Lender, 0, len(b.hosts))
	for _, h := range b.hosts {
		seats := make([]share.Seat, len(jobs))
		for i, j := range jobs {
			seats[i].Fits = j.fits(h)
			if p := j.posts[h.id]; p != nil {
				seats[i].Slots, seats[i].Idle = p.slots, p.idle
			}
		}
		hosts, lenders = append(hosts, h), append(lenders, share.Lender{Slots: h.slots, Seats: seats})
	}
	share.Divide(claims, lenders, b.now())
	for i, j := range jobs {
		j.turn = claims[i].Turn
		for k, h := range hosts {
			j.apply(h, lenders[k].Seats[i])
		}
	}
}

func (j *job) apply(h *host, seat share.Seat) {
	if p := j.posts[h.id]; p == nil && seat.Slots == 0 || p != nil && p.slots == seat.Slots {
		return
	}
	allot := wire.Allot{Slots: seat.Slots}
	if seat.Evicted {
		allot.Within = evictAfter
	}
	j.allot(h, allot)
}
