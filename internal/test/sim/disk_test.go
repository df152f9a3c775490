package sim

import (
	"fmt"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
)

// restoredMidway backs the home up during a job of ten seconds, and later restores it while the client sleeps.
// The hosts then get ahead of the client before it reconnects.
func restoredMidway(stopsForBackup bool) Config {
	c := Config{Tree: Tree{Leaves: 200, Width: 4, Leaf: 100 * time.Millisecond}, Hosts: 2, Slots: 1, Delay: time.Millisecond}
	c.script = func(w *world) {
		home := w.sites[0]
		w.in(2*time.Second, func() {
			home.backUp()
			if stopsForBackup {
				home.crash(0, 100*time.Millisecond)
			}
		})
		w.in(4*time.Second, func() {
			w.programs[0].run.freeze(20 * time.Second)
			home.restore(0, 100*time.Millisecond)
		})
	}
	return c
}

// everyRestore runs test for a back-up of a stopped and of a running server, and for a client of each release.
func everyRestore(t *testing.T, shares bool, test func(*testing.T, Config)) {
	for _, stops := range []bool{true, false} {
		for _, release1 := range []bool{true, false} {
			base := restoredMidway(stops)
			base.Release1 = release1
			base.Tree.Shares = shares
			t.Run(fmt.Sprintf("stops=%v/release1=%v", stops, release1), func(t *testing.T) { everyWay(t, base, test) })
		}
	}
}

func TestARestoredHomeIsNotSplicedToItsClient(t *testing.T) {
	everyRestore(t, false, func(t *testing.T, c Config) {
		o := simulate(t, c)
		hadResults := c.Mode != guest.Run
		if o.StartsOver > 0 || hadResults && o.Moves != 1 {
			t.Errorf("the client didn't bring the job back from its mirror: %+v", o.Mishaps)
		}
	})
}

func TestAJobThatCantMoveGoesOnFromTheBackup(t *testing.T) {
	everyRestore(t, true, func(t *testing.T, c Config) {
		c.Named = true
		o := simulate(t, c)
		var want Mishaps
		switch {
		case c.Mode == guest.Run: // its client has had nothing that the back-up lacks
		case c.Release1:
			want.StartsOver = 1
		default:
			want.Rewinds = 1
		}
		if o.StartsOver != want.StartsOver || o.Rewinds != want.Rewinds || o.Moves > 0 {
			t.Errorf("%+v", o.Mishaps)
		}
		if redone := o.Executions - o.Leaves; redone > 60 {
			t.Errorf("%d leaves ran again, though the back-up was two seconds old", redone)
		}
	})
}

// In these runs a torn write damages a job with named resources, and its client brings the job back from the start.
func TestAJobThatReplacesADamagedCopyReadsNoneOfItsValues(t *testing.T) {
	for _, seed := range []uint64{59133, 64962} {
		if o := simulate(t, Random(seed)); o.Tears == 0 || o.Moves == 0 {
			t.Errorf("seed %d no longer shows this: %+v", seed, o.Mishaps)
		}
	}
}

// hog is another researcher's job, whose kept results outgrow any disk here.
func hog(cancelAt time.Duration) Job {
	return Job{
		Mode:    guest.Map,
		Tree:    Tree{Leaves: 1000, Width: 4, Leaf: 100 * time.Millisecond, ResultSize: 100 << 10},
		Options: Options{Researcher: 1, Named: true, CancelAt: cancelAt},
	}
}

func smallNamedJob(startAt time.Duration) Config {
	return Config{
		Mode:    guest.Each,
		Tree:    Tree{Leaves: 20, Width: 4, Leaf: 10 * time.Millisecond},
		Options: Options{Named: true, StartAt: startAt},
		Hosts:   2,
		Slots:   1,
		Delay:   time.Millisecond,
	}
}

func TestOneJobsFailedWriteHoldsUpNoOther(t *testing.T) {
	c := smallNamedJob(5 * time.Second)
	c.Tree.Leaves = 1000 // long enough that some of its saves share a batch with the hog's retries
	c.DiskSize = 500 << 10
	c.Others = []Job{hog(time.Minute)}
	if o := simulate(t, c); o.FailedCommits == 0 || o.Elapsed > 20*time.Second {
		t.Errorf("the small job ended at %v, after %d failed commits", o.Elapsed, o.FailedCommits)
	}
}

func TestCancellingOnAFullDiskMakesRoomForGood(t *testing.T) {
	c := smallNamedJob(5 * time.Second)
	c.Others = []Job{hog(10 * time.Second)}
	c.script = func(w *world) {
		home := w.sites[0]
		w.in(time.Second, func() { home.disk.Capacity = home.disk.Used() })
		w.in(10*time.Second+100*time.Millisecond, func() {
			if len(home.cancelled) != 1 {
				t.Error("the cancel was not confirmed")
			}
			home.crash(0, time.Millisecond)
		})
	}
	if o := simulate(t, c); o.Cancels != 1 || o.Elapsed < 10*time.Second || o.Elapsed > 15*time.Second {
		t.Errorf("the small job ended at %v: %+v", o.Elapsed, o.Mishaps)
	}
}

func TestCancelledJobsCountAgainstNoQuota(t *testing.T) {
	c := smallNamedJob(10 * time.Second)
	c.KeptJobs = 3
	kept := Job{Tree: c.Tree, Options: Options{Named: true}}
	c.Others = []Job{kept, kept, kept}
	if _, err := Run(c); err == nil {
		t.Fatal("a job was taken beyond the quota")
	}
	for i := range c.Others {
		c.Others[i].CancelAt = 5 * time.Second
	}
	simulate(t, c)
}
