//go:build !javelin_guest

package client

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/progress"
	"github.com/javelin/javelin/internal/wire"
)

// quietFor is how long a job may wait for hosts before the researcher is told why.
const quietFor = time.Second

// watch shows one job's progress, and adds it to the summary.
type watch struct {
	*connection
	meter  progress.Meter
	began  time.Time
	latest wire.Progress
	// When the job last had hosts, and the reason for waiting that was last given.
	served  time.Time
	told    string
	dropped uint64
}

// summary adds up a program's jobs.
type summary struct {
	jobs, running            uint64
	leaves, steals, requeued uint64
	hosts                    int // the most in one job
	busy                     time.Duration
	since                    time.Time // when running last rose from zero
}

func (s summary) String() string {
	text := fmt.Sprintf("%s in %v on %s; %s, %s re-queued", progress.Count(s.leaves, "piece"), s.busy.Round(time.Millisecond),
		progress.Count(uint64(s.hosts), "host"), progress.Count(s.steals, "steal"), progress.Number(s.requeued))
	if s.jobs > 1 {
		return progress.Count(s.jobs, "job") + ", " + text
	}
	return text
}

func (c *connection) startWatch(leaves int) *watch {
	now := time.Now()
	c.jobs.Inc()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.summary.jobs++
	if c.summary.running++; c.summary.running == 1 {
		c.summary.since = now
	}
	return &watch{connection: c, meter: progress.Meter{Total: leaves}, began: now, served: now}
}

func (w *watch) update(p wire.Progress) {
	w.leaves.Add(float64(p.Leaves - w.latest.Leaves))
	w.mu.Lock()
	s := &w.summary
	s.leaves, s.steals, s.requeued = s.leaves+p.Leaves-w.latest.Leaves, s.steals+p.Steals-w.latest.Steals, s.requeued+p.Requeued-w.latest.Requeued
	s.hosts = max(s.hosts, p.HostsUsed)
	together := *s
	w.mu.Unlock()
	w.latest = p

	line := w.meter.Line(progress.Sample{At: time.Since(w.began), Leaves: p.Leaves, Share: p.Share, Hosts: p.Hosts})
	if together.running > 1 {
		line = fmt.Sprintf("%s running, %s done", progress.Count(together.running, "job"), progress.Count(together.leaves, "piece"))
	}
	if time.Since(w.began) > quietFor/5 {
		w.display.Status(line)
	}
	w.explain(p)
}

func (w *watch) explain(p wire.Progress) {
	if p.Waiting != "" && w.programs.coming(p.Lacking) {
		p.Waiting = "the program is on its way to the hosts"
	}
	switch {
	case p.Waiting == "":
		w.served = time.Now()
	case p.Waiting != w.told && time.Since(w.served) >= quietFor:
		w.told = p.Waiting
		w.display.Note("waiting: %s", p.Waiting)
	}
}

func (w *watch) print(p *wire.Printed) {
	w.dropped += p.Dropped
	w.display.Print(string(p.Text))
}

func (w *watch) stop() {
	w.display.Status("")
	if w.dropped > 0 {
		w.display.Note("%s that pieces printed could not be delivered in time, and were dropped", progress.Count(w.dropped, "byte"))
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.summary.running--; w.summary.running == 0 {
		w.summary.busy += time.Since(w.summary.since)
	}
}
