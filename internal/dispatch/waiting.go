package dispatch

import (
	"cmp"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// whyWaiting says why a job stands still, or nothing if it doesn't.
func (j *ownJob) whyWaiting(status jobkind.Status, p *wire.Progress) string {
	reason := cmp.Or(j.home.DiskTrouble(), j.dataTrouble, status.Stuck, j.waitsForClient(), status.Waiting)
	isIdlePool := j.start.Spec.Pool && j.stats.Roots == 0
	if reason == "" && p.Hosts == 0 && !isIdlePool {
		return j.whyNoHosts(p.Leaves+p.Requeued > 0)
	}
	return reason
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
