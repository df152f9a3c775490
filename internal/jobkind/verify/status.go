package verify

import (
	"fmt"
	"slices"

	"github.com/javelin/javelin/deque"
)

// Stats returns the Size, Spare, Requeued and Backups that the ledger's own figures leave out.
func (j *Jury) Stats() deque.Stats {
	s := j.stats
	s.Size = j.draft.level.Stats().Size + j.draft.size + j.ballotBytes
	s.Spare = len(j.mayWantRuns) > 0 || j.mayOpenBallot()
	return s
}

// Ahead is the progress that the ledger doesn't have yet.
func (j *Jury) Ahead() (leaves uint64, share float64) { return j.draft.leaves, j.draft.share }

// Leases returns one run for each of the oldest ballots that have any, at most n.
func (j *Jury) Leases(n int) []deque.Lease {
	var all []deque.Lease
	for _, b := range j.ballots {
		i := slices.IndexFunc(b.runs, func(r *run) bool { return r.state != runLost })
		if i >= 0 && len(all) < n {
			r := b.runs[i]
			all = append(all, deque.Lease{Child: r.by.Name, Age: j.now - r.began, Backups: b.backups})
		}
	}
	return all
}

// Idle lists the hosts with free slots while the job has work and nothing runs. The job can't use those slots.
func (j *Jury) Idle() (ids []string) {
	hasWork := j.openBallots > 0 || j.draft.level.Pending() > 0
	if j.activeRuns > 0 || !hasWork {
		return nil
	}
	for _, h := range j.idleHosts {
		ids = append(ids, h.ID)
	}
	return ids
}

// Waiting says why the job stands still, if that is for want of hosts or of its client.
func (j *Jury) Waiting() string {
	if j.activeRuns > 0 || len(j.hosts) == 0 {
		return ""
	}
	if len(j.comparisons) > 0 {
		return "its program must compare two results with their Equal method, so it has to be running"
	}
	kind := " of the same platform"
	if j.config.Equal {
		kind = ""
	}
	if most := j.largestClass(); most < j.config.Quorum {
		return fmt.Sprintf("too few hosts for a quorum: it needs %d%s, and has %d", j.config.Quorum, kind, most)
	}
	if slices.ContainsFunc(j.ballots, j.lacksTieBreaker) {
		return fmt.Sprintf("its hosts disagree on a piece, and it needs another host%s to settle that", kind)
	}
	if i := slices.IndexFunc(j.ballots, j.lacksAbleHosts); i >= 0 {
		why := j.ballots[i].describeAbstention()
		return fmt.Sprintf("too few hosts for a quorum: %s, so it needs another host%s", why, kind)
	}
	return ""
}

// largestClass returns the most hosts that can check each other.
func (j *Jury) largestClass() int {
	most := 0
	for _, n := range j.classSizes {
		most = max(most, n)
	}
	return most
}

// lacksTieBreaker is true of a disputed ballot that every host has had a part in.
func (j *Jury) lacksTieBreaker(b *ballot) bool {
	return !b.closed && b.tally().disputed() && j.unaskedHosts(b) == 0
}

// lacksAbleHosts is true of a ballot that every host has tried, though some couldn't finish.
func (j *Jury) lacksAbleHosts(b *ballot) bool {
	if b.closed || len(b.abstained) == 0 || len(b.votes) == 0 {
		return false
	}
	return j.unaskedHosts(b) == 0 && j.now-b.lastActive > shortWait
}
