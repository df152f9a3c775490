package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

var (
	linux  = wire.Terms{Class: "linux/amd64", Memory: 1 << 30}
	eager  = jobSetup{Claim: Claim{Spare: true}}
	others = jobSetup{Claim: Claim{Spare: true}, researcher: "other"}
)

type jobSetup struct {
	Claim
	researcher string
}

// hostSetup has so many free slots, and so many with each job. Those are busy, but for the idle ones.
type hostSetup struct {
	free        int
	slots, idle []int
}

func busy(free int, slots ...int) hostSetup { return hostSetup{free: free, slots: slots} }

func setUp(jobs []jobSetup, hosts []hostSetup) *Table {
	t := &Table{}
	for i, setup := range jobs {
		j := t.AddJob(wire.JobID(fmt.Sprint(i)), Need{Researcher: setup.researcher, Platforms: []string{"linux/amd64"}})
		j.Claim = setup.Claim
	}
	for i, setup := range hosts {
		total := setup.free
		for _, n := range setup.slots {
			total += n
		}
		h := t.AddHost(fmt.Sprint(i), linux, total)
		for i, n := range setup.slots {
			t.Resume(t.jobs[i], h, n)
			t.SetUse(t.jobs[i], h, 0, 0)
		}
		for i, n := range setup.idle {
			t.SetUse(t.jobs[i], h, n, n)
		}
	}
	return t
}

func totals(t *Table) (slots []int) {
	for _, j := range t.jobs {
		slots = append(slots, j.Slots())
	}
	return slots
}

func evicts(changes []Change) bool {
	return slices.ContainsFunc(changes, func(c Change) bool { return c.Evicted })
}

func TestDivide(t *testing.T) {
	content := jobSetup{}
	away := jobSetup{Claim: Claim{Spare: true, Background: true}}
	short := jobSetup{Claim: Claim{Spare: true, Most: 2}}
	paused := jobSetup{Claim: Claim{Spare: true, Paused: true}}
	for name, c := range map[string]struct {
		jobs    []jobSetup
		hosts   []hostSetup
		want    []int
		evicted bool
	}{
		"one job gets all":            {[]jobSetup{eager}, []hostSetup{busy(3), busy(2)}, []int{5}, false},
		"a short list gets few":       {[]jobSetup{short}, []hostSetup{busy(3), busy(2)}, []int{2}, false},
		"a new job gets half":         {[]jobSetup{eager, eager}, []hostSetup{busy(0, 3), busy(0, 5)}, []int{4, 4}, true},
		"a third job":                 {[]jobSetup{eager, eager, eager}, []hostSetup{busy(0, 6), busy(0, 0, 6)}, []int{4, 4, 4}, true},
		"an odd slot stays":           {[]jobSetup{eager, eager}, []hostSetup{busy(0, 2, 3)}, []int{2, 3}, false},
		"a job with no use for more":  {[]jobSetup{eager, content}, []hostSetup{busy(0, 7, 1)}, []int{7, 1}, false},
		"a job whose client is away":  {[]jobSetup{away, eager}, []hostSetup{busy(0, 4)}, []int{0, 4}, true},
		"a paused job":                {[]jobSetup{paused, eager}, []hostSetup{busy(0, 3, 1)}, []int{0, 4}, false},
		"a researcher with many jobs": {[]jobSetup{eager, eager, eager, others}, []hostSetup{busy(0, 4, 4, 4)}, []int{2, 2, 2, 6}, true},
		"a new job takes from its researcher's own": {
			[]jobSetup{eager, eager, others}, []hostSetup{busy(0, 4), busy(0, 0, 0, 4)}, []int{2, 2, 4}, true},
		"idle slots go first": {
			[]jobSetup{content, eager}, []hostSetup{busy(0, 2), {slots: []int{6}, idle: []int{5}}}, []int{3, 5}, false},
		"a job in the background uses what nobody wants": {
			[]jobSetup{away, content}, []hostSetup{{slots: []int{0, 4}, idle: []int{0, 3}}}, []int{3, 1}, false},
	} {
		table := setUp(c.jobs, c.hosts)
		changes := table.Divide(time.Second)
		if got := totals(table); !slices.Equal(got, c.want) || evicts(changes) != c.evicted {
			t.Errorf("%s: %v, evicted %v", name, got, evicts(changes))
		}
	}
}

