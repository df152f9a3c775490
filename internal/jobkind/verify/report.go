package verify

import (
	"errors"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
)

// ErrSplit is the one way in which a report can be malformed.
var ErrSplit = errors.New("a trial came back in parts")

// Parsed is a host's report, with the claim in it decoded and hashed.
// Give it to [Jury.Receive] at most once, since the jury keeps and changes the claim.
type Parsed struct {
	report lease.Report
	// At most one of these is set, and only if the report has an update whose tree is one node.
	claim *claim
	crash *lease.Failure // why the slot crashed; its Host is not filled in
}

// Read does the costly part of taking in a report: it decodes the claim and hashes it.
//
// Read needs nothing but the report: no Jury, no setting of the job, and not the sender. It changes
// nothing and may run on any goroutine, so a connection's reader can call it before taking the lock
// that guards the Jury. It accepts any report, and leaves all refusals to [Jury.Receive]. On a report
// of a job that isn't verified it only wastes time. The report must not be changed afterwards.
func Read(report lease.Report) Parsed {
	parsed := Parsed{report: report}
	u := report.Update
	if u == nil || len(u.Tree) != 1 {
		return parsed
	}
	node := u.Tree[0]
	crash := u.Yield.Fatal
	if node.Trouble != nil {
		crash = &node.Trouble.Last
	}
	switch {
	case crash != nil:
		parsed.crash = &lease.Failure{
			Index:  -1,
			Cause:  plain.Cut(guest.CrashCause(*crash), limit.Text),
			Stderr: plain.Cut(crash.Stderr, limit.Text),
		}
	case node.State == lease.Done:
		parsed.claim = readClaim(node.Data)
	}
	return parsed
}

// Report is [Read] followed by [Jury.Receive], for an owner that holds no lock.
func (j *Jury) Report(host string, report lease.Report) error { return j.Receive(host, Read(report)) }

// Receive takes in a report from the host with this ID. It decodes and hashes nothing.
// An error means that the host broke the protocol.
func (j *Jury) Receive(host string, parsed Parsed) error {
	h := j.hostByID[host]
	if h == nil {
		return nil // the host has been expelled, or was never admitted
	}
	report := parsed.report
	if u := report.Update; u != nil {
		if len(u.Tree) > 1 {
			return ErrSplit
		}
		if r := j.runs[u.ID]; r != nil && r.by.ID == host {
			j.endRun(r)
			j.handleOutcome(h, r, parsed)
		}
		j.order(host, lease.Order{Ack: report.Seq})
	}
	if report.Status != nil {
		j.handleStatus(h, report.Status)
	}
	return nil
}

// handleStatus takes in what a host holds, and how many more runs it wants.
func (j *Jury) handleStatus(h *attachedHost, s *lease.Status) {
	j.forgetAbsent(h.ID)
	j.resumeRuns(h, s.Held)
	for _, told := range s.Stakes {
		j.noteStake(h, told)
	}
	// Grants that the host had not received when it wrote s will meet part of what it wants.
	received := min(s.Got, h.granted)
	underway := int(min(h.granted-received, limit.Slots))
	// A host that asks for more than it can have slots would only hold pieces up.
	room := limit.Slots - len(h.runs)
	j.setDemand(h, max(0, min(s.Want-underway, room)))
}

// resumeRuns lets a host that has come back go on with the runs that are still wanted, and revokes the others.
func (j *Jury) resumeRuns(h *attachedHost, held []lease.ID) {
	for _, id := range held {
		r := j.runs[id]
		switch {
		case r == nil || r.by.ID != h.ID:
			j.order(h.ID, lease.Order{Revoke: []lease.ID{id}})
		case r.state == runLost:
			j.setRunState(r, runActive)
			r.stake = runStake{} // the same Status has those that still stand
			h.runs = append(h.runs, r)
		}
	}
}

// handleOutcome takes in how the run r ended: with a claim, with a crash, or with the piece handed back.
func (j *Jury) handleOutcome(h *attachedHost, r *run, parsed Parsed) {
	b := r.ballot
	j.changed = append(j.changed, b)
	u := parsed.report.Update
	if len(u.Tree) > 0 && u.Tree[0].State == lease.Kept {
		// The host would go on with the piece, under a new ID that no run has.
		j.order(h.ID, lease.Order{Revoke: []lease.ID{u.Tree[0].ID}})
	}
	switch {
	case parsed.crash != nil:
		b.lastActive = j.now
		b.crash = parsed.crash
		b.crash.Host = h.Name
		b.abstain(h.Host, 0)
	case parsed.claim != nil:
		b.lastActive = j.now
		v := vote{by: h.Host, claim: parsed.claim}
		for _, credit := range u.Yield.Credits {
			v.busy += credit.Busy
		}
		j.handleVote(h, r, v)
	}
}

// handleVote adds the vote that the run r has made to r's ballot, if it can be compared with the votes there.
func (j *Jury) handleVote(h *attachedHost, r *run, v vote) {
	b := r.ballot
	took := j.now - r.began
	h.longestRun = max(h.longestRun, took, 1)
	// No leaf took longer than the whole run, which the jury's clock may understate by one review.
	v.claim.Longest = min(v.claim.Longest, took+ReviewEvery)

	if j.ballotBytes+v.claim.size > 2*maxBacklog && v.claim.size > max(smallClaim, b.size()) {
		return // the piece is run again when there is room
	}
	j.ballotBytes += v.claim.size

	switch {
	case r.trial.Fixed && v.claim.Short:
		// The host was too slow to make all the steps, and suggests as many as it did make.
		b.abstain(h.Host, max(0, min(v.claim.Steps, r.trial.Steps-1)))
		return
	case !b.trial.Fixed:
		// This is the first claim, so all later runs must make as many steps.
		b.trial.Fixed = true
		b.trial.Steps = v.claim.Steps
	case !r.trial.Fixed && v.claim.Steps != b.trial.Steps:
		// The run began before the steps were fixed, and stopped elsewhere.
		return
	}
	class := j.classOf(h.Host)
	if b.class == "" {
		b.class = class
	}
	if b.class == class {
		b.unmatched = append(b.unmatched, v)
	}
}
