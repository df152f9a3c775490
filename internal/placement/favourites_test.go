package placement

import (
	"fmt"
	"slices"
	"testing"
	"time"
)

// hostsOf lists a job's hosts, each once for each of its slots there.
func hostsOf(j *Job) (ids []string) {
	for _, h := range j.holding.Keys() {
		ids = append(ids, slices.Repeat([]string{h.ID}, j.shares[h].slots)...)
	}
	slices.Sort(ids)
	return ids
}

func shortJob(table *Table, most int) *Job {
	j := table.AddJob("short", Need{Platforms: []string{"linux/amd64"}})
	j.Run = "this run"
	j.Program = "ada/align"
	j.Most = most
	return j
}

func TestAShortJobPrefersWarmSlotsAndThenHostsWithItsFiles(t *testing.T) {
	for most, want := range map[int][]string{1: {"warm"}, 2: {"earlier", "warm"}} {
		table := &Table{}
		table.AddHost("new", linux, 1)
		forgetful := table.AddHost("forgetful", linux, 1)
		earlier := table.AddHost("earlier", linux, 1)
		forgetful.NoteLeaves(&Job{Program: "ada/align"})
		for i := range programsRemembered {
			forgetful.NoteLeaves(&Job{Program: fmt.Sprint(i)})
			earlier.NoteLeaves(&Job{Program: "ada/align"})
			earlier.NoteLeaves(&Job{Program: "bob/fold"})
		}
		table.AddHost("warm", linux, 1).NoteLeaves(&Job{Run: "this run"})
		j := shortJob(table, most)
		table.Divide(time.Second)
		if got := hostsOf(j); !slices.Equal(got, want) {
			t.Errorf("%d slots: %v", most, got)
		}
	}
}

func TestRanksGetAsFewSitesAsWillHoldThem(t *testing.T) {
	for ranks, want := range map[int]string{
		1: "[warm]",
		2: "[office1 office2]",
		3: "[alone alone alone]",
		4: "[lab1 lab1 lab2 lab2]",
		6: "[alone alone lab1 lab1 lab2 lab2]",
	} {
		table := &Table{}
		table.AddHost("office1", linux, 1).Site = "office"
		table.AddHost("alone", linux, 3)
		table.AddHost("lab1", linux, 2).Site = "lab"
		table.AddHost("office2", linux, 1).Site = "office"
		table.AddHost("lab2", linux, 2).Site = "lab"
		table.AddHost("warm", linux, 1).LastRun = "this run"
		j := shortJob(table, ranks)
		j.Together = true
		table.Divide(time.Second)
		if got := fmt.Sprint(hostsOf(j)); got != want {
			t.Errorf("%d ranks: %s", ranks, got)
		}
	}
}
