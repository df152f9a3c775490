package broker

import (
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxUsed bounds the set that counts the hosts a job has used.
const maxUsed = 1 << 20

// job is a job that this broker is the home of, or relays. The broker's lock guards it.
type job struct {
	id     wire.JobID
	start  wire.Start
	guests map[string]*storedGuest // by platform
	level  *deque.Level
	routes *resources.Relay
	seats  exchange.Switch
	ended  bool

	home  *home // one of these two is set
	relay *relay

	jury   *verify.Jury      // at the home of a verified job
	jurors map[string]*child // the way to each of its hosts

	posts   map[string]*post // by the child's ID
	used    map[string]bool  // the hosts, at any depth, that have finished leaves
	turn    time.Duration    // when it last won its first slot or lost its last
	crashes int              // since the last leaf
	counted deque.Stats      // what the metrics have of it
	dropped uint64           // printed bytes that the client hasn't been told are lost
}

func newJob(id wire.JobID, start wire.Start, level *deque.Level) *job {
	return &job{
		id: id, start: start, level: level, routes: resources.NewRelay(start.Spec.Job.Resources),
		guests: map[string]*storedGuest{}, posts: map[string]*post{}, used: map[string]bool{}, jurors: map[string]*child{},
	}
}

// post is a child's place in a job.
type post struct {
	child *child

	// Of a host.
	slots        int
	idle, hunger int // idle slots were hungry at the last two ticks
	want         int // in a verified job, as it last said
	restUntil    time.Duration

	// Of a lending broker.
	usage  wire.Usage
	demand wire.Demand
	shown  map[string]bool // its hosts on the timeline
	guests int             // that it has been told of

	sound     bool // it has finished a leaf
	crashes   int  // since its last leaf
	benchings int
	unfit     *wire.Unfit
	retryAt   time.Duration
}

// enlist returns c's post and, if c is new to the job, the message's Start.
func (j *job) enlist(c *child) (*post, *wire.Start) {
	if p := j.posts[c.id]; p != nil {
		return p, nil
	}
	j.posts[c.id] = &post{child: c}
	j.level.AttachRelay(c.id)
	if j.home != nil {
		delete(j.home.away, c.id)
	}
	return j.posts[c.id], new(j.start)
}

// allot sets the job's slots on a host.
func (j *job) allot(host *child, allot wire.Allot) {
	p, start := j.enlist(host)
	p.slots, p.idle, p.hunger = allot.Slots, 0, 0
	msg := wire.ToHost{Job: j.id, Start: start, Allot: &allot}
	if start != nil {
		msg.Guests = []wire.Guest{j.guests[host.class.Platform()].Guest}
	}
	if host.out.Put(msg); start != nil && j.verified() {
		j.summon(host, host.juror())
	}
}

// order passes on the level's orders. A home acknowledges only what is on disk.
func (j *job) order(orders []deque.Addressed) {
	for _, o := range orders {
		p := j.posts[o.Child]
		if p == nil {
			continue // it hasn't come back since a restart, and will be told when it does
		}
		send := func() { p.child.out.Put(wire.ToHost{Job: j.id, Order: &o.Order}) }
		if o.Order.Ack != 0 && j.home != nil {
			j.home.acks = append(j.home.acks, send)
		} else {
			send()
		}
	}
}

// note keeps count of what a child's update says about the child.
func (j *job) note(p *post, u *lease.Update) {
	switch {
	case u.Yield.Leaves > 0:
		// A verdict on a crash counts as a leaf, but shows nothing of the host.
		if p.crashes, p.sound = 0, p.sound || len(u.Yield.Failures) == 0; !p.child.lender {
			j.use(p.child.id)
			p.child.lastRun = j.start.Run
		}
	case u.Crashed():
		p.crashes++
	}
}

func (j *job) use(host string) {
	if j.used[host] || len(j.used) >= maxUsed || len(host) > 64 {
		return
	}
	j.used[host] = true
	j.tellParent(wire.FromHost{Used: host})
}

func (j *job) print(p wire.Printed) {
	const overhead = 64
	p.Dropped += j.dropped
	sent := false
	switch weight := len(p.Text) + overhead; {
	case j.home != nil && j.home.stream != nil:
		sent = j.home.stream.out.Offer(wire.ToClient{Printed: &p}, weight, limit.Printed)
	case j.relay != nil && j.relay.up != nil:
		sent = j.relay.up.out.Offer(wire.FromHost{Job: j.id, Printed: &p}, weight, limit.Printed)
	}
	if j.dropped = 0; !sent {
		j.dropped = p.Dropped + uint64(len(p.Text))
	}
}

// flush carries out what follows from a job's latest events.
func (b *Broker) flush(j *job) {
	switch {
	case j.ended:
	case j.home != nil:
		b.advance(j)
	default:
		effects := j.level.Flush(b.now())
		j.order(effects.Orders)
		offers, asks := j.routes.Flush()
		for i := range offers {
			j.relay.up.out.Put(wire.FromHost{Job: j.id, Offer: &offers[i]})
		}
		if len(effects.Reports) > 0 { // the job may end with them
			b.sendActivity(j)
		}
		for i := range effects.Reports {
			j.relay.up.out.Put(wire.FromHost{Job: j.id, Report: &effects.Reports[i]})
		}
		for i := range asks {
			j.relay.up.out.Put(wire.FromHost{Job: j.id, Ask: &asks[i]})
		}
	}
}

// stop frees a job's slots and its ledger.
func (b *Broker) stop(j *job) {
	j.ended = true
	for _, p := range j.posts {
		end := func() { p.child.out.Put(wire.ToHost{Job: j.id, End: true}) }
		if h := j.home; h == nil || h.Outcome == "" || h.endedEarly || b.diskTrouble != "" {
			end()
			continue
		}
		// The child keeps its last reports until the disk has the end, but its slots are free.
		if j.home.acks = append(j.home.acks, end); !p.child.lender {
			p.child.out.Put(wire.ToHost{Job: j.id, Allot: &wire.Allot{}})
		}
	}
	clear(j.posts)
	clear(j.jurors)
	releaseAll(j.guests)
	j.level, j.jury = deque.NewHome(j.start.Spec.Policy, 0), nil
	if j.home != nil {
		j.home.exchange = nil
	}
	b.running = without(b.running, j)
	b.rebalance()
}
