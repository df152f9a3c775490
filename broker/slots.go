package broker

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// evictAfter is how long a leaf may hold on to a slot that is another job's due.
	evictAfter = 3 * time.Second
	// A job that stays paused for this many ticks gives up its slots, and so stops producing.
	pausedPatience = 4
	maxClasses     = 32
)

// observe updates, once a tick, what the division of slots rests on.
func (b *Broker) observe(j *job) {
	for id, p := range j.posts {
		b.benchIfBroken(j, p)
		_, hunger := j.load(id)
		p.idle, p.hunger = min(hunger, p.hunger, p.slots), hunger
		if p.unfit != nil && b.now() >= p.retryAt {
			p.unfit = nil
		}
	}
}

func (j *job) demand() wire.Demand {
	spare := j.stats().Spare
	if h := j.home; h != nil {
		return wire.Demand{Spare: spare, Background: h.stream == nil && h.Name == nil, Paused: h.pausedTicks >= pausedPatience}
	}
	if j.relay.up == nil {
		return wire.Demand{Spare: spare, Background: true}
	}
	d := j.relay.demand
	d.Spare = d.Spare || spare
	return d
}

// suits reports whether a host could ever run the job as it is.
func (j *job) suits(host *child) bool {
	spec := j.start.Spec
	return j.guests[host.class.Platform()] != nil && host.memory >= spec.Memory && (!spec.OneClass || spec.Class == host.class) && j.allowedBy(host)
}

func (j *job) allowedBy(host *child) bool {
	return len(host.allow) == 0 || slices.Contains(host.allow, j.start.Owner) || slices.Contains(host.allow, j.start.Researcher)
}

// census counts the slots that this broker's own jobs can use or, without primaries, those that it lends.
func (b *Broker) census(primaries bool) map[wire.Class]int {
	slots := map[wire.Class]int{}
	add := func(class wire.Class, n int) {
		if n > 0 && len(class) <= 64 && (slots[class] > 0 || len(slots) < maxClasses) {
			slots[class] += min(n, limit.Slots<<20)
		}
	}
	for _, h := range b.hosts {
		if !h.leaving {
			add(h.class, h.slots)
		}
	}
	for _, l := range b.lenders {
		for class, n := range l.census {
			if primaries || l.secondary {
				add(class, n)
			}
		}
	}
	return slots
}

// classes lists a census, the class with most slots first.
func classes(slots map[wire.Class]int) []wire.Class {
	return slices.SortedFunc(maps.Keys(slots), func(a, b wire.Class) int { return cmp.Or(slots[b]-slots[a], cmp.Compare(a, b)) })
}

func platformsOf(slots map[wire.Class]int) (names []string) {
	for _, class := range classes(slots) {
		if !slices.Contains(names, class.Platform()) && len(names) < maxPlatforms {
			names = append(names, class.Platform())
		}
	}
	return names
}

func (b *Broker) platforms() []string { return platformsOf(b.census(true)) }

// chooseClass ties a job that wants one class to the largest that it has a guest for.
func (b *Broker) chooseClass(j *job) {
	if spec := &j.start.Spec; j.home != nil && spec.OneClass && spec.Class == "" {
		all := classes(b.census(true))
		if i := slices.IndexFunc(all, func(c wire.Class) bool { return j.guests[c.Platform()] != nil }); i >= 0 {
			spec.Class, j.home.Mark.Class, j.home.newCharter = all[i], all[i], true
			b.touch(j)
		}
	}
}

// rebalance divides the hosts' slots among the jobs, and tells the children of any change.
func (b *Broker) rebalance() {
	if len(b.running) == 0 {
		return
	}
	claims, paused := make([]placement.Claim, len(b.running)), make([]bool, len(b.running))
	queued := false
	for i, j := range b.running {
		b.chooseClass(j)
		d := j.demand()
		// Jobs that need all their slots at once go in order, or two could each hold half for ever.
		if spec := j.start.Spec; spec.Job.Ranks > 0 && spec.Memory > 0 && !d.Background {
			d.Background, queued = queued, true
		}
		d.Well = len(b.lenders) > 0 && j.goesWell()
		claims[i], paused[i] = placement.Claim{Researcher: j.start.Researcher, Spare: d.Spare, Background: d.Background, Turn: j.turn}, d.Paused
		if j.home != nil {
			claims[i].Most = j.home.fewAtFirst
		}
		for _, l := range b.lenders {
			if j.lendsTo(l) {
				j.brief(l, d)
			}
		}
	}
	hosts := b.hostsFor(b.running[len(b.running)-1])
	now := b.now()
	lenders := make([]placement.Lender, len(hosts))
	for k, h := range hosts {
		lenders[k] = placement.Lender{Slots: h.slots, Seats: make([]placement.Seat, len(claims))}
		for i, j := range b.running {
			seat := placement.Seat{Fits: j.suits(h) && !paused[i] && !h.leaving}
			if p := j.posts[h.id]; p != nil {
				seat.Fits, seat.Slots, seat.Idle = seat.Fits && p.unfit == nil && now >= p.restUntil, p.slots, p.idle
			}
			lenders[k].Seats[i] = seat
		}
	}
	placement.Divide(claims, lenders, now)
	for i, j := range b.running {
		j.turn = claims[i].Turn
		for k, h := range hosts {
			j.apply(h, lenders[k].Seats[i])
		}
	}
}

// hostsFor lists all hosts, first those whose slots may be warm for j.
func (b *Broker) hostsFor(j *job) []*child {
	hosts, warm := make([]*child, 0, len(b.hosts)), 0
	for _, h := range b.hosts {
		if hosts = append(hosts, h); h.lastRun == j.start.Run {
			hosts[warm], hosts[len(hosts)-1] = h, hosts[warm]
			warm++
		}
	}
	return hosts
}

func (j *job) apply(h *child, seat placement.Seat) {
	if p := j.posts[h.id]; p == nil && seat.Slots == 0 || p != nil && p.slots == seat.Slots {
		return
	}
	allot := wire.Allot{Slots: seat.Slots}
	if seat.Evicted {
		allot.Within = evictAfter
	}
	// A host that has just worked for this run is surely about to ask, so a new job saves that round trip.
	presume := j.posts[h.id] == nil && h.lastRun == j.start.Run && j.home != nil && j.home.neverSaved() && !j.verified()
	if j.allot(h, allot); presume {
		_ = j.level.Report(h.id, lease.Report{Status: &lease.Status{Want: allot.Slots}}) // it has just been attached
	}
}

// lendsTo reports whether a lending broker takes part in j. Each primary hears
// of a job from its home, so only secondaries hear of it second-hand.
func (j *job) lendsTo(l *child) bool {
	return (j.home != nil || l.secondary) && (!j.start.Spec.OneClass || j.start.Spec.Class != "")
}

// brief tells a lending broker what it doesn't yet know of the job.
func (j *job) brief(l *child, d wire.Demand) {
	p, start := j.enlist(l)
	if start != nil || d != p.demand || len(j.guests) != p.guests {
		p.demand, p.guests = d, len(j.guests)
		l.out.Put(wire.ToHost{Job: j.id, Start: start, Demand: &d, Guests: j.guestList()})
	}
}
