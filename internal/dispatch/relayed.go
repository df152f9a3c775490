package dispatch

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/placement"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// orphanedAfter is how long a broker goes on with a job whose parent is out of reach, unless it has long leaves.
	orphanedAfter = 2 * time.Minute
	// refetchAfter is the wait after a guest couldn't be fetched.
	refetchAfter = 10 * time.Second
	// maxUnsentEvents bounds the timeline's events that wait for the parent.
	maxUnsentEvents = 16 * timeline.MaxEvents
)

// relayedJob is another broker's job, to which this one lends its hosts.
type relayedJob struct {
	*job
	// parent is nil while it is out of reach, which it has been since lostAt.
	parent        *Parent
	parentAddress string
	lostAt        time.Duration
	// hasLongWork says that some leaf has been long since the parent was lost.
	hasLongWork bool

	// parentsDemand and offered are the parent's latest word on the job's claim, and on its guests.
	parentsDemand wire.Demand
	offered       []wire.Guest
	// fetched are the guests that this broker has. The list is replaced and never changed.
	fetched []wire.Guest
	// fetchAt has when each platform's guest may next be fetched.
	fetchAt map[string]time.Duration
	// sentUsage is what the parent was last told.
	sentUsage wire.Usage

	// unsent is the activity that is yet to go to the parent, and unsentEvents its size.
	unsent       []wire.Activity
	unsentEvents int
	// shown has the hosts that this broker has put on the job's timeline.
	shown map[string]bool
}

func (d *Dispatcher) startRelaying(id wire.JobID, start wire.Start) *relayedJob {
	j := &relayedJob{
		job:     d.newJob(id, &start, deque.NewRelay(start.Spec.Policy, d.random.Uint64())),
		fetchAt: map[string]time.Duration{},
		shown:   map[string]bool{},
	}
	j.kind = jobkind.NewLender(j.kindConfig())
	j.role = j
	j.begin()
	d.relayed++
	return j
}

// relayedJob returns one that is running, or nil.
func (d *Dispatcher) relayedJob(id wire.JobID) *relayedJob {
	if j := d.byID[id]; j != nil {
		relayed, _ := j.role.(*relayedJob)
		return relayed
	}
	return nil
}

func (d *Dispatcher) relayedJobs() (jobs []*relayedJob) {
	for _, j := range d.running {
		if relayed, isRelayed := j.role.(*relayedJob); isRelayed {
			jobs = append(jobs, relayed)
		}
	}
	return jobs
}

func (j *relayedJob) link(parent *Parent) {
	j.parent = parent
	j.hasLongWork = false
	j.parentAddress = parent.address
	// This parent may have heard nothing of the job's hosts.
	j.sentUsage = wire.Usage{}
	clear(j.used)
	j.kind.Link(parent.address)
}

func (j *relayedJob) unlink() {
	j.parent = nil
	j.lostAt = j.d.now()
	j.kind.Link("")
}

func (j *relayedJob) end() {
	j.stop((*part).sendEnd)
	j.d.relayed--
}

func (j *relayedJob) hear(msg wire.ToHost) {
	if msg.Demand != nil {
		j.parentsDemand = *msg.Demand
		j.offered = msg.Guests[:min(len(msg.Guests), placement.MaxPlatforms)]
		j.fetchGuests()
		j.d.mustDivide = true
	}
	j.kind.FromParent(msg)
	j.Flush()
}

func (j *relayedJob) tellParent(msg wire.FromHost) {
	if j.parent != nil {
		msg.Job = j.id
		j.parent.link.Put(msg)
	}
}

func (j *relayedJob) guests() []wire.Guest { return j.fetched }

// lendsTo is true only of secondaries, since each primary hears of a job from its home.
func (j *relayedJob) lendsTo(l *Lender) bool { return l.secondary }

func (j *relayedJob) paused() bool { return false }

func (j *relayedJob) demand() wire.Demand {
	if j.parent == nil {
		return wire.Demand{Spare: j.stats.Spare, Background: true, Well: j.parentsDemand.Well}
	}
	demand := j.parentsDemand
	demand.Spare = demand.Spare || j.stats.Spare
	return demand
}

func (j *relayedJob) carryOut(step *jobkind.Step) {
	j.stats = step.Stats
	isReport := func(msg wire.FromHost) bool { return msg.Report != nil }
	if slices.ContainsFunc(step.ToParent, isReport) {
		j.sendActivity() // first, since the job may end with those reports
	}
	for _, msg := range step.ToParent {
		j.tellParent(msg)
	}
}

