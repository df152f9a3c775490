package dispatch

import (
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxLenders bounds the brokers that lend to this one.
	maxLenders = 1024
	// lenderSlots is more slots than a network has, and bounds what a lending broker may ask for.
	lenderSlots = 1 << 18
	// relayedHosts is how many of its hosts a lending broker puts on a job's timeline.
	relayedHosts = 512
)

// Lender is one connection of a broker that lends its hosts to this one's jobs.
type Lender struct {
	d         *Dispatcher
	info      wire.HostInfo
	link      ChildLink
	secondary bool
	features  wire.Features
	// census has the slots on and below it.
	census *placement.Census
}

// AddLender admits a lending broker, in place of any earlier connection of the same member.
func (d *Dispatcher) AddLender(id, name string, hello *wire.LenderHello, link ChildLink) (*Lender, *wire.Refusal) {
	earlier := d.lenders.Get(id)
	switch {
	case len(hello.Jobs) > maxResumed:
		return nil, refuse("frame", true, "a broker relays at most %d jobs", maxResumed)
	case d.config.Secondary || id == d.config.ID:
		return nil, refuse("secondary", false, "brokers attach to other, primary brokers")
	case earlier != nil:
		earlier.link.Drop(ErrReplaced)
		earlier.Leave()
	case d.lenders.Len() >= maxLenders:
		return nil, refuse("full", false, "it has its limit of %d brokers", maxLenders)
	}

	l := &Lender{
		d:         d,
		info:      wire.HostInfo{ID: id, Name: name},
		link:      link,
		secondary: hello.Secondary,
		features:  hello.Features,
		census:    &placement.Census{},
	}
	d.lenders.Put(id, l)
	d.lendersJoined++
	d.resume(id, link, hello.Jobs, func(j *job, _ int) bool {
		if !j.lendsTo(l) || !j.mayResume(hello.ChecksScores) {
			return false
		}
		j.brief(l, j.role.demand())
		return true
	})
	return l, nil
}

// Leave implements Child.
func (l *Lender) Leave() {
	if !l.isCurrent() {
		return
	}
	l.setCensus(&placement.Census{})
	l.d.lenders.Delete(l.info.ID)
	for _, j := range slices.Clone(l.d.running) {
		p := j.lenders.Get(l)
		if p == nil {
			continue
		}
		for _, host := range slices.Sorted(maps.Keys(p.shown)) {
			j.role.noteActivity(wire.Activity{Host: host, Left: true})
		}
		p.remove()
		j.Flush()
	}
}

func (l *Lender) isCurrent() bool { return l.d.lenders.Get(l.info.ID) == l }

func (l *Lender) setCensus(census *placement.Census) {
	l.d.usable.Replace(l.census, census)
	// Each primary offers its own hosts to the others, so only a secondary's are offered second-hand.
	if l.secondary {
		l.d.lent.Replace(l.census, census)
	}
	l.census = census
}

// Hear implements Child.
func (l *Lender) Hear(msg jobkind.Message) error {
	if msg.Census != nil && l.isCurrent() {
		l.setCensus(placement.ReadCensus(msg.Census))
	}
	j := l.jobOf(msg.Job)
	if j == nil {
		return nil // the job has ended, or this connection has been replaced
	}
	p := j.lenders.Get(l)
	p.hearActivity(msg.Activity)
	switch {
	case msg.Usage != nil:
		p.usage = *msg.Usage
		p.usage.Waiting = plain.Line(msg.Usage.Waiting, 1000)
	case msg.Used != "":
		j.use(msg.Used)
	case msg.Superseded > j.start.Epoch:
		j.role.supersede()
	default:
		if err := p.hear(msg); err != nil {
			return err
		}
		j.Flush()
	}
	return nil
}

func (l *Lender) jobOf(id wire.JobID) *job {
	if j := l.d.byID[id]; j != nil && j.lenders.Has(l) {
		return j
	}
	return nil
}

// lenderPart is a lending broker's part in one job.
type lenderPart struct {
	part
	lender *Lender
	// usage is what it last said that the job has below it.
	usage wire.Usage
	// demand and guests are what it has been told: the job's claim, and so many of its guests.
	demand wire.Demand
	guests int
	// shown has its hosts that are on the job's timeline.
	shown map[string]bool
}

// briefing is all that decides what a job tells the lending brokers.
type briefing struct {
	demand        wire.Demand
	guests        int
	class         wire.Class
	lendersJoined int
}

// lendsTo is false of a broker that lacks a feature which the job needs, and while a job that needs
// one class of host has yet to be given one.
func (j *job) lendsTo(l *Lender) bool {
	spec := &j.start.Spec
	return j.role.lendsTo(l) && l.features.Include(j.placed.Need().Features) && (!spec.OneClass || spec.Class != "")
}

// briefLenders looks at the lending brokers only if something has changed.
func (j *job) briefLenders(demand wire.Demand) {
	current := briefing{demand, len(j.role.guests()), j.start.Spec.Class, j.d.lendersJoined}
	if current == j.briefed {
		return
	}
	j.briefed = current
	for _, l := range j.d.lenders.Values() {
		if j.lendsTo(l) {
			j.brief(l, demand)
		}
	}
}

// brief tells a lending broker what it doesn't yet know of the job, and gives it a part if it has none.
func (j *job) brief(l *Lender, demand wire.Demand) {
	guests := j.role.guests()
	msg := wire.ToHost{Demand: &demand, Guests: guests}
	p := j.lenders.Get(l)
	isNew := p == nil
	switch {
	case isNew:
		p = &lenderPart{part: part{job: j, link: l.link}, lender: l, shown: map[string]bool{}}
		p.child = jobkind.Child{HostInfo: l.info, Out: p, Lends: true, Slots: lenderSlots}
		j.lenders.Put(l, p)
		msg.Start = new(*j.start)
	case demand == p.demand && len(guests) == p.guests:
		return
	}
	p.demand = demand
	p.guests = len(guests)
	p.Put(msg)
	if isNew {
		p.join()
	}
}

func (p *lenderPart) hearActivity(all []wire.Activity) {
	for _, activity := range all {
		activity.Host = plain.Line(activity.Host, 80)
		if p.shown[activity.Host] || len(p.shown) < relayedHosts {
			p.shown[activity.Host] = true
			p.job.role.noteActivity(boundEvents(activity))
		}
	}
}

func (p *lenderPart) remove() {
	p.job.lenders.Delete(p.lender)
	if !p.job.ended {
		p.leave()
	}
}
