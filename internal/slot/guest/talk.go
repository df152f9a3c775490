package guest

import (
	"errors"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// pause runs between two steps. It reports whether the walk goes on.
func (w *walk[W, R]) pause() bool {
	if w.alarmed.Swap(false) {
		w.Alarm(longStep, func() { w.alarmed.Store(true) })
	}
	now := w.Now()
	if w.measure(now); w.trial != nil {
		return w.pauseTrial(now)
	}
	exact := w.watched == suspectStep
	switch {
	case w.changed && (exact || w.reportDue(now, w.outputs.Len()+len(w.news.Failures) > 0)):
		if !w.report(keepAll, exact) {
			return false
		}
	case exact || w.listenDue(now):
		// The last reply may have asked already.
		if (exact || !w.mustPublish()) && !w.tell(&Call{Exact: exact}) {
			return false
		}
	default:
		w.refuel(now)
		return true
	}
	return w.obey()
}

func (w *walk[W, R]) mustPublish() bool {
	return w.reply.Publish && w.watched == 0 && !w.muted() && w.canHalve()
}

// obey does what the last reply asked, and readies the next steps.
func (w *walk[W, R]) obey() bool {
	if !w.reply.Yield && w.mustPublish() {
		w.demanded = w.Now()
		if !w.report(keepHalf, false) {
			return false
		}
	}
	if w.reply.Yield {
		w.report(keepNothing, false)
		return false
	}
	w.refuel(w.Now())
	return true
}

// isolateLeaf publishes all but the leaf that is about to run, so that a steal
// never waits for it, and a crash is its fault alone.
func (w *walk[W, R]) isolateLeaf() bool {
	w.method = ""
	w.careful = max(w.careful-1, 0)
	var goOn bool
	if alone := !w.changed && len(w.stack) == 1 && len(w.stack[0].todo()) == 1; alone || w.muted() {
		goOn = w.tell(&Call{Exact: alone})
	} else {
		goOn = w.report(keepLeaf, true)
	}
	if w.care = 0; goOn && w.reply.Yield {
		w.report(keepNothing, false)
		return false
	}
	w.refuel(w.Now())
	return goOn
}

func (w *walk[W, R]) tell(c *Call) bool {
	goOn := w.call(c)
	w.called = w.Now()
	w.listened.Store(int64(w.called))
	return goOn
}

func (w *walk[W, R]) report(how keep, exact bool) bool {
	began := w.Now()
	tree, err := w.cut(how)
	if err != nil {
		w.giveUp(err)
		return false
	}
	w.didReport(began, w.Now())
	return w.send(tree, exact)
}

func (w *walk[W, R]) send(tree []lease.Node, exact bool) bool {
	c := w.news
	c.Tree, c.Outputs, c.Exact = tree, w.outputs.Bytes(), exact
	if c.Leaves > 0 {
		c.Longest, w.longest = max(w.longest, 1), 0
	}
	w.news, w.changed = Call{}, false
	defer w.outputs.Reset()
	return w.tell(&c)
}

// finish reports the piece done, with the results that a Run has collected.
func (w *walk[W, R]) finish(results []R) {
	w.measure(w.Now())
	done := lease.Node{State: lease.Done}
	if w.mode == Run {
		var err error
		if done.Data, err = w.encodeResults(results); err != nil {
			w.giveUp(err)
			return
		}
	}
	w.send([]lease.Node{done}, false)
}

// unsendable is a value, or a stack, that can't be encoded.
type unsendable struct{ lease.Failure }

func (u unsendable) Error() string { return u.Cause }

func (w *walk[W, R]) giveUp(err error) {
	u, ok := errors.AsType[unsendable](err)
	if !ok {
		u.Failure = lease.Failure{Index: -1, Cause: err.Error()}
	}
	w.abort(u.Failure)
}
