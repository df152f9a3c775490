package placement

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

func threaded(slots int) wire.Terms {
	return wire.Terms{Class: linux.Class, Features: wire.WideSlots, Slots: slots}
}

func needing(cores int) Need {
	return Need{Cores: cores, Features: wire.WideSlots, Platforms: []string{"linux/amd64"}}
}

func addEagerJob(t *Table, cores int) *Job {
	j := t.AddJob(wire.JobID(fmt.Sprint(len(t.jobs))), needing(cores))
	j.Spare = true
	return j
}

// divideAndWork has every slot take a leaf, and checks that no host has given out more than it lends.
func divideAndWork(t *testing.T, table *Table, now time.Duration) []Change {
	t.Helper()
	changes := table.Divide(now)
	for _, h := range table.hosts.Keys() {
		taken := 0
		for _, s := range h.shares {
			taken += s.slots * s.job.need.width()
			table.SetUse(s.job, h, 0, 0)
		}
		if taken > h.slots || taken+h.free != h.slots {
			t.Fatalf("host %s lends %d slots, and has %d taken and %d free", h.ID, h.slots, taken, h.free)
		}
	}
	return changes
}

func TestWideSlotsAreWholeAndLeaveTheRestToOthers(t *testing.T) {
	table := &Table{}
	for i, slots := range []int{2, 5, 8} {
		table.AddHost(fmt.Sprint(i), threaded(slots), slots)
	}
	wide := addEagerJob(table, 4)
	divideAndWork(t, table, 0)
	if wide.Slots() != 3 {
		t.Fatalf("alone, the wide job has %d slots", wide.Slots())
	}
	narrow := addEagerJob(table, 1)
	divideAndWork(t, table, time.Second)
	if wide.Slots() != 2 || narrow.Slots() != 7 {
		t.Errorf("together they have %v slots", totals(table))
	}
	if changes := divideAndWork(t, table, time.Minute); len(changes) > 0 {
		t.Errorf("the division doesn't settle: %+v", changes)
	}
}

func TestAWideAndANarrowJobTakeTurnsOnOneHostWithoutLosingLeaves(t *testing.T) {
	table := &Table{}
	table.AddHost("only", threaded(4), 4)
	narrow := addEagerJob(table, 1)
	divideAndWork(t, table, 0)
	wide := addEagerJob(table, 4)
	turns := map[*Job]int{}
	for second := range 20 {
		if evicts(divideAndWork(t, table, time.Duration(second)*time.Second)) {
			t.Fatal("a leaf was evicted")
		}
		turns[wide] += wide.Slots()
		turns[narrow] += min(narrow.Slots(), 1)
	}
	if turns[wide] < 5 || turns[narrow] < 5 {
		t.Errorf("the wide job ran for %d seconds of 20, and the narrow one for %d", turns[wide], turns[narrow])
	}
}

func TestAWideJobIsToldWhatItsHostsLack(t *testing.T) {
	for want, terms := range map[string]wire.Terms{"native runner": linux, "no host lends that many": threaded(3)} {
		var census Census
		census.Add(terms, 3)
		need := needing(4)
		if _, reason := need.Explain(&census); !strings.Contains(reason, want) {
			t.Errorf("got %q, want %q", reason, want)
		}
	}
}
