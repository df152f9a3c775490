package dispatch

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
)

const (
	maxClassLength = 48
	// offlineWork is how long a host is taken to have worked without a broker, beyond any absence that this one has seen.
	offlineWork = 10 * time.Minute
)

// Host is one connection of a volunteer's agent or browser.
type Host struct {
	d      *Dispatcher
	info   wire.HostInfo
	link   ChildLink
	holder identityHolder
	slots  int
	share  int
	// speed and freezes are as in its hello.
	speed   int
	freezes bool
	history *history
	pause   wire.Pause
	browser bool
	// card is nil unless the host takes direct links.
	card   *mail.Card
	placed *placement.Host
	parts  ordered.Map[wire.JobID, *hostPart]
	// withdrawn says that the host's slots are no longer on offer: it is paused, is only finishing its leaves, or has gone.
	withdrawn bool

	// credited is the slots' time that it has had credit for, none of which can be from before creditFrom.
	creditFrom, credited time.Duration
}

// AddHost admits a host, in place of any earlier connection of the same member.
func (d *Dispatcher) AddHost(id, name string, hello *wire.HostHello, link ChildLink) (*Host, *wire.Refusal) {
	earlier := d.hosts.Get(id)
	holder := identityHolder{instance: plain.Line(hello.Instance, maxInstanceLength)}
	switch {
	case hello.Slots < 1 || hello.Slots > limit.Slots || len(hello.Jobs) > maxResumed:
		return nil, refuse("slots", true, "a host lends 1 to %d slots; correct --slots", limit.Slots)
	case hello.SeeksHome && !d.isHomeOfAny(hello.Jobs):
		return nil, refuse("elsewhere", false, "it doesn't have the job of this host's long leaves, so the host waits for its own broker")
	case earlier != nil:
		passed := earlier.holder.passTo(holder.instance)
		if !passed {
			return nil, refuse("clone", false, "another machine is connected with this host's identity, as when machines are cloned "+
				"from one image; on this one, stop the agent, delete host.json from its folder, and start it with an invite")
		}
		holder = earlier.holder
		earlier.link.Drop(ErrReplaced)
		earlier.Leave()
	}
	if hello.Pause == "" && d.Room() <= 0 || hello.Pause != "" && d.pausedHosts() >= d.config.MaxHosts {
		return nil, refuse("full", false, "it is full, with its limit of %s; this host waits for room, "+
			"or the operator can raise --max-hosts", progress.Count(uint64(d.config.MaxHosts), "host"))
	}

	terms := wire.Terms{
		Class:       wire.Class(plain.Line(string(hello.Class), maxClassLength)),
		Memory:      hello.Memory,
		UsualMemory: hello.UsualMemory,
		Allow:       placement.BoundAllowed(hello.Allow),
		Features:    hello.Features & wire.AllFeatures,
		Disk:        hello.Disk,
	}
	if terms.Features.Include(wire.WideSlots) {
		terms.Slots = hello.Slots
	}
	history := d.historyOf(id)
	h := &Host{
		d:          d,
		info:       wire.HostInfo{ID: id, Name: name, Class: string(terms.Class)},
		link:       link,
		holder:     holder,
		slots:      hello.Slots,
		share:      min(max(hello.Share, 0), 100),
		browser:    hello.Browser,
		placed:     d.slots.AddHost(id, terms, hello.Slots),
		speed:      hello.Speed,
		freezes:    hello.Freezes,
		history:    history,
		creditFrom: max(history.lastHeard, d.now()-wire.KeepLongFor) - offlineWork,
	}
	if hello.Peers != nil {
		h.card = &mail.Card{ID: id, Addresses: hello.Peers.Addresses}
		h.placed.Site = hello.Peers.Site
	}
	d.hosts.Put(id, h)
	d.usable.Add(terms, h.slots)
	d.lent.Add(terms, h.slots)
	if hello.Pause != "" {
		_ = h.setPause(hello.Pause) // there is room
	} else {
		history.setLending(true, d.now())
	}
	if d.about.Face != (membership.Face{}) {
		h.sendFace()
	}

	d.resume(id, link, hello.Jobs, func(j *job, slots int) bool {
		if !j.placed.Need().Suits(&terms) || !j.mayResume(hello.ChecksScores) {
			return false
		}
		var allot wire.Allot
		if !h.withdrawn {
			allot.Slots = d.slots.Resume(j.placed, h.placed, slots)
		}
		j.allot(h, allot)
		return true
	})
	return h, nil
}

func (d *Dispatcher) isHomeOfAny(jobs map[wire.JobID]int) bool {
	for id := range jobs {
		if d.ownJob(id) != nil {
			return true
		}
	}
	return false
}

// Room is how many more hosts the broker takes.
func (d *Dispatcher) Room() int { return d.config.MaxHosts - d.hosts.Len() + d.pausedHosts() }

// Leave implements Child.
func (h *Host) Leave() {
	if h.d.hosts.Get(h.info.ID) != h {
		return
	}
	h.d.hosts.Delete(h.info.ID)
	h.withdraw()
	h.forgetPause()
	h.history.lastHeard = h.d.now()
	for _, p := range slices.Clone(h.parts.Values()) {
		held, _ := p.load()
		p.job.role.noteActivity(wire.Activity{Host: h.info.Name, Left: true, Held: held > 0})
		p.remove()
		p.job.Flush()
	}
}

