package sim

import (
	"testing"
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
)

func TestFaultsUnderLongLeaves(t *testing.T) {
	freezes := 0
	for seed := range *seeds / 4 {
		freezes += simulate(t, RandomLong(*firstSeed+seed)).Freezes
	}
	if freezes == 0 && *seeds >= 100 {
		t.Error("no leaf was frozen")
	}
}

func TestLaptopsFinishLongTasks(t *testing.T) {
	c := Laptops(40)
	o := simulate(t, c)
	c.Habits.Release1 = true
	before := simulate(t, c)
	t.Logf("useful %.2f in %v; by the rule of release 1, %.2f in %v", c.Useful(o), o.Elapsed, c.Useful(before), before.Elapsed)
	if c.Useful(o) < 0.75 || o.Elapsed > c.Ideal()*3/2 || c.Useful(before) > 0.5 {
		t.Errorf("got %+v, and by the old rule %+v", o, before)
	}
	if share := o.Credited.Seconds() / o.Computed.Seconds(); share < 0.97 || share > 1.001 {
		t.Errorf("hosts computed for %v, and had credit for %v", o.Computed, o.Credited)
	}
}

// hoursLong is a Map of so many leaves of three hours, on hosts with one slot.
func hoursLong(leaves, hosts int) Config {
	return Config{
		Seed: 1, Mode: guest.Map, Tree: Tree{Leaves: leaves, Width: 4, Leaf: 3 * time.Hour},
		Hosts: hosts, Slots: 1, Delay: 10 * time.Millisecond, Tick: 2 * time.Second, FaultEvery: time.Minute,
	}
}

// withAHost runs a script, some time into the job, for a host that is at work then.
func withAHost(after time.Duration, script func(*host)) func(*world) {
	return func(w *world) {
		w.in(after, func() {
			for _, h := range w.hosts {
				if h.scheduler.BusySlots() > 0 {
					script(h)
					return
				}
			}
		})
	}
}

func wantAbout(t *testing.T, what string, got, want time.Duration) {
	t.Helper()
	if got < want-time.Minute || got > want+time.Minute {
		t.Errorf("%s: got %v, want about %v", what, got, want)
	}
}

func TestALongLeafOutlivesEachKindOfAbsence(t *testing.T) {
	const day = 24 * time.Hour
	for name, test := range map[string]struct {
		absence func(*host)
		elapsed time.Duration
	}{
		"pause":    {func(h *host) { h.handle(func() { h.pauseFor(day, true) }) }, day + 3*time.Hour},
		"sleep":    {func(h *host) { h.sleep(day, time.Second) }, day + 3*time.Hour},
		"settings": {func(h *host) { h.handle(h.changeTerms) }, 3 * time.Hour},
		"offline":  {func(h *host) { h.goOffline(day) }, day + time.Hour},
	} {
		for _, secondaries := range []int{0, 2} {
			c := hoursLong(1, 1)
			c.Secondaries = secondaries
			c.script = withAHost(time.Hour, test.absence)
			o := simulate(t, c)
			if o.Executions != 1 {
				t.Errorf("%s: the leaf began %d times", name, o.Executions)
			}
			wantAbout(t, name, o.Elapsed, test.elapsed)
			wantAbout(t, name+": credit", o.Credited, 3*time.Hour)
		}
	}
}

func TestAVerifiedLeafIsWaitedForToo(t *testing.T) {
	for name, absence := range map[string]func(*host){
		"pause": func(h *host) { h.handle(func() { h.pauseFor(10*time.Minute, true) }) },
		"sleep": func(h *host) { h.sleep(10*time.Minute, time.Second) },
	} {
		c := hoursLong(4, 2)
		c.Verify = Verify{Quorum: 2}
		c.script = withAHost(2*time.Hour, absence)
		wantAbout(t, name, simulate(t, c).Computed, 8*3*time.Hour)
	}
}

