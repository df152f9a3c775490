package sim

import (
	"container/heap"
	"slices"
	"time"
)

// timeline has the simulated time, and all that is yet to happen.
type timeline struct {
	now    time.Duration
	events events
	serial int
	// ticks counts the events that recur whatever happens, and lastBusy is when there last was any other.
	ticks    int
	lastBusy time.Duration
}

func (t *timeline) at(when time.Duration, do func()) {
	t.serial++
	t.events = append(t.events, event{max(when, t.now), t.serial, do})
	heap.Fix(&t.events, len(t.events)-1)
}

func (t *timeline) in(d time.Duration, do func()) { t.at(t.now+d, do) }

// every calls tick again and again, until that returns false.
func (t *timeline) every(period time.Duration, tick func() bool) {
	var next func()
	next = func() {
		if tick() {
			t.in(period, next)
		} else {
			t.ticks--
		}
	}
	t.ticks++
	t.in(period, next)
}

func (t *timeline) runNext() {
	isBusy := len(t.events) > t.ticks
	next := t.events[0]
	heap.Pop(&t.events)
	t.now = next.at
	if isBusy {
		t.lastBusy = t.now
	}
	next.do()
}

// quietFor is how long only ticks have been left.
func (t *timeline) quietFor() time.Duration { return t.now - t.lastBusy }

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

// Push and Pop pass no events, since boxing each would slow the largest runs.
func (e *events) Push(any) {}

func (e *events) Pop() any {
	*e = slices.Delete(*e, len(*e)-1, len(*e))
	return nil
}
