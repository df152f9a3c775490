package dispatch

import (
	"slices"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// maxRelayed bounds the jobs of other brokers that this one lends its hosts to. They don't count against its own.
const maxRelayed = 768

// Parent is one connection on which this broker lends its hosts to a primary.
type Parent struct {
	d       *Dispatcher
	address string
	link    wire.Outbox[wire.FromHost]
	// censusVersion is that of the census which it was last sent.
	censusVersion uint64
}

// LenderHello is what to say to the primary at an address.
func (d *Dispatcher) LenderHello(address string) *wire.LenderHello {
	hello := &wire.LenderHello{
		Secondary:    d.config.Secondary,
		Jobs:         map[wire.JobID]int{},
		ChecksScores: true,
		Features:     wire.AllFeatures,
	}
	for _, j := range d.relayedJobs() {
		if d.config.Secondary || j.parentAddress == address {
			hello.Jobs[j.id] = 0
		}
	}
	return hello
}

// RelaysFor reports whether the broker has a job that it last heard of from this address.
func (d *Dispatcher) RelaysFor(address string) bool {
	return slices.ContainsFunc(d.relayedJobs(), func(j *relayedJob) bool { return j.parentAddress == address })
}

// AddParent starts a link to a primary that has welcomed this broker.
func (d *Dispatcher) AddParent(address string, link wire.Outbox[wire.FromHost]) *Parent {
	p := &Parent{d: d, address: address, link: link}
	d.parents = append(d.parents, p)
	d.sendCensus()
	return p
}

// Leave notes that the link is broken. Its jobs go on for a while, and their reports wait.
func (p *Parent) Leave() {
	d := p.d
	d.parents = slices.DeleteFunc(d.parents, func(other *Parent) bool { return other == p })
	for _, j := range d.relayedJobs() {
		if j.parent == p {
			j.unlink()
		}
	}
}

func (d *Dispatcher) sendCensus() {
	var census *wire.Census
	for _, p := range d.parents {
		if p.censusVersion == d.lent.Version() {
			continue
		}
		if census == nil {
			census = d.lent.Message()
		}
		p.censusVersion = d.lent.Version()
		p.link.Put(wire.FromHost{Census: census})
	}
}

// Hear takes in a message from the primary.
func (p *Parent) Hear(msg wire.ToHost) {
	if msg.Start != nil {
		p.hearStart(msg.Job, msg.Start)
	}
	j := p.d.relayedJob(msg.Job)
	switch {
	case j == nil:
	case msg.End && (j.parent == p || j.parent == nil):
		j.end()
	case j.parent == p:
		j.hear(msg)
	}
}

// hearStart links a job to this parent. Of two claims to one job, the one with the higher epoch wins.
func (p *Parent) hearStart(id wire.JobID, start *wire.Start) {
	d := p.d
	j := d.relayedJob(id)
	owner, epoch, known := d.home.Known(id)
	if j != nil {
		owner, epoch, known = j.start.Owner, j.start.Epoch, true
	}
	switch {
	case !known:
	case owner != start.Owner: // or knowing a job's id would be enough to end it
		return
	case epoch > start.Epoch || epoch == start.Epoch && j == nil:
		p.link.Put(wire.FromHost{Job: id, Superseded: epoch})
		return
	case j == nil:
		d.home.Supersede(id)
	case epoch < start.Epoch || !j.agreesWith(start):
		j.end()
		j = nil
	}
	if j == nil && d.relayed >= maxRelayed {
		return
	}
	if j == nil {
		j = d.startRelaying(id, *start)
	}
	j.link(p)
}

// agreesWith is false if the work here rests on what the home has since given up:
// a class of host, or a score that it lost in going back to a back-up.
func (j *relayedJob) agreesWith(start *wire.Start) bool {
	return j.start.Spec.Class == start.Spec.Class && !jobkind.Outscores(j.start.Scores, start.Scores)
}
