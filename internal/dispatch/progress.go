package dispatch

import (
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
	p.Waiting = j.whyWaiting(status, &p)
	return p
}
