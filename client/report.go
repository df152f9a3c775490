//go:build !javelin_guest

package client

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/pages"
	"github.com/javelin/javelin/internal/ui/progress"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// reportedJobs is how many of a program's last jobs its report has.
const reportedJobs = 20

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

// report adds the job to the report, once. An empty outcome means that the job succeeded.
func (w *watch) report(line *timeline.View, outcome string) {
	if line == nil || w.isReported {
		return
	}
	w.isReported = true
	if outcome == "" && w.failed > 0 {
		outcome = fmt.Sprintf("%s failed; the first was %s", progress.Count(w.failed, "piece"), w.firstFailure)
	}
	p := w.latest
	totals := summary{
		noun:     w.meter.Noun,
		leaves:   p.Leaves,
		steals:   p.Steals,
		requeued: p.Requeued,
		backups:  p.Backups,
		reused:   w.reused,
		hosts:    p.HostsUsed,
		busy:     time.Since(w.began),
	}
	job := pages.ReportedJob{Number: w.number, Timeline: line, Error: outcome, Summary: totals.String()}
	w.tally.Lock()
	defer w.tally.Unlock()
	if len(w.reported) == reportedJobs {
		w.reported = w.reported[1:]
	}
	w.reported = append(w.reported, job)
}

func (w *watch) reportEnd(end *wire.End) {
	if end.Fatal != nil {
		w.report(end.Timeline, jobError(end.Fatal).Error())
	} else {
		w.report(end.Timeline, "")
	}
}

// reportUnfinished asks for the timeline of a job that the program has left. It may get none.
func (f *follower) reportUnfinished() {
	if f.config.Report == "" || f.watch.isReported {
		return
	}
	ctx, cancel := context.WithTimeout(f.life, farewellWithin)
	defer cancel()
	query := &wire.TimelineQuery{Job: f.job.ID(), Most: timeline.MaxRows}
	conn, welcome, err := f.names.Greet(ctx, f.names.Broker(), &wire.Hello{Timeline: query})
	if err != nil {
		return
	}
	_ = conn.Close()
	f.watch.report(welcome.Timeline, "The program left this job before its end.")
}

// saveReport writes the report, if one was asked for. The caller holds c.tally.
func (c *shared) saveReport(path string) error {
	if path == "" {
		return nil
	}
	if len(c.reported) == 0 {
		c.display.Note("%s is not written, since the broker gave no timeline", path)
		return nil
	}
	report := pages.Report{Program: c.main.hello.Client.Program, Summary: c.summary.String(), Jobs: c.reported}
	if err := os.WriteFile(path, report.HTML(), 0o666); err != nil {
		return fmt.Errorf("the jobs are over, but their report is lost: %w; "+
			"make room there, or give -report another file", err)
	}
	return nil
}