func (h *Host) withdraw() {
	if h.withdrawn {
		return
	}
	h.withdrawn = true
	h.leaveCircles()
	h.history.setLending(false, h.d.now())
	h.d.slots.RemoveHost(h.placed)
	h.d.usable.Add(h.placed.Terms, -h.slots)
	h.d.lent.Add(h.placed.Terms, -h.slots)
	h.d.mustDivide = true
}

// Hear implements Child.
func (h *Host) Hear(msg jobkind.Message) error {
	if msg.Leaving {
		h.withdraw()
	}
	if msg.Pause != "" {
		return h.setPause(msg.Pause)
	}
	p := h.parts.Get(msg.Job)
	if p == nil {
		return nil // the job has ended, or this connection has been replaced
	}
	if msg.Long != nil {
		p.hearLong(*msg.Long)
		return nil
	}
	j := p.job
	for _, activity := range msg.Activity {
		activity.Host = h.info.Name
		j.role.noteActivity(boundEvents(activity))
	}
	msg.Juror = nil // a host speaks only for itself
	if msg.Mail != nil && msg.Mail.Open != nil {
		msg.Mail.Open.Card = h.card
	}
	if msg.Printed != nil {
		msg.Printed.Host = h.info.Name
	}
	if update := updateIn(msg); update != nil {
		h.stamp(&update.Yield)
		if update.Yield.Leaves > 0 {
			j.use(h.info.ID)
			h.placed.NoteLeaves(j.placed)
		}
	}

	if err := p.hear(msg); err != nil {
		return err
	}
	if !j.ended {
		p.stir()
		p.review()
		j.Flush()
	}
	return nil
}

func (h *Host) jobOf(id wire.JobID) *job {
	if p := h.parts.Get(id); p != nil {
		return p.job
	}
	return nil
}

// allowBusy holds the time that a host claims to what its slots have had.
func (h *Host) allowBusy(claimed time.Duration) time.Duration {
	possible := time.Duration(h.slots) * (h.d.now() - h.creditFrom)
	busy := min(max(claimed, 0), possible-h.credited)
	h.credited += busy
	return busy
}

// stamp puts the host's name on its work.
func (h *Host) stamp(yield *lease.Yield) {
	own := lease.Credit{Host: h.info.ID, Name: h.info.Name, Leaves: yield.Leaves}
	for _, claimed := range yield.Credits {
		own.Busy += h.allowBusy(claimed.Busy)
	}
	yield.Credits = nil
	if own.Leaves > 0 || own.Busy > 0 {
		yield.Credits = []lease.Credit{own}
	}
}

// hostPart is a host's part in one job.
type hostPart struct {
	part
	host  *Host
	slots int
	// hunger is how many more pieces the host could start, as of the last tick. idle slots were hungry at the last two.
	hunger, idle int
	// These say that the part is in its job's list of that name.
	isStirred, isWatched bool
	// restUntil is when the host may have slots again, after its job had nothing for it to do.
	restUntil time.Duration
	// barred says that placement has been told to keep the job off the host.
	barred bool
	// long is what the host said of its long leaves, at longAt.
	long   wire.LongWork
	longAt time.Duration
	// circle is nil unless the host shares the job's chunks.
	circle *circle
}

// Put also notes that the host's load may have changed.
func (p *hostPart) Put(msg wire.ToHost) {
	p.stir()
	p.part.Put(msg)
}

// allot sets the job's slots on a host, and gives the host a part if it has none.
func (j *job) allot(h *Host, allot wire.Allot) *hostPart {
	msg := wire.ToHost{Allot: &allot}
	p := j.hosts.Get(h)
	isNew := p == nil
	if isNew {
		p = &hostPart{part: part{job: j, link: h.link}, host: h}
		p.child = jobkind.Child{HostInfo: h.info, Out: p, Slots: h.slots}
		j.hosts.Put(h, p)
		h.parts.Put(j.id, p)

		guest, _ := j.guestFor(h.placed.Terms.Class.Platform()) // or the host wouldn't suit the job
		msg.Start = new(*j.start)
		msg.Purpose = new(j.d.about.Purposes[j.start.Researcher])
		msg.Guests = []wire.Guest{guest}
	}
	p.slots = allot.Slots
	p.hunger = 0
	p.idle = 0
	p.reportFrozen()
	p.Put(msg)

	if isNew {
		p.join()
		p.joinCircle()
		p.rate()
		memory := j.placed.Need().SlotMemory(&h.placed.Terms)
		j.ledger.SetSlotMemory(h.info.ID, memory, memory)
	}
	return p
}

func (p *hostPart) load() (held, hunger int) { return p.job.kind.Load(p.child.ID, p.slots) }

func (p *hostPart) remove() {
	p.leaveCircle()
	p.job.hosts.Delete(p.host)
	p.job.troubled.Delete(p)
	p.host.parts.Delete(p.job.id)
	if !p.job.ended {
		p.setBarred(false)
		p.job.d.slots.SetFrozen(p.job.placed, p.host.placed, 0)
		p.leave()
	}
}
