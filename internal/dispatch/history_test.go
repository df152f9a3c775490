package dispatch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

func TestAKeptJobHasItsTimesAfterARestart(t *testing.T) {
	r := newRig(t)
	began := r.Date().UnixMilli()
	r.start("ada", named("job"), 1)
	r.pass(44 * time.Second)
	r.addHost("host", oneSlot()).finishLeaf("job", "a")
	r.pass(time.Minute)
	r.restart()
	if got := r.statusOf("job"); got.BeganAt != began || got.EndedAt != began+44_000 || !got.Kept {
		t.Errorf("it is %+v", got)
	}
}

func TestAWaitingJobHasNoPaceAndNoTimeLeft(t *testing.T) {
	r := newRig(t)
	job := r.start("ada", each("job"), 4).Job
	host := r.addHost("host", oneSlot())
	r.pass(time.Second)
	host.finishLeaf("job", "a")
	job.Mark.Share = 0.25
	r.pass(2 * time.Second)
	if got := r.statusOf("job"); got.State != "running" || got.SecondsLeft == 0 || got.Rate == 0 {
		t.Fatalf("with a host it is %+v", got)
	}
	r.ownJob("job").dataTrouble = "the disk is full"
	if got := r.statusOf("job"); got.State != "waiting" || got.SecondsLeft != 0 || got.Rate != 0 {
		t.Errorf("standing still it is %+v", got)
	}
}

func TestAStoppedJobsTimelineStandsStillAndItsEndIsRemembered(t *testing.T) {
	r := newRig(t)
	r.leftJob(r.addHost("host", oneSlot()))
	query, ada := wire.TimelineQuery{Job: "job", Most: 1}, Viewer{ID: "ada"}
	before := *r.Timeline(query, ada)
	r.pass(time.Minute)
	if after := r.Timeline(query, ada); after.Steps != before.Steps || after.StepSeconds != before.StepSeconds {
		t.Errorf("the timeline was %+v, and is %+v", before, after)
	}
	if r.Detail("job", ada).Status.State != "stopped" || r.Detail("job", Viewer{ID: "bob"}) != nil {
		t.Error("the detail is wrong, or is shown to another client")
	}

	r.Home().Cancel("job", "ada", false, func(*wire.Refusal) {})
	records := slices.Collect(r.TakeEnded().Records)
	if len(records) != 1 || records[0].Status.State != "cancelled" || records[0].Status.Seconds != 0 || len(r.TakeEnded().jobs) > 0 {
		t.Errorf("the history gets %+v", records)
	}
}

func TestAnUnnamedJobsLastTextAndFailuresAreKeptWithinBounds(t *testing.T) {
	r := newRig(t)
	r.start("ada", each("job"), 1)
	j := r.ownJob("job")
	j.keepText(wire.Printed{Text: []byte(strings.Repeat("\xff", 2*keptText))})
	for i := range 1000 {
		j.keepText(wire.Printed{Host: "host", Text: fmt.Appendln(nil, "line", i)})
		j.display.noteFailure(lease.Failure{Cause: fmt.Sprint(i)})
	}
	r.addHost("host", oneSlot()).finishLeaf("job", "a")
	got := slices.Collect(r.TakeEnded().Records)[0]
	if last := got.Text[len(got.Text)-1]; last.Text != "line 999\n" || len(got.Text) > keptText/textOverhead || !got.TextCut {
		t.Errorf("it has %d texts, the last %q", len(got.Text), last)
	}
	if len(got.Failures) != keptFailures || got.Failures[0].Cause != "900" || got.Status.Errors[0].Cause != "995" {
		t.Errorf("it has %d failures, and the errors %v", len(got.Failures), got.Status.Errors)
	}
}
