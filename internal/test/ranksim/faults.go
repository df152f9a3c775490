package ranksim

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/mail"
)

// Fault is something that goes wrong.
type Fault int

// The faults. Those before LosePackets happen to honest hosts.
const (
	// KillHosts kills up to three at once, and KillOne just one. Others take their places.
	KillHosts Fault = iota
	KillOne
	// CutOffHost has the home give up on a host that goes on talking to its neighbours.
	CutOffHost
	ReconnectHost
	AddHost
	RestartHome
	ReconnectClient
	CutLink
	// MuteLink loses all that goes one way over a link, and SlowLink delays it.
	MuteLink
	SlowLink
	// LosePackets has a host acknowledge what its neighbours send, and drop it.
	LosePackets
)

func (w *world) strike(fault Fault) {
	victim := w.hosts[w.random.IntN(len(w.hosts))]
	switch fault {
	case KillHosts:
		for range 1 + w.random.IntN(3) {
			w.kill(w.hosts[w.random.IntN(len(w.hosts))])
		}
	case KillOne:
		w.kill(victim)
	case CutOffHost:
		victim.loseBroker()
		victim.isCutOff = true
		w.addHost()
	case ReconnectHost:
		victim.reconnect()
	case AddHost:
		w.addHost()
	case RestartHome:
		w.startHome()
		for _, h := range w.hosts {
			h.reconnect()
		}
		w.client.reconnect()
	case ReconnectClient:
		w.client.reconnect()
	case LosePackets:
		victim.losesPackets = true
	default:
		w.strikeLink(fault)
	}
}

func (w *world) kill(victim *host) {
	victim.loseBroker()
	victim.stop()
	w.hosts = slices.DeleteFunc(w.hosts, func(h *host) bool { return h == victim })
	for _, wire := range w.wires {
		wire.hasEnded = wire.hasEnded || wire.to == victim
		wire.isClosed = wire.isClosed || wire.from == victim // what is on its way still arrives
	}
	w.addHost()
}

func (w *world) strikeLink(fault Fault) {
	live := slices.DeleteFunc(slices.Clone(w.wires), func(wire *wire) bool { return wire.isClosed || wire.hasEnded })
	if len(live) == 0 {
		return
	}
	victim := live[w.random.IntN(len(live))]
	switch fault {
	case CutLink:
		victim.frames = queue[mail.Frame]{}
		victim.isClosed = true
	case MuteLink:
		victim.isMute = true
	default:
		victim.delay = 300 * time.Millisecond
	}
}
