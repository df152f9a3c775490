package guest

import (
	"bytes"
	"math"
	"time"

	wireframe "github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// Trial heads each piece of a verified job. The walk then reports just once, and
// gives away all that is left. That report, the claim, depends on nothing but the
// piece, Spread and the number of steps, so another slot can make the same.
//
// A claim travels as the piece's result: a framed Call, with its Steps.
type Trial struct {
	// Fixed asks for just Steps steps. Otherwise the walk stops after Budget.
	Fixed  bool          `cbor:"1,keyasint,omitempty"`
	Steps  int           `cbor:"2,keyasint,omitempty"`
	Budget time.Duration `cbor:"3,keyasint,omitempty"`
	// Spread cuts what is left into many pieces, and not two.
	Spread bool `cbor:"4,keyasint,omitempty"`
	// Crash, unless empty, fails the first step with this cause, without running it.
	Crash string `cbor:"5,keyasint,omitempty"`
}

const (
	// A walk that follows another's steps gives up after this many budgets, since their number may be a lie.
	followFor = 20
	// A claim ends at claimOutputs bytes of results, or at claimFailures failures.
	claimOutputs  = 4 * limit.Page
	claimFailures = 32
	// A walk that follows another's steps may have this many times as much of each.
	followRoom = 8
)

// trial is a slot's progress in a Trial.
type trial struct {
	Trial
	pace  *pace // nil until a walk has begun
	began time.Duration
	short bool // the walk gave up before it had made the steps that were asked for
}

// openTrial takes the head off a verified job's piece. If that is damaged, so is the rest.
func (s *server) openTrial(piece *lease.Node) {
	s.trial = &trial{began: s.Now()}
	s.trial.Trial, piece.Data, _ = wireframe.Next[Trial](piece.Data)
}

// seal wraps a walk's report as the result of its piece.
func (t *trial) seal(claim *Call) *Call {
	if p := t.pace; p != nil {
		claim.Steps = p.steps + p.issued - p.fuel
		claim.Short = t.short
	}
	var buf bytes.Buffer
	_ = wireframe.Append(&buf, claim) // a plain struct
	done := lease.Node{State: lease.Done, Data: buf.Bytes()}
	return &Call{Tree: []lease.Node{done}, Leaves: claim.Leaves, Longest: claim.Longest}
}

// beginTrial readies the walk for its trial, and reports whether the walk goes on.
func (w *walk[W, R]) beginTrial() bool {
	// Muted, so that work.Save reports nothing.
	w.begin(w.Now(), 0, math.MaxInt64/2)
	w.trial.pace = &w.pace
	if w.trial.Crash == "" || w.finished() {
		return true
	}
	w.pace.steps = 1
	return w.fail(lease.Failure{Cause: w.trial.Crash})
}

// pauseTrial is pause in a trial.
func (w *walk[W, R]) pauseTrial(now time.Duration) bool {
	t, steps := w.trial, w.pace.steps
	w.careful = 0
	w.care = 0
	over := func(budgets time.Duration, room int) bool {
		return now-t.began > budgets*t.Budget ||
			w.outputs.Len() >= room*claimOutputs || len(w.news.Failures) >= room*claimFailures
	}
	switch {
	case steps == 0 && !w.canHalve(): // a claim must get somewhere
	case t.Fixed && steps >= t.Steps, !t.Fixed && steps > 0 && over(1, 1):
		return w.claim()
	case t.Fixed && t.Steps > 0 && over(followFor, followRoom):
		t.short = true
		return w.claim()
	case t.Spread && !t.Fixed && w.canHalve():
		return w.claim()
	}
	if now-w.called >= longStep {
		goOn := w.tell(&Call{})
		if !goOn {
			return false
		}
		if w.reply.Yield {
			w.tell(&Call{Retry: true})
			return false
		}
	}
	w.refuel(w.Now())
	if t.Fixed || t.Spread {
		w.fuel = max(1, min(w.fuel, t.Steps-steps))
		w.issued = w.fuel
	}
	return true
}

// claim ends a trial midway, and so returns false.
func (w *walk[W, R]) claim() bool {
	how := keepAll
	if w.canHalve() {
		how = keepHalf
		if w.trial.Spread && len(w.top().todo()) > 0 {
			how = keepLeaf
		}
	}
	if tree, err := w.cut(how); err != nil {
		w.giveUp(err)
	} else {
		w.send(tree, false)
	}
	return false
}
