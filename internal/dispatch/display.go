package dispatch

import (
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// shownErrors is how many of a job's last failures its status lists.
const shownErrors = 5

// display is what the dashboard shows of a job beyond its progress. It starts again with the job's home.
type display struct {
	since    time.Duration
	timeline *timeline.Timeline
	meter    progress.Meter
	// rate is in leaves a second, and left an estimate of the time to the end.
	rate     float64
	left     time.Duration
	failures uint64
	errors   []wire.PieceError
}

func newDisplay(mark wire.Mark, now time.Duration) display {
	d := display{since: now, timeline: &timeline.Timeline{Resumed: mark.Fed > 0}}
	d.meter.Resume(progress.Sample{Leaves: mark.Leaves, Share: mark.Share})
	return d
}

func (d *display) sample(leaves uint64, share float64, now time.Duration) {
	d.rate, d.left = d.meter.Add(progress.Sample{At: now - d.since, Leaves: leaves, Share: share})
}

func boundEvents(activity wire.Activity) wire.Activity {
	activity.Events = activity.Events[:min(len(activity.Events), timeline.MaxEvents)]
	return activity
}

func (d *display) noteActivity(activity wire.Activity, now time.Duration) {
	if activity.Left {
		d.timeline.Leave(activity.Host, activity.Held, now-d.since)
	} else {
		d.timeline.Add(activity.Host, activity.Events, now-d.since)
	}
}

func (d *display) wholeTimeline(now time.Duration) *timeline.View {
	return d.timeline.View(0, timeline.MaxRows, now-d.since)
}

func (d *display) noteFailures(encoded []byte) {
	for len(encoded) > 0 {
		failure, rest, err := frame.Next[lease.Failure](encoded)
		if err != nil {
			return // the client will find it damaged too, and say so
		}
		d.noteFailure(failure)
		encoded = rest
	}
}

func (d *display) noteFailure(f lease.Failure) {
	d.failures++
	if len(d.errors) == shownErrors {
		d.errors = slices.Clone(d.errors[1:]) // a status may still have the old list
	}
	d.errors = append(d.errors, wire.PieceError{
		Piece: plain.Line(f.Piece, 200),
		Host:  plain.Line(f.Host, 80),
		Cause: plain.Line(f.Why(), 500),
	})
}
