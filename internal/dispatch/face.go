package dispatch

import (
	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// SetAbout takes in what the operator says about the network. Hosts hear of a new face at once,
// and of a researcher's purpose with each job.
func (d *Dispatcher) SetAbout(about membership.About) {
	isNewFace := about.Face != d.about.Face
	d.about = about
	if !isNewFace {
		return
	}
	for _, h := range d.hosts.Values() {
		h.sendFace()
	}
}

func (h *Host) sendFace() { h.link.Put(wire.ToHost{Face: new(h.d.about.Face)}) }
