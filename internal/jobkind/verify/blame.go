package verify

import (
	"fmt"
	"slices"
)

// countWrongAnswers notes that the ballot b has outvoted so many of a host's answers. One wrong
// answer may be the program's own slip, so the first only undoes what rests on the host's word.
// The host is banned when wrong answers gather on it, and not on the others.
func (j *Jury) countWrongAnswers(host Host, wrong int, b *ballot) {
	if j.failed || slices.Contains(j.caught, host.ID) {
		return
	}
	firstTime := j.wrongAnswers[host.ID] == 0
	j.wrongAnswers[host.ID] += wrong
	outvoted := len(j.wrongAnswers)
	seen := len(j.seen)
	// Each tenth of the hosts that has been outvoted too makes slips likelier, and so allows one more.
	banAt := repeats + 10*(outvoted-1)/seen
	switch {
	case outvoted > 1 && 3*outvoted > seen:
		j.failAsNotDeterministic(fmt.Sprintf("%d of its %d hosts have each been outvoted%s",
			outvoted, seen, b.describeFirstError()))
	case j.wrongAnswers[host.ID] >= banAt:
		j.caught = append(j.caught, host.ID)
		j.out.Caught = append(j.out.Caught, host)
		j.Expel(host)
	case firstTime:
		j.out.Outvoted = append(j.out.Outvoted, host)
		j.doubt(host)
	}
}

// doubt undoes a host's unchecked claims, and warns of those that have reached the ledger and can't be undone.
func (j *Jury) doubt(host Host) {
	if n := j.unchecked[host.ID]; n > 0 {
		j.out.Doubt = fmt.Sprintf("%s proved unreliable after %d of its pieces had been accepted on spot checks alone",
			host.Name, n)
	}
	j.distrust(host)
}

// Expel removes a host that has been banned, by this jury or otherwise, with its runs, votes and unchecked claims.
func (j *Jury) Expel(host Host) {
	if !j.seen[host.ID] {
		return
	}
	j.removeHost(host.ID)
	j.doubt(host)
	for _, b := range j.ballots {
		j.endRunsOn(b, host.ID)
		b.votes = slices.DeleteFunc(b.votes, func(v vote) bool { return v.by.ID == host.ID })
		// If the host was the only voter, it chose the trial's steps, and that number may be a lie too.
		wasOnlyVoter := len(b.answers) > 0 && len(b.votes) == 0 && len(b.unmatched) == 0
		if wasOnlyVoter && !b.closed {
			j.restart(b, j.newTrial())
		}
		j.enqueue(b)
	}
}

// failAsNotDeterministic ends the job, and lifts the bans that it has caused.
func (j *Jury) failAsNotDeterministic(evidence string) {
	j.out.Pardoned = j.caught
	j.out.Caught = nil
	lastAdvice := "give the result an Equal method"
	if j.config.Equal {
		lastAdvice = "loosen the result's Equal method"
	}
	j.failJob("it isn't deterministic, so it can't be verified, and nobody is banned for it: " + evidence +
		"; seed random numbers from the piece, use no clock, changing global or order of a map, or " + lastAdvice)
}
