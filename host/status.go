package host

import (
	"cmp"
	"maps"
	"time"

	"github.com/javelin/javelin/internal/protocol/membership"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/peer"
)

// Status is what a host is doing. Its JSON is public.
type Status struct {
	Name   string `json:"name"`
	ID     string `json:"id"`
	Runner string `json:"runner"`
	// Commands are those that it runs. CommandsReason says why that is less than its volunteer allows, and how to mend it.
	Commands       Commands `json:"commands,omitempty"`
	CommandsReason string   `json:"commands_reason,omitempty"`
	// Peers is the volunteer's choice. PeerAddress is where the host takes direct links, or else PeersReason says why it can't.
	Peers       peer.Mode `json:"peers,omitempty"`
	PeerAddress string    `json:"peer_address,omitempty"`
	PeersReason string    `json:"peers_reason,omitempty"`
	// Traffic counts from the host's start.
	Traffic wire.Traffic `json:"traffic,omitzero"`
	// Broker is empty while the host has none.
	Broker string `json:"broker"`
	// Network is what its operator says about it.
	Network membership.Face `json:"network,omitzero"`
	// Jobs are those that have slots, or frozen leaves.
	Jobs        []Job         `json:"jobs"`
	Contributed Contributions `json:"contributed"`
	// Fetching, unless empty, is a program that the host is downloading.
	Fetching string `json:"-"`
	// Trouble is why the host has no broker, or can't run a job that it has been given.
	Trouble string `json:"-"`
}

// Job is a host's part in a job. The researcher is the one who signed its program.
type Job struct {
	Program    string `json:"program"`
	Researcher string `json:"researcher"`
	Purpose    string `json:"purpose,omitempty"`
	Slots      int    `json:"slots"`
	Busy       int    `json:"busy"`
	// Frozen counts the leaves that stand still in memory.
	Frozen int `json:"frozen,omitempty"`
}

// Status may be called at any time.
func (h *Host) Status() Status {
	h.update(func(now time.Duration) {
		h.measureAllCPU()
		h.scheduler.CountTime(now)
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	status := Status{
		Name:           h.label(),
		ID:             h.names.Member.ID,
		Runner:         string(h.config.Runner),
		Commands:       h.config.Commands,
		CommandsReason: h.whyNoNativeCommands,
		Peers:          h.config.Peers.Mode,
		PeerAddress:    h.peers.Address(),
		Traffic:        h.traffic(),
		Network:        h.face,
		Contributed:    maps.Clone(h.contributed),
	}
	if err := h.peers.Trouble(); err != nil {
		status.PeersReason = err.Error()
	}
	connected := h.uplink != nil
	if connected {
		status.Broker = h.names.Broker()
	} else {
		status.Trouble = cmp.Or(h.trouble, "it is connecting")
	}
	for _, job := range h.scheduler.Jobs() {
		program := plain.Line(job.Program, 64)
		if job.Fetching {
			status.Fetching = program
		}
		if job.Slots > 0 || job.Frozen > 0 {
			status.Jobs = append(status.Jobs, Job{
				Program:    program,
				Researcher: job.Researcher,
				Purpose:    membership.BoundPurpose(job.Purpose),
				Slots:      job.Slots,
				Busy:       job.Busy,
				Frozen:     job.Frozen,
			})
		} else if job.Trouble != "" && connected {
			status.Trouble = "it can't run " + program + ": " + job.Trouble
		}
	}
	return status
}
