package dispatch

import (
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// SetAbout takes in what the operator says about the network. Hosts hear at once of a new face,
// and of new purposes for the jobs that they have.
func (d *Dispatcher) SetAbout(about membership.About) {
	before := d.about
	d.about = about
	for _, h := range d.hosts.Values() {
		if about.Face != before.Face {
			h.sendFace()
		}
		for _, p := range h.parts.Values() {
			researcher := p.job.start.Researcher
			if purpose := about.Purposes[researcher]; purpose != before.Purposes[researcher] {
				p.Put(wire.ToHost{Purpose: &purpose})
			}
		}
	}
}

func (h *Host) sendFace() { h.link.Put(wire.ToHost{Face: new(h.d.about.Face)}) }
