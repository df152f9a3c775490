package broker

import (
	"github.com/dustin/go-humanize"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Quota bounds what one researcher has on a broker. Zero is no bound.
type Quota struct {
	// Jobs is of those that run.
	Jobs int
	// Disk is of data, kept results and named resources, in bytes.
	Disk int64
}

const reasonQuota = "quota"

func (b *Broker) checkJobQuota(researcher string) *wire.Refusal {
	running, stored := 0, 0
	for _, j := range b.homes {
		if j.start.Researcher == researcher {
			if stored++; !j.ended {
				running++
			}
		}
	}
	switch most := b.config.Quota.Jobs; {
	case most > 0 && running >= most:
		return b.refuse(reasonQuota, true, "you have your quota of %d running jobs on this broker; wait for one, end one with `javelin cancel`, or ask the operator to raise --researcher-jobs", most)
	case most > 0 && stored >= maxStored/2:
		return b.refuse(reasonQuota, true, "the broker keeps your quota of %d jobs; remove some with `javelin cancel`", maxStored/2)
	}
	return nil
}

// checkDiskQuota refuses more bytes if they would take a researcher past the quota.
func (b *Broker) checkDiskQuota(researcher string, more int64) *wire.Refusal {
	most := b.config.Quota.Disk
	if most == 0 {
		return nil
	}
	used := more + b.data.Held(holderPrefix(researcher))
	for _, j := range b.homes {
		if h := j.home; j.start.Researcher == researcher && h.Outcome != cancelled {
			used += h.Stored + h.Values
		}
	}
	if used <= most {
		return nil
	}
	return b.refuse(reasonQuota, true, "your data and kept results pass your quota of %s on this broker; remove named jobs with `javelin cancel`, or ask the operator to raise --researcher-disk", humanize.IBytes(uint64(most)))
}

// holdToQuota fails a job that has grown past its researcher's quota.
func (b *Broker) holdToQuota(j *job) {
	h := j.home
	was := h.measured
	if h.measured = h.Stored + h.Values; h.measured > was && !j.ended {
		if refusal := b.checkDiskQuota(j.start.Researcher, 0); refusal != nil {
			b.fail(j, "%s", refusal.Message)
		}
	}
}
