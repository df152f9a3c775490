package home

import (
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// MaxRunning bounds the running jobs that one broker is the home of.
	MaxRunning = 256
	// maxStored also counts the jobs that have ended and are kept.
	maxStored = 10_000

	reasonQuota = "quota"
)

// Quota bounds what one researcher has on a broker. Zero is no bound.
type Quota struct {
	// Jobs bounds those that run.
	Jobs int
	// Kept bounds those that run or are kept. If it is zero and Jobs isn't, it is half of what a broker keeps.
	Kept int
	// Disk bounds data, kept results and named resources, in bytes.
	Disk int64
}

// account is what one researcher has on this broker.
type account struct {
	running, stored int
	// bytes is the size of the jobs' results and named resources.
	bytes int64
}

func (t *Table) accountOf(researcher string) *account {
	if t.accounts[researcher] == nil {
		t.accounts[researcher] = &account{}
	}
	return t.accounts[researcher]
}

// usedBy returns a copy of a researcher's account, which is empty if there is none.
func (t *Table) usedBy(researcher string) account {
	if a := t.accounts[researcher]; a != nil {
		return *a
	}
	return account{}
}

// charge brings the job's account up to date with its size.
func (j *Job) charge() {
	if j.removed {
		return
	}
	size := j.Stored + j.Values + j.Uses.size() + j.Printed.size()
	if j.IsStopped() {
		size += int64(j.ledgerSize)
	}
	j.account.bytes += size - j.charged
	j.charged = size
}

// checkRoom refuses one more job if the broker, or the researcher, has all that is allowed.
func (t *Table) checkRoom(researcher string) *wire.Refusal {
	quota, used := t.config.Quota, t.usedBy(researcher)
	if quota.Kept == 0 && quota.Jobs > 0 {
		quota.Kept = maxStored / 2
	}
	switch {
	case t.jobs.Len() >= maxStored:
		return refuse("jobs", "the broker keeps its limit of %d jobs; remove some with `javelin cancel`", maxStored)
	case quota.Kept > 0 && used.stored >= quota.Kept:
		return refuse(reasonQuota, "the broker keeps your quota of %d jobs; remove some with `javelin cancel`", quota.Kept)
	}
	return t.checkRoomToRun(researcher)
}

// checkRoomToRun is checkRoom for a job that is stored already.
func (t *Table) checkRoomToRun(researcher string) *wire.Refusal {
	switch most := t.config.Quota.Jobs; {
	case t.running >= MaxRunning:
		return refuse("jobs", "the broker is running its limit of %d jobs; try again later", MaxRunning)
	case most > 0 && t.usedBy(researcher).running >= most:
		return refuse(reasonQuota, "you have your quota of %d running jobs on this broker; wait for one, "+
			"end one with `javelin cancel`, or ask the operator to raise --researcher-jobs", most)
	}
	return nil
}

// CheckDisk refuses if so many bytes of data, with the researcher's jobs, would pass the quota.
func (t *Table) CheckDisk(researcher string, data int64) *wire.Refusal {
	most := t.config.Quota.Disk
	if most == 0 || data+t.usedBy(researcher).bytes <= most {
		return nil
	}
	return refuse(reasonQuota, "your data and kept results pass your quota of %s on this broker; remove named jobs "+
		"with `javelin cancel`, or ask the operator to raise --researcher-disk", humanize.IBytes(uint64(most)))
}

// Growing lists the researchers who have a job that has grown since their last HoldToQuota.
func (t *Table) Growing() (researchers []string) {
	if t.config.Quota.Disk == 0 {
		return nil
	}
	for _, j := range t.jobs.Values() {
		j.measured = min(j.measured, j.charged)
		if j.isRunning() && j.charged > j.measured && !slices.Contains(researchers, j.Start.Researcher) {
			researchers = append(researchers, j.Start.Researcher)
		}
	}
	return researchers
}

// HoldToQuota fails the growing jobs of each researcher who is past the quota, given the bytes of their data.
func (t *Table) HoldToQuota(data map[string]int64) {
	for _, j := range t.jobs.Values() {
		held, asked := data[j.Start.Researcher]
		if !asked || !j.isRunning() || j.charged <= j.measured {
			continue
		}
		j.measured = j.charged
		if refusal := t.CheckDisk(j.Start.Researcher, held); refusal != nil {
			j.fail("%s", refusal.Message)
		}
	}
}
