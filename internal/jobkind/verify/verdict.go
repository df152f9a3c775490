package verify

import (
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// convincingVotes is how many times in all the leading answer must come, if too few hosts are left for a clear lead.
	convincingVotes = 12
	// margin is the lead, in hosts drawn at random, that shows a fault to be the program's. If one
	// host in five lies, the liars get that lead once in some hundred thousand disputes.
	margin = 10
	// maxRunsForDissenters is the number of runs after which a ballot no longer waits for
	// dissenting hosts' repeats, since such a host might hand its runs back for ever.
	maxRunsForDissenters = 64
	// shortWait is how long a ballot waits for hosts that are about to ask for work.
	shortWait = 3 * time.Second
	// longWait is how long it waits for hosts that have left, and may come back.
	longWait = time.Minute
)

// consider moves a ballot on, after anything that bears on it.
func (j *Jury) consider(b *ballot) {
	if b.closed || j.failed {
		return
	}
	j.enqueue(b)
	waitingForClient := j.matchVotes(b)
	if waitingForClient {
		return
	}
	t := b.tally()
	if j.isDecided(b, t) {
		j.accept(b, t)
		return
	}
	if j.mayGoUnchecked(b) {
		err := j.acceptUnchecked(b)
		if err == nil {
			return
		}
	}
	switch {
	case j.cannotAgree(b, t):
		j.failAsNotDeterministic(fmt.Sprintf("%d hosts ran the same steps %d times, and got %d different outcomes%s",
			t.hosts(), len(b.votes), len(b.answers), b.describeFirstError()))
	case j.needsShorterTrial(b, t):
		j.restart(b, guest.Trial{Fixed: true, Steps: b.fewestSteps, Spread: b.trial.Spread, Budget: b.trial.Budget})
	case j.crashesEverywhere(b, t):
		j.blameCrash(b)
	case j.needsOtherClass(b, t):
		j.restart(b, j.newTrial())
	}
}

// isDecided reports whether the leading answer has won.
func (j *Jury) isDecided(b *ballot, t tally) bool {
	quorum := j.config.Quorum
	if !t.disputed() {
		if len(t.agreeing) >= b.hostsNeeded(t, quorum) {
			return true
		}
		// The extra hosts that a fatal error needs may not exist.
		return len(t.agreeing) >= quorum && b.awaited() == 0 && j.noHostLeft(b)
	}
	if t.confirmed < quorum || j.awaitsDissenter(b, t) {
		return false
	}
	lead := t.confirmed - len(t.dissenting)
	return lead >= 2 || (lead == 1 && t.agreeingVotes >= convincingVotes && j.noHostLeft(b))
}

// noHostLeft reports whether all hosts have had a part in b, or none of the others has taken one after a short wait.
func (j *Jury) noHostLeft(b *ballot) bool {
	return j.unaskedHosts(b) == 0 || (b.awaited() == 0 && j.now-b.lastActive > shortWait)
}

// awaitsDissenter is true while a host that disagrees is still making its
// repeats, which show whether its answer was a lie or a rare slip of the program.
func (j *Jury) awaitsDissenter(b *ballot, t tally) bool {
	if b.runsStarted >= maxRunsForDissenters {
		return false
	}
	for _, v := range t.dissenting {
		host := v.by.ID
		if v.count >= repeats || !j.hostByID[host].hasSlots() {
			continue
		}
		running := slices.ContainsFunc(b.runs, func(r *run) bool { return r.by.ID == host && r.state == runActive })
		if running || !b.rulesOut(host) {
			return true
		}
	}
	return false
}

// cannotAgree reports whether a dispute shows that the program isn't deterministic.
func (j *Jury) cannotAgree(b *ballot, t tally) bool {
	if !t.disputed() {
		return false
	}
	if len(t.dissenting) >= len(t.agreeing)+b.awaited()+margin {
		return true
	}
	noMajority := t.hosts() >= 3 && len(t.agreeing) <= len(t.dissenting)
	return (t.inconsistent >= 2 || noMajority) && j.exhausted(b)
}

// needsShorterTrial reports whether most hosts have abstained, or some have and there are no others to ask.
func (j *Jury) needsShorterTrial(b *ballot, t tally) bool {
	abstained := len(b.abstained)
	if b.singleStep() || abstained == 0 {
		return false
	}
	return abstained > t.hosts() || (j.unaskedHosts(b) == 0 && b.awaited() == 0)
}

