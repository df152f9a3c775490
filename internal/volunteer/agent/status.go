package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/host"
)

// Status is what a volunteer is told. Its JSON is public.
type Status struct {
	// State is working, idle, waiting (for a broker), suspended (by the volunteer's terms), draining or stopped.
	State string `json:"state"`
	// Reason says why nothing runs.
	Reason   string   `json:"reason,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	// Paused says that the volunteer has paused the host by hand.
	Paused bool `json:"paused,omitempty"`
	host.Status
	Slots      int   `json:"slots"`
	CPU        int   `json:"cpu_percent"`
	SlotMemory int64 `json:"slot_memory"`
	// Error is why the command that this answers failed.
	Error string `json:"error,omitempty"`
}

func (a *agent) status(h host.Status, err error) Status {
	s := Status{Status: h, Warnings: a.warnings(), Slots: a.terms.Slots, CPU: a.terms.Share, SlotMemory: a.terms.Memory}
	s.Paused = a.earlier.Paused
	s.Contributed = a.earlier.Contributed.With(h.Contributed)
	if h.Broker == "" {
		s.Network = cmp.Or(h.Network, a.earlier.Network)
	}
	if err != nil {
		s.Error = err.Error()
	}
	if h.PeersReason != "" {
		s.Warnings = append(s.Warnings, "it can't take direct links, so all traffic goes by the broker: "+h.PeersReason)
	}
	if s.Jobs == nil {
		s.Jobs = []host.Job{}
	}
	switch {
	case a.drained != nil:
		s.State = "draining"
		s.Reason = a.reason
	case a.reason != "":
		s.State = "suspended"
		s.Reason = a.reason
	case len(h.Jobs) > 0 && h.Broker == "":
		s.State = "working"
		s.Warnings = append(s.Warnings, "it has no broker, and keeps its results meanwhile: "+h.Trouble)
	case len(h.Jobs) > 0:
		s.State = "working"
	case h.Broker == "":
		s.State = "waiting"
		s.Reason = "it has no broker: " + h.Trouble
	case h.Fetching != "":
		s.State = "idle"
		s.Reason = "it is downloading the program " + h.Fetching
	case h.Trouble != "":
		s.State = "idle"
		s.Reason = h.Trouble
	case len(a.terms.Allow) > 0:
		s.State = "idle"
		s.Reason = fmt.Sprintf("the network has no work from %s, by invite name or id", strings.Join(a.terms.Allow, " or "))
	default:
		s.State = "idle"
		s.Reason = "the network has no work for it"
	}
	return s
}

func (a *agent) warnings() []string {
	warnings := slices.Clone(a.blind)
	if a.cramped != "" {
		warnings = append(warnings, a.cramped)
	}
	if a.unsaved != nil {
		warnings = append(warnings, fmt.Sprintf("a restart would forget the latest pause, resume and contributions: %v; "+
			"the agent tries again each minute", a.unsaved))
	}
	return warnings
}

// Stopped is the status of a folder whose agent isn't running.
func Stopped(dir string) (Status, error) {
	stored, err := readState(dir)
	s := Status{State: "stopped", Reason: "no agent is running in " + dir + "; `javelin host` starts one"}
	s.Jobs = []host.Job{}
	s.Contributed = stored.Contributed.With(nil)
	s.Network = stored.Network
	s.Paused = stored.Paused
	if stored.Paused {
		s.Reason += ", paused"
	}
	return s, err
}

// Ready fails while the agent in dir would work, but has no broker.
func Ready(ctx context.Context, dir string) error {
	s, err := Tell(ctx, dir, Ask)
	if err != nil || s.Broker == "" && s.State != "suspended" {
		return errors.New("no broker")
	}
	return nil
}
