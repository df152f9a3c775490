package placement

import (
	"slices"
	"testing"
	"time"
)

// stakeByHost gives a job's leaves their work, by their hosts' places in the table.
func stakeByHost(table *Table, work ...time.Duration) func(*Host) time.Duration {
	return func(h *Host) time.Duration { return work[slices.Index(table.hosts.Keys(), h)] }
}

func TestANewJobEvictsTheLeavesWithLeastWork(t *testing.T) {
	table := setUp([]jobSetup{eager, others}, []hostSetup{busy(0, 1), busy(0, 1), busy(0, 1), busy(0, 1)})
	table.jobs[0].Stake = stakeByHost(table, 3*time.Hour, time.Minute, time.Hour, time.Second)
	table.Divide(time.Second)
	if got := hostsOf(table.jobs[1]); !slices.Equal(got, []string{"1", "3"}) {
		t.Errorf("the new job got hosts %v", got)
	}
}

func TestAJobReturnsToItsFrozenLeafIfThatCostsLittle(t *testing.T) {
	for name, c := range map[string]struct {
		frozen, own, other time.Duration
		want               string
	}{
		"both running leaves are young":  {time.Hour, time.Minute, time.Minute, "1"},
		"the other job's leaf is old":    {time.Hour, time.Minute, 31 * time.Minute, "0"},
		"the two together are too old":   {time.Hour, 16 * time.Minute, 16 * time.Minute, "0"},
		"the frozen leaf had just begun": {worthReturning - time.Second, 0, 0, "0"},
	} {
		table := setUp([]jobSetup{eager, others}, []hostSetup{busy(0, 1), busy(0, 0, 1)})
		j := table.jobs[0]
		j.Stake = stakeByHost(table, c.own, 0)
		table.jobs[1].Stake = stakeByHost(table, 0, c.other)
		table.SetFrozen(j, table.hosts.Keys()[1], c.frozen)
		table.Divide(time.Second)
		if got := hostsOf(j); !slices.Equal(got, []string{c.want}) || table.jobs[1].Slots() != 1 {
			t.Errorf("%s: the job is on hosts %v, and the slots are %v", name, got, totals(table))
		}
	}
}
