//go:build !javelin_guest

package client

import (
	"fmt"
	"os"
	"time"

	"github.com/javelin/javelin/internal/pages"
	"github.com/javelin/javelin/internal/wire"
)

// reportedJobs is how many of a program's last jobs its report has.
const reportedJobs = 20

// checkReport fails at the start, and not after a long job. It leaves an old report as it is.
func checkReport(path string) error {
	if path == "" {
		return nil
	}
	if _, err := os.Lstat(path); err != nil {
		defer os.Remove(path)
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return fmt.Errorf("-report: %w; give a file in a folder that you can write, such as report.html", err)
	}
	return f.Close()
}

// report adds a job that has ended.
func (w *watch) report(end *wire.End) {
	if end.Timeline == nil {
		return
	}
	p := end.Progress
	job := pages.ReportedJob{Number: w.number, Timeline: end.Timeline, Summary: summary{
		leaves: p.Leaves, steals: p.Steals, requeued: p.Requeued, backups: p.Backups, hosts: p.HostsUsed, busy: time.Since(w.began),
	}.String()}
	if end.Fatal != nil {
		job.Error = jobError(end.Fatal).Error()
	}
	w.tally.Lock()
	defer w.tally.Unlock()
	w.reported = append(w.reported[max(len(w.reported)-reportedJobs+1, 0):], job)
}

// saveReport needs the tally's lock.
func (c *shared) saveReport(path string) error {
	if path == "" {
		return nil
	}
	if len(c.reported) == 0 {
		c.display.Note("%s is not written, since no job ran to its end", path)
		return nil
	}
	report := pages.Report{Program: programName(), Summary: c.summary.String(), Jobs: c.reported}
	if err := os.WriteFile(path, report.HTML(), 0o666); err != nil {
		return fmt.Errorf("-report: %w", err)
	}
	return nil
}
