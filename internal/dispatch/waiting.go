package dispatch

import (
	"cmp"
	"fmt"

	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// whyWaiting says why a job stands still, or nothing if it doesn't.
func (j *ownJob) whyWaiting(status jobkind.Status, p *wire.Progress) string {
	if status.Waiting != "" {
		status.Waiting = cmp.Or(j.tooLargeReason(), status.Waiting)
	}
	reason := cmp.Or(j.home.DiskTrouble(), j.dataTrouble, status.Stuck, j.waitsForClient(), status.Waiting)
	isIdlePool := j.start.Spec.Pool && j.stats.Roots == 0
	if reason != "" || isIdlePool {
		return reason
	}
	frozen, areAll := j.ledger.Frozen()
	switch {
	case p.Hosts == 0 && frozen > 0:
		return j.whyNoHosts() + "; " + wordFrozen(frozen) + " kept"
	case p.Hosts == 0:
		return j.whyNoHosts()
	case areAll:
		return wordFrozen(frozen) + " on hosts that are paused, away or at other jobs, and will be started again elsewhere if that lasts"
	}
	return ""
}

func wordFrozen(leaves int) string {
	if leaves == 1 {
		return "1 unfinished leaf is"
	}
	return fmt.Sprint(leaves, " unfinished leaves are")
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

func (j *ownJob) whyNoHosts() string {
	switch {
	case j.d.usable.Empty():
		const none = "no hosts are connected at the moment; a volunteer starts one with `javelin host` and a host's invite"
		return cmp.Or(j.d.pausedReason(), j.lendersReason(), none)
	case j.home.Paused():
		return "results are piling up until the program takes them"
	}
	_, unsuited := j.placed.Need().Explain(&j.d.usable)
	if paused := j.d.pausedReason(); unsuited != "" && paused != "" {
		unsuited += " (" + paused + ")"
	}
	return cmp.Or(j.unfitReason(), unsuited, j.tooLargeReason(), j.lendersReason(), "other jobs have all the slots")
}

func (j *ownJob) tooLargeReason() string {
	if !j.traits.AllAtOnce || j.mayFit() {
		return ""
	}
	const reason = "the ranks need %s each, and the whole network lacks room for them; add hosts, or lower client.Memory"
	return fmt.Sprintf(reason, limit.MiB(j.start.Spec.Memory))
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
