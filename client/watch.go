//go:build !javelin_guest

package client

import (
	"cmp"
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
)

const (
	// quietFor is how long a job may wait for hosts before the researcher is told why.
	quietFor = time.Second
	// maxHostsUsed bounds the hosts that are remembered for the summary.
	maxHostsUsed = 1 << 16
)

// watch shows one job's progress, and adds it to the summary.
type watch struct {
	*shared
	number  int // among the program's jobs
	meter   progress.Meter
	began   time.Time
	latest  wire.Progress
	served  time.Time // when the job last had hosts
	dropped uint64    // bytes that pieces printed, and that didn't arrive

	// reused counts the results that were kept from earlier runs. countReused is a pool's way to its own count.
	reused      uint64
	countReused func() uint64

	// plan is nil unless the job is of commands. Then tasks is their number, or zero if that isn't known.
	plan  *planSettings
	tasks int

	// These are for the report.
	failed       uint64
	firstFailure string
	wasOpened    bool
	// wasAttachedTo says that an earlier run started the job.
	wasAttachedTo bool
	// end is nil until the job's last delivery has come.
	end       *wire.End
	endCameAt time.Time
}

// summary adds up a program's jobs.
type summary struct {
	// noun, unless empty, is what the leaves are called.
	noun                              string
	jobs, running                     uint64
	leaves, steals, requeued, backups uint64
	reused                            uint64
	hosts                             int
	busy                              time.Duration
	since                             time.Time // when running last rose from zero
}

func (s summary) String() string { return s.inTime(s.busy.Round(time.Millisecond).String()) }

func (s summary) inTime(took string) string {
	text := progress.Count(s.leaves, cmp.Or(s.noun, "piece")) + " in " + took
	// A job that was left early may not have heard of its hosts.
	if s.hosts > 0 || s.leaves+s.reused == 0 {
		text += " on " + progress.Count(uint64(s.hosts), "host")
	}
	if s.reused > 0 {
		text += ", and " + progress.Number(s.reused) + " reused"
	}
	text += fmt.Sprintf("; %s, %s re-queued", progress.Count(s.steals, "steal"), progress.Number(s.requeued))
	if s.backups > 0 {
		text += ", " + progress.Count(s.backups, "backup")
	}
	if s.jobs > 1 {
		return progress.Count(s.jobs, "job") + ", " + text
	}
	return text
}

func (c *shared) startWatch(leaves int, plan *planSettings) *watch {
	now := time.Now()
	c.jobs.Inc()
	c.tally.Lock()
	defer c.tally.Unlock()
	c.summary.jobs++
	c.summary.running++
	if c.summary.running == 1 {
		c.summary.since = now
	}
	w := &watch{shared: c, number: int(c.summary.jobs), meter: progress.Meter{Total: leaves}, began: now, served: now, plan: plan}
	if plan != nil {
		c.summary.noun = "task"
		w.meter.Noun = c.summary.noun
		w.tasks = leaves
	}
	return w
}

// growth is by how much a count has risen. A count that fell has started again from zero, with the job's home.
func growth(was, is uint64) uint64 {
	if is < was {
		return is
	}
	return is - was
}

// count records that at least this many leaves are done.
func (w *watch) count(leaves uint64) {
	more := max(leaves, w.latest.Leaves) - w.latest.Leaves
	w.latest.Leaves += more
	w.leaves.Add(float64(more))
	w.tally.Lock()
	defer w.tally.Unlock()
	w.summary.leaves += more
}

// attached leaves what an earlier run did out of this one's summary.
func (w *watch) attached(name *wire.Name, earlier wire.Mark) {
	w.wasAttachedTo = true
	if w.countReused != nil {
		if earlier.Open > 0 && w.plan != nil {
			w.display.Note("attached to %q, with %s under way", name.Name, progress.Count(earlier.Open, "task"))
		} else if earlier.Open > 0 {
			w.display.Note("attached to job %d of %q, with %s under way", name.Ordinal+1, name.Name, progress.Count(earlier.Open, "item"))
		}
		return
	}
	w.reuse(earlier.Leaves)
	w.latest.Leaves = earlier.Leaves
	w.meter.Resume(progress.Sample{At: time.Since(w.began), Leaves: earlier.Leaves, Share: earlier.Share})
	// A program may attach to many finished jobs in a row, so only the first of those is announced.
	if name.Ordinal == 0 || earlier.Share < 0.999 {
		w.display.Note("attached to job %d of %q, with %s done",
			name.Ordinal+1, name.Name, progress.Count(earlier.Leaves, "piece"))
	}
}

