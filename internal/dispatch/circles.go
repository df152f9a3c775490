package dispatch

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// circle is hosts of one site, which share one job's chunks. A host stays in its circle, so that its coming or going
// concerns only those few, however large the job.
type circle struct {
	members []*hostPart
}

// shareData puts a job's hosts into circles, from its first chunk on. A job without data shows no host's address.
func (j *job) shareData() {
	if j.openCircles != nil {
		return
	}
	j.openCircles = map[string][]*circle{}
	for _, p := range j.hosts.Values() {
		p.joinCircle()
	}
}

// joinCircle puts the host in the first circle of its site that has room, if it takes links and its job has data.
func (p *hostPart) joinCircle() {
	open, site := p.job.openCircles, p.host.placed.Site
	if open == nil || p.host.card == nil || p.host.withdrawn {
		return
	}
	if len(open[site]) == 0 {
		open[site] = []*circle{{}}
	}
	p.circle = open[site][0]
	p.circle.members = append(p.circle.members, p)
	if len(p.circle.members) == limit.Circle {
		open[site] = open[site][1:]
	}
	p.job.d.changedCircles.Add(p.circle)
}

// leaveCircle takes the host out of its circle, if it is in one.
func (p *hostPart) leaveCircle() {
	c, open, site := p.circle, p.job.openCircles, p.host.placed.Site
	if c == nil {
		return
	}
	p.circle = nil
	if len(c.members) == limit.Circle {
		open[site] = append(open[site], c)
	}
	c.members = slices.DeleteFunc(c.members, func(member *hostPart) bool { return member == p })
	if len(c.members) == 0 && len(open[site]) == 1 {
		delete(open, site)
	}
	p.job.d.changedCircles.Add(c)
}

// leaveCircles spares a host that lends nothing more the work of a neighbour.
func (h *Host) leaveCircles() {
	for _, p := range h.parts.Values() {
		if p.circle != nil {
			p.leaveCircle()
			p.Put(wire.ToHost{Circle: &wire.Circle{}})
		}
	}
}

// announceCircles tells the members of each circle that has changed who is in it now.
func (d *Dispatcher) announceCircles() {
	for _, c := range d.changedCircles.Take() {
		var cards []mail.Card
		for _, p := range c.members {
			cards = append(cards, *p.host.card)
		}
		for _, p := range c.members {
			p.part.Put(wire.ToHost{Circle: &wire.Circle{Cards: cards}})
		}
	}
}
