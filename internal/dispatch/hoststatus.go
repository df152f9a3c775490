package dispatch

import (
	"cmp"
	"slices"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// hostStatuses describes the hosts that lend their slots, and those that are paused.
func (d *Dispatcher) hostStatuses(address string) (lending, paused []wire.HostStatus) {
	for _, h := range d.hosts.Values() {
		if h.pause == "" {
			lending = append(lending, h.status(address))
		} else {
			paused = append(paused, h.status(address))
		}
	}
	slices.SortFunc(paused, byName)
	slices.SortFunc(lending, byName)
	return lending, paused
}

func byName(a, b wire.HostStatus) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

func (h *Host) status(address string) wire.HostStatus {
	terms := &h.placed.Terms
	s := wire.HostStatus{
		Name:       h.info.Name,
		ID:         h.info.ID,
		Broker:     address,
		Platform:   terms.Class.Platform(),
		Slots:      h.slots,
		Browser:    h.browser,
		CPU:        h.share,
		SlotMemory: terms.Memory,
		Commands:   commandsOf(terms.Features),
		Disk:       terms.Disk,
		Selective:  len(terms.Allow) > 0,
		Draining:   h.withdrawn && h.pause == "",
		Pause:      h.pause,
		Peers:      h.card != nil,
	}
	for _, p := range h.parts.Values() {
		s.Busy += p.busySlots() * p.job.placed.Need().Cores
		s.Frozen += p.long.Frozen
		s.Benched = s.Benched || p.unfit != nil
	}
	return s
}

// commandsOf words a host's features as its volunteer's flag --commands does.
func commandsOf(features wire.Features) string {
	switch {
	case features.Include(wire.NativeCommands):
		return "on"
	case features.Include(wire.Commands):
		return "wasm"
	}
	return "off"
}
