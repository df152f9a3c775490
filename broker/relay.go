package broker

import (
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/fetch"
)

const (
	// orphanedAfter is how long a relay goes on with a job whose parent is out of reach.
	orphanedAfter = 2 * time.Minute
	refetchAfter  = 10 * time.Second
)

// relay is the part of a job that only a broker below its home has.
type relay struct {
	parent string
	up     *uplink // nil while the parent is out of reach
	lostAt time.Duration

	demand  wire.Demand
	usage   wire.Usage // as last sent
	offered []wire.Guest
	// fetchAt is when each platform's guest may next be fetched.
	fetchAt map[string]time.Duration

	activity []wire.Activity // not yet sent on
	events   int             // in that
	shown    map[string]bool
}

func (b *Broker) obeyParent(up *uplink, msg wire.ToHost) {
	j := b.job(msg.Job)
	if msg.Start != nil {
		j = b.startRelay(up, msg.Job, *msg.Start)
	}
	if j == nil || j.relay == nil || j.relay.up != up && (j.relay.up != nil || !msg.End) {
		return
	}
	switch {
	case msg.End:
		b.stop(j)
	case msg.Juror != "":
		b.instruct(j, msg.Juror, msg.Order)
	case msg.Order != nil:
		j.level.Obey(*msg.Order)
	case msg.Answer != nil:
		j.answer(*msg.Answer)
	case msg.Letters != nil:
		j.passDown(msg.Letters)
	case msg.Scores != nil:
		j.settle(msg.Scores)
	case msg.Demand != nil:
		j.relay.demand, j.relay.offered = *msg.Demand, msg.Guests[:min(len(msg.Guests), maxPlatforms)]
		b.fetchGuests(j)
		b.rebalance()
	}
	b.flush(j)
}

// startRelay links a job to up. Of two claims to one job, the higher epoch wins.
func (b *Broker) startRelay(up *uplink, id wire.JobID, start wire.Start) *job {
	j := b.job(id)
	if kept := b.homes[id]; kept != nil {
		j = kept
	}
	switch {
	case j != nil && j.start.Owner != start.Owner: // or knowing a job's id would be enough to end it
		return nil
	case j != nil && j.start.Epoch < start.Epoch:
		b.supersede(j)
		j = nil
	case j != nil && (j.start.Epoch > start.Epoch || j.home != nil):
		up.out.Put(wire.FromHost{Job: id, Superseded: j.start.Epoch})
		return nil
	}
	if j == nil {
		if len(b.running) >= 4*maxRunning {
			return nil
		}
		j = newJob(id, start, deque.NewRelay(start.Spec.Policy, rand.Uint64()))
		j.relay = &relay{fetchAt: map[string]time.Duration{}, shown: map[string]bool{}}
		b.running = append(b.running, j)
	}
	j.relay.parent, j.relay.up, j.relay.usage = up.address, up, wire.Usage{}
	clear(j.used) // this parent may not have heard of them
	if j.verified() {
		j.summonAgain()
	}
	j.level.Connect()
	j.routes.Connect()
	j.settle(start.Scores)
	b.passUp(j, j.seats.Opens()...)
	return j
}

// supersede drops a job that has moved on to a higher epoch.
func (b *Broker) supersede(j *job) {
	if j.home == nil {
		b.stop(j)
		return
	}
	b.config.Log.Info("a job has moved to another broker", "job", j.id)
	b.forget(j, "moved")
}

func (b *Broker) unlink(up *uplink) {
	b.uplinks = without(b.uplinks, up)
	for _, j := range b.running {
		if j.relay != nil && j.relay.up == up {
			j.relay.up, j.relay.lostAt = nil, b.now()
			j.level.Disconnect()
			j.routes.Disconnect()
		}
	}
}

// fetchGuests gets, in the background, the job's guests that hosts here or below need.
func (b *Broker) fetchGuests(j *job) {
	r, up := j.relay, j.relay.up
	for _, g := range r.offered {
		if j.guests[g.Platform] != nil || b.now() < r.fetchAt[g.Platform] || !slices.Contains(platformsOf(b.census(false)), g.Platform) {
			continue
		}
		const never = 1 << 62
		r.fetchAt[g.Platform] = never
		up.fetches.Go(func() {
			pin, err := fetch.Guest(up.session.Context(), up.session, b.names.Member, b.guests, j.id, g)
			b.locked(func() {
				switch r.fetchAt[g.Platform] = 0; {
				case err == nil && j.ended:
					pin.Release()
				case err == nil:
					j.guests[g.Platform] = &storedGuest{g, pin}
					b.rebalance()
				case !j.ended && r.up == up:
					r.fetchAt[g.Platform] = b.now() + refetchAfter
					b.config.Log.Warn("can't fetch a guest", "job", j.id, "cause", err)
				}
			})
		})
	}
}

func (b *Broker) tickRelay(j *job) {
	r := j.relay
	if b.flush(j); r.up != nil {
		b.fetchGuests(j)
		b.sendUsage(j)
		b.sendActivity(j)
	} else if b.now()-r.lostAt > orphanedAfter {
		b.stop(j)
	}
}

func (b *Broker) sendUsage(j *job) {
	if usage := b.usageOf(j); usage != j.relay.usage && j.relay.up != nil {
		j.relay.usage = usage
		j.relay.up.out.Put(wire.FromHost{Job: j.id, Usage: &usage})
	}
}

func (b *Broker) sendCensus() {
	if len(b.uplinks) == 0 {
		return
	}
	slots := b.census(false)
	for _, up := range b.uplinks {
		if !maps.Equal(slots, up.census) {
			up.census = slots
			up.out.Put(wire.FromHost{Census: &wire.Census{Slots: slots}})
		}
	}
}