func (j *relayedJob) tick() {
	switch {
	case j.parent != nil:
		j.fetchGuests()
		j.sendUsage()
		j.sendActivity()
	case j.d.now()-j.lostAt > j.patience():
		j.end()
	}
}

// patience is how long the job may go on with no parent.
func (j *relayedJob) patience() time.Duration {
	isLong := func(p *hostPart) bool { return p.long.Running+p.long.Frozen > 0 }
	j.hasLongWork = j.hasLongWork || j.ledger.HasStakes() || slices.ContainsFunc(j.hosts.Values(), isLong)
	if j.hasLongWork && j.start.Spec.Job.Ranks == 0 {
		return wire.KeepLongFor
	}
	return orphanedAfter
}

func (j *relayedJob) sendUsage() {
	usage := j.usage()
	if usage.Hosts == 0 {
		usage.Waiting = cmp.Or(j.unfitReason(), j.lendersReason(), j.termsReason())
	}
	if j.d.lent.Empty() {
		usage.Waiting = cmp.Or(usage.Waiting, j.d.pausedReason())
	}
	if usage != j.sentUsage {
		j.sentUsage = usage
		j.tellParent(wire.FromHost{Usage: &usage})
	}
}

// termsReason words the obstacles that a home of release 1 can't see for itself, since it learns only of classes.
func (j *relayedJob) termsReason() string {
	obstacle, reason := j.placed.Need().Explain(&j.d.lent)
	if obstacle > placement.TooLittleMemory {
		return ""
	}
	return reason
}

func (j *relayedJob) childJoined(string) {}

func (j *relayedJob) childLacks(string) {}

func (j *relayedJob) noteUpdate(*lease.Update) {}

func (j *relayedJob) noteUsed(host string) { j.tellParent(wire.FromHost{Used: host}) }

func (j *relayedJob) print(text *wire.Printed, weight int) bool {
	return j.parent != nil && j.parent.link.Offer(wire.FromHost{Job: j.id, Printed: text}, weight, limit.Printed)
}

func (j *relayedJob) keepText(wire.Printed) {}

func (j *relayedJob) cantStart(last *part) { j.tellParent(wire.FromHost{Unfit: last.unfit}) }

func (j *relayedJob) supersede() { j.end() }

// noteActivity dates the events by this broker's clock, until they are sent on.
func (j *relayedJob) noteActivity(activity wire.Activity) {
	hasRow := j.shown[activity.Host] || len(j.shown) < relayedHosts
	if !hasRow || j.unsentEvents >= maxUnsentEvents {
		return
	}
	for i := range activity.Events {
		activity.Events[i].Ago -= j.d.now()
	}
	j.shown[activity.Host] = true
	j.unsent = append(j.unsent, activity)
	j.unsentEvents += 1 + len(activity.Events)
}

func (j *relayedJob) sendActivity() {
	if len(j.unsent) == 0 || j.parent == nil {
		return
	}
	for _, activity := range j.unsent {
		for i := range activity.Events {
			activity.Events[i].Ago += j.d.now()
		}
	}
	j.tellParent(wire.FromHost{Activity: j.unsent})
	j.unsent = nil
	j.unsentEvents = 0
}

// Fetch asks for a job's guest to be fetched from a parent, and stored.
type Fetch struct {
	Parent *Parent
	Job    wire.JobID
	Guest  wire.Guest

	job *relayedJob
}

// fetchGuests asks for those of the job's guests that hosts here or below need.
func (j *relayedJob) fetchGuests() {
	for _, guest := range j.offered {
		isNeeded := !j.hasGuestFor(guest.Platform) && slices.Contains(j.d.lent.Platforms(), guest.Platform)
		if isNeeded && j.d.now() >= j.fetchAt[guest.Platform] {
			j.fetchAt[guest.Platform] = math.MaxInt64 // until this fetch is answered
			j.d.effects.Fetches = append(j.d.effects.Fetches, Fetch{Parent: j.parent, Job: j.id, Guest: guest, job: j})
		}
	}
}

// Fetched takes in the outcome of one of Effects.Fetches.
func (d *Dispatcher) Fetched(fetch Fetch, err error) {
	j, platform := fetch.job, fetch.Guest.Platform
	delete(j.fetchAt, platform)
	switch {
	case j.ended:
	case err == nil:
		j.fetched = append(slices.Clone(j.fetched), fetch.Guest)
		j.needChanged()
	case j.parent == fetch.Parent:
		j.fetchAt[platform] = d.now() + refetchAfter
		d.config.Log.Warn("can't fetch a guest", "job", j.id, "cause", err)
	}
}
