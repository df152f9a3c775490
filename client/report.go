//go:build !javelin_guest

package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/pages"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// reportedJobs is how many of a program's last jobs its report has.
	reportedJobs = 20
	// longestCommand bounds the command line in a report, in bytes.
	longestCommand = 4 << 10
)

// checkWritable finds a flag's file that can't be written at the start, and not after a long job.
// It leaves an old file as it is.
func checkWritable(flag, path, example string) error {
	if path == "" {
		return nil
	}
	if _, err := os.Lstat(path); err != nil {
		defer os.Remove(path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("%s: %w; give a file in a folder that you can write, such as %s", flag, err, example)
	}
	return f.Close()
}

// countFailures counts, for the report, the pieces that fail without ending their job.
func (w *watch) countFailures(encoded []byte) {
	for len(encoded) > 0 {
		f, rest, err := frame.Next[lease.Failure](encoded)
		if err != nil {
			return
		}
		encoded = rest
		w.failed++
		if w.failed == 1 {
			w.firstFailure = fmt.Sprintf("%s on %s: %s",
				plain.Line(f.Piece, 200), plain.Line(f.Host, 80), plain.Line(f.Why(), 500))
		}
	}
}

// report adds the job to the report, as the program leaves it with this error or none.
func (f *follower) report(err error) {
	w := f.watch
	if f.config.Report == "" || !w.wasOpened {
		return
	}
	job := pages.ReportedJob{Number: w.number, ID: string(f.job.ID())}
	if name := f.job.Name(); name != nil {
		job.Name = name.Name
		job.Ordinal = name.Ordinal + 1
	}
	job.Outcome, job.Error = w.outcome(err)
	if w.end != nil {
		job.Timeline = w.end.Timeline
		job.BeganAt = w.end.BeganAt
		job.EndedAt = w.end.EndedAt
	}
	// An End has a timeline only if the run that started the job asked for one.
	if job.Timeline == nil {
		f.askHomeAbout(&job)
	}
	job.Summary = w.describe(&job)

	w.tally.Lock()
	defer w.tally.Unlock()
	if len(w.reported) == reportedJobs {
		w.reported = w.reported[1:]
	}
	w.reported = append(w.reported, job)
}

// askHomeAbout fills in the job's timeline and its beginning, as far as its home answers.
func (f *follower) askHomeAbout(job *pages.ReportedJob) {
	ctx, cancel := context.WithTimeout(f.life, farewellWithin)
	defer cancel()
	hello := &wire.Hello{Timeline: &wire.TimelineQuery{Job: f.job.ID(), Most: timeline.MaxRows}, Detail: f.job.ID()}
	conn, welcome, err := f.names.Greet(ctx, f.names.Broker(), hello)
	if err != nil {
		return
	}
	_ = conn.Close()
	job.Timeline = welcome.Timeline
	if welcome.Detail != nil {
		job.BeganAt = welcome.Detail.Status.BeganAt
	}
}

func (w *watch) outcome(err error) (_ pages.Outcome, why string) {
	failures := ""
	if w.failed > 0 {
		failures = fmt.Sprintf("%s failed; the first was %s", progress.Count(w.failed, cmp.Or(w.meter.Noun, "piece")), w.firstFailure)
	}
	refusal, wasRefused := errors.AsType[*wire.Refusal](err)
	switch {
	case w.end == nil && wasRefused:
		return pages.Unfinished, strings.TrimSpace("The broker said: " + plain.Line(refusal.Message, 500) + "\n" + failures)
	case w.end == nil:
		return pages.Unfinished, strings.TrimSpace("The program left this job before its end.\n" + failures)
	case w.end.Fatal != nil:
		return pages.Failed, jobError(w.end.Fatal).Error()
	case w.failed == 0:
		return pages.Done, ""
	case w.failed >= w.latest.Leaves+w.reusedItems():
		return pages.Failed, failures
	}
	return pages.DoneWithFailures, failures
}

// reusedItems is zero for a job that isn't a pool, since its leaves include those of earlier runs.
func (w *watch) reusedItems() uint64 {
	if w.countReused == nil {
		return 0
	}
	return w.countReused()
}

// describe sums up the whole job, and not only this run's part in it. It first dates a job that this run has started by
// this machine's clock, which has seen all of it even if the job has moved.
func (w *watch) describe(job *pages.ReportedJob) string {
	if !w.wasAttachedTo {
		job.BeganAt = w.began.UnixMilli()
		if w.end != nil {
			job.EndedAt = w.endCameAt.UnixMilli()
		}
	}
	p := w.latest
	totals := summary{
		noun:     w.meter.Noun,
		leaves:   p.Leaves,
		steals:   p.Steals,
		requeued: p.Requeued,
		backups:  p.Backups,
		reused:   w.reusedItems(),
		hosts:    p.HostsUsed,
	}
	if job.BeganAt == 0 { // a broker of release 1 doesn't tell
		return totals.inTime("an unknown time")
	}
	totals.busy = time.Duration(max(cmp.Or(job.EndedAt, time.Now().UnixMilli())-job.BeganAt, 0)) * time.Millisecond
	return totals.String()
}

// commandLine is the program's, as a shell would take it, with any invite hidden.
func commandLine(program string, args []string) string {
	words := []string{program}
	for _, arg := range args {
		arg = plain.HideInvites(arg)
		if arg == "" || strings.ContainsAny(arg, " \t\n'\"\\$`*?[]()<>|&;#~!") {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return plain.Text(plain.Cut(strings.Join(words, " "), longestCommand))
}

// saveReport writes the report, if one was asked for. The caller holds c.tally.
func (c *shared) saveReport(path string) error {
	if path == "" {
		return nil
	}
	if len(c.reported) == 0 {
		c.display.Note("%s is not written, since no job was started", path)
		return nil
	}
	report := pages.Report{
		Program: c.main.hello.Client.Program,
		Command: commandLine(programName(), os.Args[1:]),
		SavedAt: time.Now().UnixMilli(),
		Summary: c.summary.String(),
		Jobs:    c.reported,
	}
	if err := os.WriteFile(path, report.HTML(), 0o666); err != nil {
		return fmt.Errorf("the jobs are over, but their report is lost: %w; "+
			"make room there, or give -report another file", err)
	}
	return nil
}
