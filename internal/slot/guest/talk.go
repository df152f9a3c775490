package guest

import (
	"errors"
	"runtime"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// pause runs between two steps. It reports whether the walk goes on.
func (w *walk[W, R]) pause() bool {
	rang := w.alarmed.Swap(false)
	if rang {
		w.Alarm(longStep, func() { w.alarmed.Store(true) })
	}
	now := w.Now()
	if w.Alarm != nil && now >= w.giveWayAt {
		now = w.giveWay(now)
	}
	w.measure(now)
	if w.trial != nil {
		return w.pauseTrial(now)
	}
	exact := w.watched == suspectStep
	streaming := w.outputs.Len()+len(w.news.Failures) > 0
	goOn := true
	switch {
	case w.changed && (exact || w.reportDue(now, streaming)):
		goOn = w.report(keepAll, exact)
	case !exact && !w.listenDue(now):
		w.refuel(now)
		return true
	case exact || !w.mustPublish(): // if the last reply has asked for work, there is no need to ask for news
		goOn = w.tell(&Call{Exact: exact})
	}
	if !goOn {
		return false
	}
	return w.obey()
}

// giveWay lets the collector run, and returns the time. On the walk's one core it would wait up to 10 ms for its turn, and
// slow each write of a pointer meanwhile. A busy goroutine of the program's takes the turn too, so a long turn puts off the next.
func (w *walk[W, R]) giveWay(began time.Duration) time.Duration {
	runtime.Gosched()
	now := w.Now()
	w.giveWayAt = now + max(giveWayEvery, giveWayThrift*(now-began))
	return now
}

func (w *walk[W, R]) mustPublish() bool {
	return w.reply.Publish && w.watched == 0 && !w.muted() && w.canHalve()
}

// obey does what the last reply asked, and readies the next steps.
func (w *walk[W, R]) obey() bool {
	if !w.reply.Yield && w.mustPublish() {
		w.demanded = w.Now()
		goOn := w.report(keepHalf, false)
		if !goOn {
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
	w.care = 0
	if goOn && w.reply.Yield {
		w.report(keepNothing, false)
		return false
	}
	w.refuel(w.Now())
	return goOn
}

// tell is call, and notes the time of it.
func (w *walk[W, R]) tell(c *Call) bool {
	if w.tellsItem && len(w.stack) > 0 {
		c.Item = w.index + w.stack[0].next + 1
	}
	goOn := w.call(c)
	if w.reply.Printed {
		w.toTell = toldAfterPrint
	}
	w.called = w.Now()
	w.listened.Store(int64(w.called))
	return goOn
}

// report sends the stack's state to the host, and returns whether the walk goes on. See Call.Exact for exact.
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

// send makes a call with a tree and all the news since the last report.
func (w *walk[W, R]) send(tree []lease.Node, exact bool) bool {
	c := w.news
	c.Tree = tree
	c.Outputs = w.outputs.Bytes()
	c.Exact = exact
	if c.Leaves > 0 {
		c.Longest = max(w.longest, 1)
		w.longest = 0
	}
	w.news = Call{}
	w.changed = false
	defer w.outputs.Reset()
	return w.tell(&c)
}

// finish reports the piece done, with the results that a Run has collected.
func (w *walk[W, R]) finish(results []R) {
	w.measure(w.Now())
	done := lease.Node{State: lease.Done}
	if w.mode == Run {
		var err error
		done.Data, err = w.encodeResults(results)
		if err != nil {
			w.giveUp(err)
			return
		}
	}
	w.send([]lease.Node{done}, false)
}

// unsendable is a value, or a stack, that can't be encoded.
type unsendable struct{ lease.Failure }

func (u unsendable) Error() string { return u.Cause }

// giveUp ends the job because of an error in encoding or decoding.
func (w *walk[W, R]) giveUp(err error) {
	u, ok := errors.AsType[unsendable](err)
	if !ok {
		u.Failure = lease.Failure{Index: -1, Cause: err.Error()}
	}
	w.abort(u.Failure)
}
