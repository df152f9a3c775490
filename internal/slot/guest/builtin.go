//go:build !javelin_guest

package guest

import (
	"context"
	"errors"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// A job of commands has no Go program. Its host walks the items itself, in its own process, with the code that a guest uses.

// mostItems is as many as a client puts in one piece. It bounds what decoding a piece takes of the host's memory.
const mostItems = 1 << 15

// Doer computes an item. Once a method of the Leaf has returned false, what it returns is ignored.
type Doer func(ctx context.Context, leaf Leaf, item []byte) (result []byte, fault *Fault)

// ServeItems is Serve for a Map whose items and results are bytes.
func ServeItems(h Host, do Doer) {
	serve(h, func(s *server, job *Job) runner {
		kind, err := NewKind[item]()
		if err != nil || job.Mode != Map || job.Ranks != 0 {
			return refusal{s, errors.Join(errors.New("the job's commands aren't items"), err)}
		}
		s.settings.Deadline = 0 // a command's time is kept by its sandbox
		w := newWalk(s, kind, job)
		w.mayTellItems = false // each says for itself which it is
		w.ctx = context.WithValue(w.ctx, itemWalkKey{}, &itemWalk{w, do})
		return &itemWalk{w, do}
	})
}

type itemWalk struct {
	*walk[item, []byte]
	do Doer
}

type itemWalkKey struct{}

func (w *itemWalk) run(piece *lease.Node) {
	if count := ItemsOf(piece.Data).Count; count < 1 || count > mostItems {
		w.abort(lease.Failure{Index: -1, Cause: errDamaged.Error()})
		return
	}
	w.walk.run(piece)
}

type item []byte

// String is for a failure that the Doer had no part in.
func (item) String() string { return "a command" }

func (i item) Do(ctx context.Context) ([]byte, error) {
	w := ctx.Value(itemWalkKey{}).(*itemWalk)
	leaf := Leaf{w.walk}
	result, fault := w.do(ctx, leaf, i)
	switch {
	case fault == nil || w.abandoned.Load():
		return result, nil
	case fault.MayPass && !leaf.isLastTry():
		leaf.stumble(fault)
	}
	return nil, fault
}

// Leaf is the walk as the item that it is on sees it.
type Leaf struct{ w *walk[item, []byte] }

// Position is the item's in its job.
func (l Leaf) Position() int { return l.w.index + l.w.stack[0].next }

// IsVerified reports whether other hosts must make the same result. The item then has no tries, and saves nothing.
func (l Leaf) IsVerified() bool { return l.w.verified }

// IsKept reports whether the job keeps what its items print.
func (l Leaf) IsKept() bool { return l.w.settings.TellsItems }

// Saved returns the state that an earlier run of the item has saved, if any.
func (l Leaf) Saved() []byte { return l.w.saved }

// Publish hands in the results so far and offers the other items to thieves, since this one is taking
// long. It reports whether the item is still wanted here.
func (l Leaf) Publish() bool { return l.w.muted() || l.isAlone() || l.isolate() }

func (l Leaf) isAlone() bool { return !l.w.changed && len(l.w.top().todo()) == 1 }

func (l Leaf) isolate() bool {
	l.w.news.Within = true
	goOn := l.w.report(keepLeaf, true)
	l.w.abandoned.Store(!goOn)
	return goOn
}

// Save is work.Save. It reports whether the item is to go on here.
func (l Leaf) Save(state []byte) bool {
	w := l.w
	w.saved = state
	w.measure(w.Now())
	if w.muted() {
		return true
	}
	goOn := l.isolate()
	if goOn && w.reply.Yield {
		w.report(keepNothing, false)
		w.abandoned.Store(true)
		return false
	}
	return goOn
}

// isLastTry is never true in a verified job, whose home decides when enough hosts have stumbled.
func (l Leaf) isLastTry() bool {
	suspicion := suspectStep
	if l.w.trouble != nil {
		suspicion = max(suspicion, l.w.trouble.Suspicion)
	}
	return !l.w.verified && suspicion+1 >= suspectGuilty(l.w.settings.Tries)
}

// stumble hands the item back for another try, as if it had crashed its slot.
func (l Leaf) stumble(fault *Fault) {
	if l.w.verified || l.isAlone() || l.isolate() {
		l.w.call(&Call{Stumbled: &fault.Failure})
	}
	l.w.abandoned.Store(true)
}