func TestJobsTakeTurnsOnOneSlotWithoutEvictions(t *testing.T) {
	table := setUp([]jobSetup{eager, eager, eager}, []hostSetup{busy(1)})
	seconds := make([]int, len(table.jobs))
	for now := time.Second; now <= time.Minute; now += time.Second {
		changes := table.Divide(now)
		if evicts(changes) {
			t.Fatal("a leaf was evicted at", now)
		}
		seconds[slices.Index(totals(table), 1)]++
	}
	if !slices.Equal(seconds, []int{20, 20, 20}) {
		t.Errorf("the jobs had the slot for %v seconds", seconds)
	}
}

func TestABarredJobLeavesTheHostAndComesBack(t *testing.T) {
	table := setUp([]jobSetup{eager}, []hostSetup{busy(0, 2), busy(0, 3)})
	job, host := table.jobs[0], table.hosts.Keys()[1]
	for _, barred := range []bool{true, false} {
		table.Bar(job, host, barred)
		want := Change{Job: job.ID, Host: host, Slots: 3}
		if barred {
			want.Slots = 0
		}
		if changes := table.Divide(time.Second); !slices.Equal(changes, []Change{want}) {
			t.Errorf("barred %v: %+v", barred, changes)
		}
	}
}

// disturb makes one random change to a table.
func disturb(t *Table, r *rand.Rand, name string) {
	memory := int64(1+r.IntN(3)) << 30
	hosts := t.hosts.Keys()
	switch kind := r.IntN(8); {
	case kind == 0 || len(hosts) == 0:
		t.AddHost(name, wire.Terms{Class: linux.Class, Memory: memory}, 1+r.IntN(4))
	case kind == 1 || len(t.jobs) == 0:
		t.AddJob(wire.JobID(name), Need{Researcher: fmt.Sprint(r.IntN(3)), Memory: memory, Platforms: []string{"linux/amd64"}})
	case kind == 2 && len(hosts) > 3:
		t.RemoveHost(hosts[r.IntN(len(hosts))])
	case kind == 3 && len(t.jobs) > 3:
		t.RemoveJob(t.jobs[r.IntN(len(t.jobs))])
	case kind == 4:
		t.Bar(t.jobs[r.IntN(len(t.jobs))], hosts[r.IntN(len(hosts))], r.IntN(2) == 0)
	case kind == 5:
		t.SetUse(t.jobs[r.IntN(len(t.jobs))], hosts[r.IntN(len(hosts))], r.IntN(3), r.IntN(3))
	default:
		claim := Claim{Spare: r.IntN(3) > 0, Background: r.IntN(5) == 0, Paused: r.IntN(9) == 0}
		claim.Seeks = memory * int64(r.IntN(6)/5)
		t.jobs[r.IntN(len(t.jobs))].Claim = claim
	}
}

// The table remembers its failed searches, so this checks against a plain reading of all hosts and jobs.
func TestTheReportedChangesAddUpToASoundDivision(t *testing.T) {
	type place struct {
		job  wire.JobID
		host *Host
	}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		table, told := &Table{}, map[place]int{}
		for step := range 200 {
			disturb(table, r, fmt.Sprint(step))
			for _, change := range table.Divide(time.Duration(step) * time.Second) {
				told[place{change.Job, change.Host}] = change.Slots
			}
			for _, h := range table.hosts.Keys() {
				given, isWanted := 0, false
				for _, j := range table.jobs {
					slots := told[place{j.ID, h}]
					given += slots
					isWanted = isWanted || j.fits(h) && !j.Paused
					if slots > 0 && (!j.fits(h) || j.Paused) {
						t.Fatalf("seed %d, step %d: job %s has slots that it mustn't", seed, step, j.ID)
					}
				}
				if given > h.slots || isWanted && given < h.slots {
					t.Fatalf("seed %d, step %d: host %s has given out %d of %d slots", seed, step, h.ID, given, h.slots)
				}
			}
		}
	}
}
