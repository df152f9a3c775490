package dispatch

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// progressWeight is charged for each message of progress, against the bound on text that waits for a client.
const progressWeight = 64

func (j *ownJob) sendProgress() {
	if link := j.home.Link(); link != nil {
		link.Offer(wire.ToClient{Progress: new(j.progress())}, progressWeight, limit.Printed)
		j.missing = nil
	}
}

// explainUnsavedEnds tells clients why their jobs' ends don't come. Such a job has no runner left to send progress.
func (d *Dispatcher) explainUnsavedEnds() {
	for link, progress := range d.home.UnsavedEnds {
		link.Offer(wire.ToClient{Progress: &progress}, progressWeight, limit.Printed)
	}
}

// done is the job's progress, with what its kind has yet to record.
func (j *ownJob) done(status jobkind.Status) (leaves uint64, share float64) {
	return j.home.Mark.Leaves + status.Leaves, boundShare(j.home.Mark.Share + status.Share)
}

// boundShare is needed because a host's word on its share of a job may be any number.
func boundShare(share float64) float64 {
	if math.IsNaN(share) {
		return 0
	}
	return min(max(share, 0), 1)
}

func (j *ownJob) progress() wire.Progress {
	status := j.kind.Status(j.d.now(), 0)
	p := wire.Progress{
		Hosts:     j.usage().Hosts,
		HostsUsed: len(j.used),
		Steals:    j.stats.Steals,
		Requeued:  j.stats.Requeued,
		Backups:   j.stats.Backups,
		Missing:   j.missing,
		Open:      j.home.Mark.Open - min(j.home.Mark.Open, status.Leaves),
	}
	if len(j.used) <= wire.MaxUsed {
		p.Used = slices.Sorted(maps.Keys(j.used))
	}
	p.Leaves, p.Share = j.done(status)
	for _, platform := range j.d.usable.Platforms() {
		if !j.hasGuestFor(platform) {
			p.Lacking = append(p.Lacking, platform)
		}
	}
	p.Waiting = cmp.Or(j.home.DiskTrouble(), j.dataTrouble, status.Stuck, j.waitsForClient(), status.Waiting)
	isIdlePool := j.start.Spec.Pool && j.stats.Roots == 0
	if p.Waiting == "" && p.Hosts == 0 && !isIdlePool {
		p.Waiting = j.whyNoHosts(p.Leaves+p.Requeued > 0)
	}
	return p
}

func (j *ownJob) waitsForClient() string {
	switch {
	case j.home.Attached():
		return ""
	case len(j.missing) > 0:
		return "data is damaged or missing on the broker; run the program again, so that it can send that"
	case !j.home.Mark.Sealed && j.stats.Roots == 0:
		return "its client has more items to send"
	}
	return ""
}

func (j *ownJob) whyNoHosts(hasHadSome bool) string {
	switch {
	case j.d.usable.Empty() && hasHadSome:
		return "no hosts are connected at the moment"
	case j.d.usable.Empty():
		return "no hosts have joined yet; a volunteer starts one with `javelin host` and a host's invite"
	case j.home.Paused():
		return "results are piling up until the program takes them"
	}
	_, unsuited := j.placed.Need().Explain(&j.d.usable)
	return cmp.Or(j.unfitReason(), unsuited, j.lendersReason(), "other jobs have all the slots")
}

// lendersReason is a lending broker's word on why it has no slots for the job, if any has one.
func (j *job) lendersReason() string {
	for _, p := range j.lenders.Values() {
		if p.usage.Waiting != "" {
			return p.usage.Waiting
		}
	}
	return ""
}