// reuse records that this many of the job's results so far were kept from earlier runs.
func (w *watch) reuse(count uint64) {
	w.tally.Lock()
	defer w.tally.Unlock()
	w.summary.reused += count - w.reused
	w.reused = count
}

// noteHosts counts each host once in all the program's jobs. A job with many tells only their number.
// The caller holds w.tally.
func (w *watch) noteHosts(p wire.Progress) {
	for _, id := range p.Used {
		if len(w.hostsUsed) < maxHostsUsed {
			w.hostsUsed[id] = true
		}
	}
	w.summary.hosts = max(w.summary.hosts, len(w.hostsUsed), p.HostsUsed)
}

func (w *watch) update(p wire.Progress) {
	w.count(p.Leaves)
	if w.countReused != nil {
		w.reuse(w.countReused())
		w.meter.Total = max(int(w.latest.Leaves+p.Open), w.tasks-int(w.reused))
	}
	if w.tasks > 0 { // the home knows only of those that it has been sent
		p.Share = float64(w.latest.Leaves) / float64(max(w.meter.Total, 1))
	}
	p.Leaves = w.latest.Leaves
	w.tally.Lock()
	s := &w.summary
	s.steals += growth(w.latest.Steals, p.Steals)
	s.requeued += growth(w.latest.Requeued, p.Requeued)
	s.backups += growth(w.latest.Backups, p.Backups)
	w.noteHosts(p)
	totals := *s
	w.tally.Unlock()
	w.latest = p

	line := w.meter.Line(progress.Sample{At: time.Since(w.began), Leaves: p.Leaves, Share: p.Share, Hosts: p.Hosts})
	if w.countReused != nil && w.reused > 0 {
		line = progress.Number(w.reused) + " reused, " + line
	}
	if w.plan != nil && w.plan.failed() > 0 {
		line += "; " + progress.Number(uint64(w.plan.failed())) + " failed"
	}
	if totals.running > 1 {
		line = fmt.Sprintf("%s running, %s done",
			progress.Count(totals.running, "job"), progress.Count(totals.leaves, "piece"))
	}
	if time.Since(w.began) > quietFor/5 {
		w.display.Status(line)
	}
	w.explain(p)
}

// explain says why the job waits, once it has done so for a while.
func (w *watch) explain(p wire.Progress) {
	if p.Waiting != "" && w.programs.coming(p.Lacking) {
		p.Waiting = "the program is on its way to the hosts"
	}
	if p.Waiting == "" {
		w.served = time.Now()
	}
	w.tally.Lock()
	defer w.tally.Unlock()
	// Jobs that wait for the same reason share one note.
	if p.Waiting == "" && w.summary.running == 1 {
		w.waitReason = ""
	} else if p.Waiting != w.waitReason && time.Since(w.served) >= quietFor {
		w.waitReason = p.Waiting
		w.display.Note("waiting: %s", p.Waiting)
	}
}

// noteOnce shows a note, unless it is the same as the last one.
func (c *shared) noteOnce(text string) {
	c.tally.Lock()
	defer c.tally.Unlock()
	if text != c.lastNote {
		c.lastNote = text
		c.display.Note("%s", text)
	}
}

func (w *watch) print(p *wire.Printed) {
	w.dropped += p.Dropped
	w.display.Print(string(p.Text))
}

func (w *watch) stop() {
	if w.countReused != nil {
		w.reuse(w.countReused())
	}
	w.display.Status("")
	if w.dropped > 0 {
		w.display.Note("%s that %ss printed could not be delivered in time, and were dropped",
			progress.Count(w.dropped, "byte"), cmp.Or(w.meter.Noun, "piece"))
	}
	w.tally.Lock()
	defer w.tally.Unlock()
	w.summary.running--
	if w.summary.running == 0 {
		w.summary.busy += time.Since(w.summary.since)
	}
}