// crashesEverywhere reports whether so many hosts have failed at a single step that the step is to blame.
func (j *Jury) crashesEverywhere(b *ballot, t tally) bool {
	if b.crash == nil || !b.singleStep() {
		return false
	}
	abstained := len(b.abstained)
	if abstained >= t.hosts()+b.awaited()+margin {
		return true
	}
	return abstained >= j.config.Quorum && abstained > t.hosts() && j.exhausted(b)
}

// needsOtherClass reports whether b's class has lost the hosts to finish b, while another class has a quorum.
func (j *Jury) needsOtherClass(b *ballot, t tally) bool {
	if b.class == "" || j.unaskedHosts(b) > 0 || !j.exhausted(b) {
		return false
	}
	if j.classSizes[b.class] >= max(j.config.Quorum, t.hosts()) {
		return false
	}
	for class, size := range j.classSizes {
		if class != b.class && size >= j.config.Quorum {
			return true
		}
	}
	return false
}

// exhausted reports whether b has had all the votes that it can get, even after a wait.
func (j *Jury) exhausted(b *ballot) bool {
	waited := j.now - b.lastActive
	if b.awaited() > 0 || waited < shortWait {
		return false
	}
	if j.unaskedHosts(b) > 0 {
		// Those hosts may just be busy, unless nothing is running at all.
		return waited > longWait && j.activeRuns == 0
	}
	hostMayReturn := j.lastDeparture != 0 && j.now-j.lastDeparture <= longWait
	return !hostMayReturn || waited > longWait
}

// blameCrash fails the step at which hosts crash. Only a guest can name the step's piece, so the ballot starts
// again with a trial that reports the crash without running the step. If even that crashes, the job fails.
func (j *Jury) blameCrash(b *ballot) {
	f := *b.crash
	f.Cause = "on each host that tried, " + f.Cause
	if b.trial.Crash == "" {
		j.restart(b, guest.Trial{Fixed: true, Crash: f.Cause})
		return
	}
	f.Index = -1
	f.Piece = ""
	f.Cause = "a piece failed outside Split, Do and Join: " + f.Cause
	j.fail(f)
}

// restart begins a ballot again with another trial. A claim that is in the
// draft already can't be checked by another trial, so it is undone instead.
func (j *Jury) restart(b *ballot, trial guest.Trial) {
	if b.entry != nil {
		j.distrust(b.entry.vote.by)
		return
	}
	j.revokeRuns(b)
	b.trial = trial
	b.class = ""
	b.lastActive = j.now
	b.answers = nil
	b.votes = nil
	b.unmatched = nil
	b.compared = 0
	b.abstained = nil
}

// accept closes b with its leading answer, credits the hosts that gave that, and blames the others.
func (j *Jury) accept(b *ballot, t tally) {
	j.closeBallot(b)
	var credits []lease.Credit
	for _, v := range t.agreeing {
		credits = append(credits, v.credit())
		j.out.Passed = append(j.out.Passed, v.by)
	}
	// In a spot check the entry's vote is the first, so its host comes first if it agrees.
	first := t.agreeing[0]
	switch {
	case b.entry == nil:
		j.addChecked(b, first.vote, credits)
	case first.by.ID == b.entry.vote.by.ID:
		b.entry.ballot = nil
		b.entry.checked = true
		b.entry.update.Yield.Credits = credits
		setBatchState(b.batch, batchPassed)
	default:
		j.distrust(b.entry.vote.by)
	}
	for _, dissenter := range t.dissenting {
		// Another platform's arithmetic is no lie, so only a host's own class can outvote it.
		sameClass := func(v voter) bool { return v.by.Class == dissenter.by.Class }
		if slices.ContainsFunc(t.agreeing, sameClass) {
			wrong := dissenter.count - b.votesFor(dissenter.by.ID, t.leading)
			j.countWrongAnswers(dissenter.by, wrong, b)
		}
	}
}

// addChecked puts in the draft the vote v, on which the ballot b has agreed.
func (j *Jury) addChecked(b *ballot, v vote, credits []lease.Credit) {
	e := j.newEntry(b, v)
	e.checked = true
	e.update.Yield.Credits = credits
	if j.draft.failed {
		return // if that failure is undone, the piece is pending again in the new draft
	}
	if err := j.addEntry(e); err != nil {
		j.failJob("a quorum of hosts agreed on a claim that is malformed; run the job with a larger one")
	}
}
