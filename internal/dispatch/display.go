package dispatch

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// shownErrors is how many of a job's last failures its status lists.
	shownErrors = 5
	// keptFailures is how many its detail has, and keptText how many of the last bytes that an unnamed job has printed.
	keptFailures = 100
	keptText     = 16 << 10
	// textOverhead is charged against keptText for each piece of text, which bounds their number too.
	textOverhead = 32
	// shownSlots is how many of a job's busy slots a reader is told of.
	shownSlots = 10_000
)

// display is what the dashboard shows of a job beyond its progress. It starts again with the job's home.
type display struct {
	since    time.Duration
	timeline *timeline.Timeline
	meter    progress.Meter
	// rate is in leaves a second, and left an estimate of the time to the end.
	rate   float64
	left   time.Duration
	errors []wire.PieceError
	// text is the last that an unnamed job has printed, and textSize what that is charged.
	text     []wire.HostText
	textSize int
	textCut  bool
	// running has, by its name, the items that each host's slots are on.
	running map[string][]runningItems
}

// runningItems are those among which one slot is, since some time.
type runningItems struct {
	spec.Span
	since time.Duration
}

func newDisplay(mark wire.Mark, now time.Duration) display {
	d := display{since: now, timeline: &timeline.Timeline{Resumed: mark.Fed > 0}, running: map[string][]runningItems{}}
	d.meter.Resume(progress.Sample{Leaves: mark.Leaves, Share: mark.Share})
	return d
}

func (d *display) sample(leaves uint64, share float64, now time.Duration) {
	d.rate, d.left = d.meter.Add(progress.Sample{At: now - d.since, Leaves: leaves, Share: share})
}

func boundEvents(activity wire.Activity) wire.Activity {
	activity.Events = activity.Events[:min(len(activity.Events), timeline.MaxEvents)]
	if running := activity.Running; running != nil {
		running.Items = running.Items[:min(len(running.Items), limit.Slots)]
	}
	return activity
}

func (d *display) noteActivity(activity wire.Activity, now time.Duration) {
	if activity.Running != nil {
		d.noteRunning(activity.Host, activity.Running.Items, now)
	}
	if activity.Left {
		delete(d.running, activity.Host)
		d.timeline.Leave(activity.Host, activity.Held, now-d.since)
	} else {
		d.timeline.Add(activity.Host, activity.Events, now-d.since)
	}
}

func (d *display) noteRunning(host string, items []spec.Span, now time.Duration) {
	since := map[spec.Span]time.Duration{}
	for _, earlier := range d.running[host] {
		since[earlier.Span] = earlier.since
	}
	delete(d.running, host)
	for _, span := range items {
		d.running[host] = append(d.running[host], runningItems{span, cmp.Or(since[span], now)})
	}
}

// atWork lists the busy slots, the longest at work first.
func (d *display) atWork(now time.Duration) (slots []wire.AtWork) {
	for host, all := range d.running {
		for _, items := range all {
			slots = append(slots, wire.AtWork{Host: host, Items: items.Span, Seconds: int64((now - items.since) / time.Second)})
		}
	}
	slices.SortFunc(slots, func(a, b wire.AtWork) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Items.First, b.Items.First), cmp.Compare(a.Host, b.Host))
	})
	return slots[:min(len(slots), shownSlots)]
}

func (d *display) wholeTimeline(now time.Duration) *timeline.View {
	return d.timeline.View(0, timeline.MaxRows, now-d.since)
}

// noteFailures returns their number.
func (d *display) noteFailures(encoded []byte) (count uint64) {
	for len(encoded) > 0 {
		failure, rest, err := frame.Next[lease.Failure](encoded)
		if err != nil {
			break // the client will find it damaged too, and say so
		}
		d.noteFailure(failure)
		count++
		encoded = rest
	}
	return count
}

func (d *display) noteFailure(f lease.Failure) {
	if len(d.errors) == keptFailures {
		d.errors = d.errors[1:] // no element is ever overwritten, since a status may still have it
	}
	d.errors = append(d.errors, wire.PieceError{
		Piece: plain.Line(f.Piece, 200),
		Host:  plain.Line(f.Host, 80),
		Cause: plain.Line(f.Why(), 500),
	})
}

func (d *display) lastErrors() []wire.PieceError {
	return slices.Clone(d.errors[max(len(d.errors)-shownErrors, 0):])
}

func (d *display) noteText(printed *wire.Printed) {
	const most = keptText - textOverhead
	d.textCut = d.textCut || printed.Dropped > 0 || len(printed.Text) > most
	if len(printed.Text) == 0 {
		return
	}
	text := strings.ToValidUTF8(string(printed.Text[max(len(printed.Text)-most, 0):]), "?")
	d.text = append(d.text, wire.HostText{Host: printed.Host, Text: text})
	d.textSize += textOverhead + len(text)
	for d.textSize > keptText {
		d.textSize -= textOverhead + len(d.text[0].Text)
		d.text = d.text[1:]
		d.textCut = true
	}
}

func (d *display) detail(status wire.JobStatus) wire.JobDetail {
	return wire.JobDetail{Status: status, Failures: slices.Clone(d.errors), Text: slices.Clone(d.text), TextCut: d.textCut}
}