func TestAJobWaitsForAFrozenLeafByTheWorkAtStake(t *testing.T) {
	for name, test := range map[string]struct {
		leaves       int
		ran, elapsed time.Duration
	}{
		"an idle host waits an eighth":                 {1, 2 * time.Hour, 2*time.Hour + 15*time.Minute + 3*time.Hour},
		"other work goes first while much is at stake": {3, 2 * time.Hour, 9 * time.Hour},
	} {
		c := hoursLong(test.leaves, 2)
		c.script = withAHost(test.ran, func(h *host) { h.handle(func() { h.pauseFor(1000*time.Hour, true) }) })
		wantAbout(t, name, simulate(t, c).Elapsed, test.elapsed)
	}
}

func TestALeafThatComesBackBeatsItsCopy(t *testing.T) {
	c := hoursLong(1, 2)
	c.script = withAHost(2*time.Hour, func(h *host) { h.sleep(30*time.Minute, time.Second) })
	wantAbout(t, "the job", simulate(t, c).Elapsed, 3*time.Hour+30*time.Minute)
}

func TestWhileWorkWaitsALeafRunsOnlyWhereItIsFurthest(t *testing.T) {
	// The other host copies the sleeper's leaf at three hours, ahead of the rest, and is further on when that wakes.
	c := hoursLong(5, 2)
	c.Tree.Width = 8 // so that each item is a root, and no host has the next one at hand
	c.script = withAHost(5*time.Minute, func(h *host) { h.sleep(4*time.Hour, time.Second) })
	o := simulate(t, c)
	wantAbout(t, "all the computing", o.Computed, 15*time.Hour+5*time.Minute)
	wantAbout(t, "the job", o.Elapsed, 10*time.Hour+5*time.Minute)
}

func TestANewJobGetsItsShareAndCostsALongLeafNothing(t *testing.T) {
	c := hoursLong(1000, 2)
	c.Tree.Leaf = time.Second
	c.StartAt = time.Hour
	c.Others = []Job{{Mode: guest.Map, Tree: Tree{Leaves: 2, Width: 2, Leaf: 3 * time.Hour}, Options: Options{Researcher: 1}}}
	o := simulate(t, c)
	wantAbout(t, "the new job, on one slot", o.Elapsed-time.Hour, 1000*time.Second)
	wantAbout(t, "all the computing", o.Computed, 6*time.Hour+1000*time.Second)

	c.Drops = true
	wantAbout(t, "the new job, where leaves can't be frozen", simulate(t, c).Elapsed-time.Hour, 10*time.Minute+1000*time.Second)
}

func TestLongLeavesEndUpOnTheFastHosts(t *testing.T) {
	for seed := range uint64(5) {
		c := hoursLong(2, 8)
		c.Seed = seed
		for _, speed := range []int{50, 50, 50, 50, 50, 200, 50, 200} {
			c.Hardware = append(c.Hardware, Hardware{Class: AMD64, Memory: 1 << 30, Speed: speed})
		}
		o := simulate(t, c)
		wantAbout(t, "the job", o.Elapsed, 90*time.Minute)
		if o.Computed > 3*time.Hour+5*time.Minute {
			t.Errorf("the slow hosts went on: %v was computed", o.Computed)
		}
	}
}

func TestLongLeavesPreferHostsThatHaveStayed(t *testing.T) {
	const steady = 5
	for seed := range uint64(5) {
		c := hoursLong(1, 6)
		c.Seed = seed
		c.StartAt = 4 * time.Hour
		var holder int
		c.script = func(w *world) {
			for _, h := range w.hosts[:steady] {
				for i := range time.Duration(10) {
					w.in(i*20*time.Minute, func() { h.sleep(5*time.Minute, time.Second) })
				}
			}
			withAHost(5*time.Hour, func(h *host) { holder = h.place })(w)
		}
		simulate(t, c)
		if holder != steady {
			t.Errorf("seed %d: an hour in, the leaf is on host %d", seed, holder)
		}
	}
}
