package dispatch

import (
	"slices"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// need is what the job asks of a host at the moment.
func (j *job) need() placement.Need {
	spec := &j.start.Spec
	need := placement.Need{
		Owner:      j.start.Owner,
		Researcher: j.start.Researcher,
		Memory:     spec.Memory,
		Disk:       spec.Job.Settings().Disk,
		Cores:      spec.Job.Settings().Cores,
		IsPlan:     spec.Job.IsPlan(),
		Features:   spec.Needs(),
		OneClass:   spec.OneClass,
		Class:      spec.Class,
	}
	for _, guest := range j.role.guests() {
		if spec.Platform == "" || spec.Platform == guest.Platform {
			need.Platforms = append(need.Platforms, guest.Platform)
		}
	}
	return need
}

// needChanged is for when the job has a new guest or a new class.
func (j *job) needChanged() {
	j.d.slots.SetNeed(j.placed, j.need())
	j.d.mustDivide = true
}

// divide moves slots among the jobs, and tells the children of any change.
func (d *Dispatcher) divide() {
	d.updateClaims()
	var joined ordered.Set[*job]
	for _, change := range d.slots.Divide(d.now()) {
		j, h := d.byID[change.Job], d.hosts.Get(change.Host.ID)
		if h == nil || h.placed != change.Host {
			continue // the host has gone
		}
		if !j.hosts.Has(h) {
			if change.Slots == 0 {
				continue // its part has been ended
			}
			joined.Add(j)
		}
		j.applyChange(h, change)
	}
	for _, j := range joined.Keys() {
		j.Flush()
	}
}

func (d *Dispatcher) updateClaims() {
	var queue []queuedJob
	for _, j := range d.running {
		if own, isOwn := j.role.(*ownJob); isOwn {
			own.chooseClass()
		}
		if j.traits.AllAtOnce {
			queue = append(queue, queuedJob{j, j.role.demand()})
		} else {
			j.claim(j.role.demand())
		}
	}
	claimInOrder(queue)
}

// claim tells placement and the lending brokers how much the job wants slots.
func (j *job) claim(demand wire.Demand) {
	demand.Well = j.d.lenders.Len() > 0 && j.goesWell()
	j.briefLenders(demand)

	j.placed.Spare = demand.Spare
	j.placed.Background = demand.Background
	j.placed.Paused = demand.Paused
	j.placed.Seeks = j.stats.Seeks
	j.observeUnusedSlots()
}

func (j *job) applyChange(h *Host, change placement.Change) {
	allot := wire.Allot{Slots: change.Slots}
	if change.Evicted {
		allot.Within = j.timeToLeave(h)
	}
	isNew := !j.hosts.Has(h)
	p := j.allot(h, allot)

	// A host that has just worked for this run is surely about to ask, so a new job saves that round trip.
	own, isOwn := j.role.(*ownJob)
	if isNew && isOwn && own.home.IsNew() && j.traits.Quorum == 1 && h.placed.LastRun == j.start.Run {
		request := wire.FromHost{Report: &lease.Report{Status: &lease.Status{Want: allot.Slots}}}
		_ = j.kind.FromChild(&p.child, jobkind.Message{FromHost: request}) // a child that has just joined may ask
	}
}

// stir notes that the use of a host's slots may have changed.
func (p *hostPart) stir() {
	if !p.isStirred {
		p.isStirred = true
		p.job.stirred = append(p.job.stirred, p)
	}
}

// observeUnusedSlots tells placement which slots have no leaf, so that those are the first to be moved.
func (j *job) observeUnusedSlots() {
	for _, p := range j.stirred {
		p.isStirred = false
		if p.left {
			continue
		}
		p.reportUse()
		if !p.isWatched {
			p.isWatched = true
			j.watched = append(j.watched, p)
		}
	}
	clear(j.stirred)
	j.stirred = j.stirred[:0]
}

// observeIdleSlots runs at each tick. A slot is idle once it has been hungry at two in a row.
func (j *job) observeIdleSlots() {
	j.observeUnusedSlots()
	j.watched = slices.DeleteFunc(j.watched, func(p *hostPart) (settled bool) {
		if p.left {
			return true
		}
		_, hunger := p.load()
		p.idle = min(hunger, p.hunger, p.slots)
		p.hunger = hunger
		p.reportUse()
		p.isWatched = p.idle != min(hunger, p.slots)
		return !p.isWatched
	})
}

func (p *hostPart) reportUse() {
	unused := p.slots - p.busySlots()
	p.idle = min(p.idle, unused)
	p.job.d.slots.SetUse(p.job.placed, p.host.placed, unused, p.idle)
}

func (p *hostPart) busySlots() int {
	held, hunger := p.load()
	if held == 0 {
		return 0
	}
	return max(p.slots-hunger, 0)
}

// tellLedgerOfMemory lets a piece that has crashed wait for a larger slot, if the job could get one.
// It reads every host, so it runs only at a crash, and while such a piece waits.
func (j *job) tellLedgerOfMemory() {
	most := j.d.slots.MostMemory(j.placed)
	for _, p := range j.lenders.Values() {
		below := j.placed.Need().MostMemory(p.lender.census)
		j.ledger.SetSlotMemory(p.child.ID, 0, below)
		most = max(most, below)
	}
	j.ledger.SetMostMemory(most)
}

// usage is what the job has on and below this broker.
func (j *job) usage() wire.Usage {
	usage := wire.Usage{Hosts: j.placed.Hosts(), Slots: j.placed.Slots()}
	for _, p := range j.lenders.Values() {
		usage.Hosts += p.usage.Hosts
		usage.Slots += p.usage.Slots
	}
	return usage
}

// Platforms lists those of the hosts that a job could have, the one with most slots first.
func (d *Dispatcher) Platforms() []string { return d.usable.Platforms() }
