package dispatch

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// A leaf may hold on to a slot that is another job's due for evictAfter. If its host can't freeze it, it may go
// on for as long again as it has run, up to longestEviction.
const (
	evictAfter      = 3 * time.Second
	longestEviction = 10 * time.Minute
)

// hearLong takes in a host's word on its long leaves, and credits their time.
func (p *hostPart) hearLong(long wire.LongWork) {
	h, j := p.host, p.job
	bound := func(ran time.Duration) time.Duration { return min(max(ran, 0), wire.KeepLongFor) }
	p.long = wire.LongWork{
		Running:      min(max(long.Running, 0), h.slots),
		Frozen:       min(max(long.Frozen, 0), limit.Slots),
		Youngest:     bound(long.Youngest),
		OldestFrozen: bound(long.OldestFrozen),
	}
	p.longAt = j.d.now()
	p.rate()
	p.reportFrozen()

	// Each broker's book counts, so the time needn't travel to the job's home.
	if held, _ := p.load(); held > 0 && j.traits.Quorum == 1 {
		if busy := h.allowBusy(long.Busy); busy > 0 {
			j.d.config.Credit.Add([]lease.Credit{{Host: h.info.ID, Name: h.info.Name, Busy: busy}})
		}
	}
}

// reportFrozen tells placement whether a frozen leaf waits for a slot on the host.
func (p *hostPart) reportFrozen() {
	var ran time.Duration
	if p.long.Frozen > 0 && p.long.Running+p.long.Frozen > p.slots {
		ran = max(p.long.OldestFrozen, 1)
	}
	p.job.d.slots.SetFrozen(p.job.placed, p.host.placed, ran)
}

// rate tells the job's ledger how well the host suits long work.
func (p *hostPart) rate() {
	h := p.host
	p.job.ledger.Rate(h.info.ID, deque.Rating{Speed: h.speed, Stay: h.history.usualStay(h.d.now(), h.browser)})
}

// stakeOn is placement.Job.Stake.
func (j *job) stakeOn(placed *placement.Host) time.Duration {
	if p := j.hosts.Get(j.d.hosts.Get(placed.ID)); p != nil {
		return p.leastStake()
	}
	return 0
}

// leastStake is for how long the leaf has run that the host would stop first.
func (p *hostPart) leastStake() time.Duration {
	now := p.job.d.now()
	switch {
	case !p.host.placed.Terms.Features.Include(wire.LongLeaves):
		return p.job.ledger.Quiet(p.host.info.ID, now)
	case p.long.Running >= max(p.slots, 1):
		return p.long.Youngest + now - p.longAt
	case p.long.Running+p.long.Frozen >= max(p.slots, 1): // one is about to be thawed
		return p.long.OldestFrozen
	}
	return 0
}

// timeToLeave is how long a leaf on a host may go on when its slot has become another job's due.
func (j *job) timeToLeave(h *Host) time.Duration {
	if h.freezes || j.start.Spec.Job.Ranks > 0 { // ranks don't end by themselves, and go on from a checkpoint
		return evictAfter
	}
	return min(max(j.stakeOn(h.placed), evictAfter), longestEviction)
}
