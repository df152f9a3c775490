// Package timeline keeps what each slot of a job did and when, in a size that doesn't grow with the job's age. It is passive.
package timeline

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/activity"
)

// Events and views travel between machines, so package activity defines them.
type (
	// Kind is what happened to a slot.
	Kind = activity.Kind
	// Event is one thing that happened to a slot.
	Event = activity.Event
	// View is some of a timeline's rows.
	View = activity.View
	// Row is one slot's part of a View.
	Row = activity.Row
	// SlowStep is a leaf, split or join that is still running.
	SlowStep = activity.SlowStep
)

// The kinds of event.
const (
	Work  = activity.Work
	Steal = activity.Steal
	Idle  = activity.Idle
	Death = activity.Death
	Slow  = activity.Slow
)

// SlowAfter is when a step counts as slow.
const SlowAfter = activity.SlowAfter

const (
	// MaxEvents bounds one message.
	MaxEvents = 4096
	// A gap, or the time between two steals, of less than a blink isn't worth an event.
	blink = 2 * time.Millisecond
	// sendWithin is how long events wait for a report to travel with.
	sendWithin = 500 * time.Millisecond
)

func startsWork(kind Kind) bool { return kind <= Steal }

// Recorder gathers a host's events in one job.
type Recorder struct {
	events []Event // until Take, each Ago holds the time of its event
}

// Note adds an event. Past MaxEvents the oldest go.
func (r *Recorder) Note(slot int, kind Kind, now time.Duration) {
	// When a slot gets work, its events of the last blink may cancel this one, or already say the same.
	for i := len(r.events) - 1; startsWork(kind) && i >= 0 && now-r.events[i].Ago < blink; i-- {
		e := r.events[i]
		if e.Slot != slot {
			continue
		}
		if e.Kind == kind {
			return
		}
		if e.Kind != Idle {
			break
		}
		r.events = slices.Delete(r.events, i, i+1)
		if kind == Work {
			return
		}
	}
	if len(r.events) == MaxEvents {
		r.events = slices.Delete(r.events, 0, MaxEvents/2)
	}
	r.events = append(r.events, Event{Slot: slot, Kind: kind, Ago: now})
}

// Due is when to Take, or zero if there is nothing.
func (r *Recorder) Due() time.Duration {
	if len(r.events) == 0 {
		return 0
	}
	return r.events[0].Ago + sendWithin
}

// Take returns the events so far, oldest first.
func (r *Recorder) Take(now time.Duration) []Event {
	events := r.events
	r.events = nil
	for i := range events {
		events[i].Ago = now - events[i].Ago
	}
	return events
}
