package guest

import (
	"errors"
	"strings"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
)

// Tether is the host's end of a guest in one job. It is passive: it turns the
// guest's calls into reports for the host's level, and that level's orders into
// replies. It names the pieces itself, so a guest can speak only of its own.
type Tether struct {
	Host string // the name to put on failures
	Mint *lease.Mint
	// Tries is as in the job's settings.
	Tries int

	granted *lease.Node // a piece that no reply has yet given to the guest
	held    *lease.Node // what the guest works on, unless that was revoked
	got     uint64      // counts the grants
	exact   int         // exact calls since held last changed; 0 if the latest call wasn't one
}

// Holds reports whether the guest has a piece, or is about to.
func (t *Tether) Holds() bool { return t.held != nil || t.granted != nil }

// Work returns the piece that the guest is on, or nil.
func (t *Tether) Work() []byte {
	if t.held == nil {
		return nil
	}
	return t.held.Data
}

// Held returns the ID of that piece, or zero.
func (t *Tether) Held() lease.ID {
	if t.held == nil {
		return lease.ID{}
	}
	return t.held.ID
}

// Obey takes in an order from the level.
func (t *Tether) Obey(o lease.Order) {
	if len(o.Revoke) > 0 {
		t.held = nil
		t.granted = nil
	}
	if o.Grant != nil {
		t.granted = o.Grant
		t.got++
	}
}

// Reply answers the guest's open call, unless it must wait for a piece.
func (t *Tether) Reply(publish, yield bool) (Reply, bool) {
	r := Reply{Piece: t.granted, Publish: publish, Yield: yield}
	if t.granted != nil {
		t.held = t.granted
		t.granted = nil
		t.exact = 0
	}
	return r, t.held != nil
}

// Report translates a call. printed is the end of what the guest printed since
// its previous one. A slot that is leaving asks for nothing more.
func (t *Tether) Report(c *Call, printed string, leaving bool) (lease.Report, error) {
	var r lease.Report
	switch {
	case c.Stumbled != nil:
		t.exact = 1 // the walk has made sure that the piece is one leaf
		r = t.Crashed(c.Stumbled.Cause, c.Stumbled.Stderr)
	case t.held != nil && c.Retry:
		r.Update = &lease.Update{ID: t.held.ID}
		t.held = nil
	case t.held != nil && len(c.Tree) > 0:
		var err error
		r.Update, err = t.update(c, printed)
		if err != nil {
			return r, err
		}
		t.exact = 0
	}
	switch {
	case !c.Exact:
		t.exact = 0
	case !c.Within || t.exact == 0:
		t.exact++
	}
	r.Status = &lease.Status{Got: t.got}
	if !t.Holds() && !leaving {
		r.Status.Want = 1
	}
	return r, nil
}

// update gives new IDs to the nodes of a call's tree, and makes the one that the guest kept its held piece.
func (t *Tether) update(c *Call, printed string) (*lease.Update, error) {
	u := &lease.Update{ID: t.held.ID, Tree: c.Tree}
	u.Yield = lease.Yield{Outputs: c.Outputs, Leaves: c.Leaves, Share: c.Share, Longest: c.Longest}
	if c.Busy > 0 {
		u.Yield.Credits = []lease.Credit{{Busy: c.Busy}}
	}
	var kept *lease.Node
	for i := range u.Tree {
		n := &u.Tree[i]
		n.ID = t.Mint.Next()
		n.Mute = 0
		n.Holder = ""
		n.Stolen = false
		n.Priority = 0
		if n.State != lease.Kept {
			continue
		}
		if kept != nil {
			return nil, errors.New("the guest kept two pieces")
		}
		kept = n
	}
	if len(c.Failures) > 1 {
		printed = "" // there is no telling whose it is
	}
	for _, f := range c.Failures {
		encoded, err := cbor.Marshal(t.sign(f, printed))
		if err != nil {
			return nil, err
		}
		u.Yield.Failures = append(u.Yield.Failures, encoded...)
	}
	if c.Commit != nil {
		u.Yield.Commits = []lease.Commit{*c.Commit}
	}
	if c.Fatal != nil {
		u.Yield.Fatal = new(t.sign(*c.Fatal, printed))
	}
	// More would not fit in the host's own report.
	if u.Size() > limit.State+limit.Value+4*limit.Page {
		return nil, errors.New("the guest's report is too large")
	}
	t.held = kept
	return u, nil
}

// sign adds the host's name and the printed text to a failure, and cuts its texts to their limits.
// The verdict on a crash already has a name and a text, from the host where the piece crashed.
func (t *Tether) sign(f lease.Failure, printed string) lease.Failure {
	if f.Host == "" {
		f.Host = t.Host
		f.Stderr = printed + f.Stderr
	}
	f.Host = plain.Cut(f.Host, 256)
	f.Piece = plain.Cut(f.Piece, limit.Text)
	f.Cause = plain.Cut(f.Cause, limit.Text)
	f.Stderr = plain.Cut(f.Stderr, 2*limit.Text)
	return f
}

const everyTry = "on every try, "

// CrashCause is the cause of one crash, without what a verdict on several would add.
func CrashCause(last lease.Failure) string { return strings.TrimPrefix(last.Cause, everyTry) }

// Crashed reports that the guest died by its own doing. Its piece goes back
// under suspicion or, if nothing can be learned from another try, ends the job.
func (t *Tether) Crashed(cause, stderr string) lease.Report {
	held := t.held
	if held == nil {
		return lease.Report{}
	}
	t.held = nil
	level := suspicion(held)
	if t.exact > 0 {
		level = max(level, suspectStep)
	}
	level++
	last := t.sign(lease.Failure{Index: -1, Cause: everyTry + cause}, stderr)
	trouble := &lease.Trouble{Suspicion: level, Survived: max(t.exact-1, 0), Last: last, Fresh: true}
	if held.Trouble != nil {
		trouble.Tried = held.Trouble.Tried
	}
	next := lease.Node{ID: t.Mint.Next(), State: lease.Given, Data: held.Data, Trouble: trouble}
	u := &lease.Update{ID: held.ID, Tree: []lease.Node{next}}
	if level >= suspectHopeless(t.Tries) {
		last.Cause = "a piece failed outside Split, Do and Join: on every try, " + cause
		u.Tree[0] = lease.Node{ID: next.ID, State: lease.Done}
		u.Yield.Fatal = &last
	}
	return lease.Report{Update: u}
}
