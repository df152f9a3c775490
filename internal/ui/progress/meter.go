package progress

import (
	"cmp"
	"fmt"
	"strconv"
	"time"
)

// recent is the span over which rates are taken.
const recent = 10 * time.Second

// Sample is a job's progress at some time since its start.
type Sample struct {
	At     time.Duration
	Leaves uint64
	Share  float64
	Hosts  int
}

// Meter turns one job's samples into a status line.
type Meter struct {
	// Total is the number of leaves, if that is known.
	Total int
	// Noun, unless empty, is what they are called.
	Noun    string
	start   Sample // the last sample before any work was seen
	samples []Sample
}

// Resume starts from work that was done before.
func (m *Meter) Resume(start Sample) { m.start = start }

// Add takes in a sample, and returns the recent rate of leaves and, unless that can't be told, the time left.
func (m *Meter) Add(now Sample) (perSecond float64, left time.Duration) {
	if now.Leaves == m.start.Leaves {
		m.start = now
		m.samples = nil
	}
	m.samples = append(m.samples, now)
	for len(m.samples) > 2 && now.At-m.samples[1].At >= recent {
		m.samples = m.samples[1:]
	}
	if then := m.samples[0]; now.At > then.At && now.Leaves > then.Leaves {
		perSecond = float64(now.Leaves-then.Leaves) / (now.At - then.At).Seconds()
	}
	if left, ok := m.timeLeft(now); ok {
		return perSecond, left
	}
	return perSecond, 0
}

// Line takes in a sample, as Add does, and returns the status line.
func (m *Meter) Line(now Sample) string {
	perSecond, left := m.Add(now)
	noun := cmp.Or(m.Noun, "piece")
	line := Count(now.Leaves, noun)
	if m.Total > 0 {
		line = Number(now.Leaves) + " of " + Count(uint64(m.Total), noun)
	}
	line += " done"
	if now.Leaves > 0 && now.At > m.samples[0].At {
		line += ", " + rate(perSecond)
	}
	line += ", " + Count(uint64(now.Hosts), "host")
	if left > 0 {
		line += ", about " + left.String() + " left"
	}
	return line
}

// timeLeft extends the job's pace so far, if its latest pace bears that out. In
// an unbalanced tree the share that is done says nothing, and the two disagree.
func (m *Meter) timeLeft(now Sample) (time.Duration, bool) {
	elapsed := now.At - m.start.At
	if elapsed < time.Second || !(now.Share > m.start.Share && now.Share < 1) {
		return 0, false
	}
	overall := (now.Share - m.start.Share) / elapsed.Seconds()
	if then := m.samples[len(m.samples)/2]; m.Total == 0 && now.Leaves > then.Leaves {
		if latest := (now.Share - then.Share) / (now.At - then.At).Seconds(); latest < overall/3 || latest > overall*3 {
			return 0, false
		}
	}
	const year = 365 * 24 * 3600
	seconds := (1 - now.Share) / overall
	left := time.Duration(min(seconds, year)+1) * time.Second
	if left > 10*time.Minute {
		left = left.Round(time.Minute)
	}
	return left, seconds < year
}

func rate(perSecond float64) string {
	switch {
	case perSecond >= 1e6:
		return fmt.Sprintf("%.1f million/s", perSecond/1e6)
	case perSecond >= 10:
		return Number(uint64(perSecond)) + "/s"
	}
	return fmt.Sprintf("%.2g/s", perSecond)
}

// Number groups digits in threes.
func Number(n uint64) string {
	if n < 1000 {
		return strconv.FormatUint(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Count puts a number before a noun whose plural ends in s.
func Count(n uint64, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return Number(n) + " " + noun + "s"
}
