package timeline

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

const (
	// A row has at most this many steps, which double in length as the job goes on.
	steps     = 256
	firstStep = time.Millisecond
	// MaxRows bounds a job's rows. Slots that come later are left out.
	MaxRows = 8192
)

// Timeline has a row for each slot of one job. Its times are since the job began. The zero value is empty.
type Timeline struct {
	// Resumed goes into each View.
	Resumed bool

	doublings int
	hosts     map[string][]*row // by name and slot, with gaps
	rows      int
}

type row struct {
	cells []cell
	at    time.Duration // up to which cells are filled
	// The rest is the slot's state as of its last event.
	working   bool
	slow      bool
	slowSince time.Duration
	gone      bool
}

type cell struct {
	busy                  uint16 // a fraction of the step
	present, steal, death bool
}

func (t *Timeline) step() time.Duration { return firstStep << t.doublings }

// fit doubles the length of a step until all the time up to now fits in a row.
func (t *Timeline) fit(now time.Duration) {
	for now >= steps*t.step() {
		t.doublings++
		for _, rows := range t.hosts {
			for _, r := range rows {
				if r != nil {
					r.halve()
				}
			}
		}
	}
}

func (r *row) halve() {
	for i, c := range r.cells {
		c.busy /= 2
		if i%2 == 1 {
			first := r.cells[i/2]
			c = cell{first.busy + c.busy, first.present || c.present, first.steal || c.steal, first.death || c.death}
		}
		r.cells[i/2] = c
	}
	r.cells = r.cells[:(len(r.cells)+1)/2]
}

// fill extends the row, in its present state, and returns the cell that it then ends in.
func (r *row) fill(to, step time.Duration) *cell {
	to = max(to, r.at)
	r.cells = append(r.cells, make([]cell, max(int(to/step)+1-len(r.cells), 0))...)
	for i := r.at / step; i <= to/step && !r.gone; i++ {
		c := &r.cells[i]
		c.present = true
		if r.working {
			part := float64(min(to, (i+1)*step)-max(r.at, i*step)) / float64(step)
			c.busy = uint16(min(float64(c.busy)+math.Round(part*math.MaxUint16), math.MaxUint16))
		}
	}
	r.at = to
	return &r.cells[to/step]
}

// Add takes in a host's events.
func (t *Timeline) Add(host string, events []Event, now time.Duration) {
	t.fit(now)
	for _, e := range events {
		r := t.row(host, e.Slot)
		if r == nil {
			continue
		}
		at := now - min(max(e.Ago, 0), now)
		r.slow = e.Kind == Slow
		r.slowSince = at
		if r.slow {
			continue
		}
		c := r.fill(at, t.step())
		c.present = true
		c.steal = c.steal || e.Kind == Steal
		c.death = c.death || e.Kind == Death
		r.working = startsWork(e.Kind)
		r.gone = false
	}
}

func (t *Timeline) row(host string, slot int) *row {
	rows := t.hosts[host]
	if slot >= 0 && slot < len(rows) && rows[slot] != nil {
		return rows[slot]
	}
	// Gaps count, so that a host can't take memory by naming a high slot.
	more := max(slot+1-len(rows), 0)
	if slot < 0 || slot >= limit.Slots || t.rows+more > MaxRows {
		return nil
	}
	if t.hosts == nil {
		t.hosts = map[string][]*row{}
	}
	t.hosts[host] = append(rows, make([]*row, more)...)
	t.rows += more
	t.hosts[host][slot] = &row{gone: true}
	return t.hosts[host][slot]
}

// Leave ends a host's rows. Those that were at work end in a death. So does the first row
// if the host held work, since the event that said so may have died with it.
func (t *Timeline) Leave(host string, held bool, now time.Duration) {
	t.fit(now)
	if held && !slices.ContainsFunc(t.hosts[host], func(r *row) bool { return r != nil && r.working }) {
		t.Add(host, []Event{{Kind: Death}}, now)
	}
	for _, r := range t.hosts[host] {
		if r != nil && !r.gone {
			c := r.fill(now, t.step())
			c.death = c.death || r.working
			r.working = false
			r.slow = false
			r.gone = true
		}
	}
}

// Slowest returns up to most of the slow steps that are running, the oldest first.
func (t *Timeline) Slowest(most int, now time.Duration) (all []SlowStep) {
	for host, rows := range t.hosts {
		for slot, r := range rows {
			if r != nil && r.slow {
				all = append(all, SlowStep{Host: host, Slot: slot + 1, Seconds: int64((now - r.slowSince) / time.Second)})
			}
		}
	}
	slices.SortFunc(all, func(a, b SlowStep) int {
		return cmp.Or(cmp.Compare(b.Seconds, a.Seconds), cmp.Compare(a.Host, b.Host), a.Slot-b.Slot)
	})
	return all[:min(len(all), most)]
}

// View returns up to most rows, in order of host and slot, after skipping as many as first.
func (t *Timeline) View(first, most int, now time.Duration) *View {
	t.fit(now)
	v := &View{StepSeconds: t.step().Seconds(), Steps: int(now/t.step()) + 1, Resumed: t.Resumed, Rows: []Row{}}
	for _, host := range slices.SortedFunc(maps.Keys(t.hosts), cmp.Compare) {
		for slot, r := range t.hosts[host] {
			if r == nil {
				continue
			}
			v.Total++
			if v.Total > first && len(v.Rows) < most {
				v.Rows = append(v.Rows, r.view(host, slot, now, t.step()))
			}
		}
	}
	return v
}

// view takes the row to go on as it last was. It works on a copy, since events from before now may yet come.
func (r row) view(host string, slot int, now, step time.Duration) Row {
	r.cells = slices.Clone(r.cells)
	r.fill(now, step)
	out := Row{Host: host, Slot: slot + 1}
	work := make([]byte, len(r.cells))
	for i, c := range r.cells {
		length := max(min(step, now-time.Duration(i)*step), 1) // the last step isn't over
		work[i] = ' '
		if c.present {
			ninths := 9 * float64(c.busy) / math.MaxUint16 * float64(step) / float64(length)
			work[i] = '0' + byte(min(math.Round(ninths), 9))
		}
		if c.steal {
			out.Steals = append(out.Steals, i)
		}
		if c.death {
			out.Deaths = append(out.Deaths, i)
		}
	}
	out.Work = string(work)
	return out
}
