package tab

import (
	"reflect"
	"slices"
	"time"

	"github.com/javelin/javelin/host"
)

// statusEvery is also the heartbeat: the page answers each message, which a frozen one can't.
const statusEvery = time.Second

// activity is what a page's host is doing. volunteer.js has the words for each.
type activity string

const (
	connecting activity = "connecting"
	shutOut    activity = "shut out" // it has no broker, and Trouble says why
	idle       activity = "idle"
	unfit      activity = "unfit"    // it can't run the job that it was given, and Trouble says why
	starting   activity = "starting" // its program is being downloaded or compiled
	waiting    activity = "waiting"  // its job has no piece for it, as when a quorum lacks hosts
	computing  activity = "computing"
)

// stillConnecting is a host's trouble until its first try to join has failed.
const stillConnecting = "it is connecting"

// status is what a page shows. Contributed counts from the start of the visit.
type status struct {
	Activity    activity          `json:"activity"`
	Trouble     string            `json:"trouble,omitempty"`
	Jobs        []host.Job        `json:"jobs,omitempty"`
	Contributed host.Contribution `json:"contributed"`
}

// next returns the status that follows s.
func (s status) next(of host.Status, isStarting bool) status {
	next := status{Trouble: of.Trouble, Jobs: of.Jobs, Contributed: of.Contributed.Total()}
	isBusy := slices.ContainsFunc(of.Jobs, func(job host.Job) bool { return job.Busy > 0 })
	// A slot with short pieces is often between two of them.
	hasAdvanced := next.Contributed.Leaves > s.Contributed.Leaves
	switch {
	case isBusy, hasAdvanced && len(of.Jobs) > 0:
		next.Activity = computing
	case of.Trouble == stillConnecting:
		next.Activity = connecting
	case of.Broker == "":
		next.Activity = shutOut
	case len(of.Jobs) > 0 && isStarting:
		next.Activity = starting
	case len(of.Jobs) > 0:
		next.Activity = waiting
	case of.Trouble != "":
		next.Activity = unfit
	default:
		next.Activity = idle
	}
	return next
}

// sendStatuses keeps the page up to date until the visit ends. It confirms each pause after a last status.
func (v *visit) sendStatuses(h *host.Host, paused <-chan struct{}) {
	var shown status
	update := func() {
		next := shown.next(h.Status(), v.starting.Load() > 0)
		if reflect.DeepEqual(next, shown) {
			v.tell(toPage{}) // which spares an idle page's data
			return
		}
		shown = next
		v.tell(toPage{Status: &next})
	}
	tick := time.Tick(min(statusEvery, v.server.Timeout/3))
	update()
	for {
		select {
		case <-tick:
			update()
		case <-v.launched:
			update()
		case <-paused:
			update()
			v.tell(toPage{Paused: true})
		case <-v.ctx.Done():
			return
		}
	}
}
