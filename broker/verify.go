package broker

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/jobkind/verify"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Spot-checked results can be undone for this long, or the shorter time if the program takes them as they come.
const holdResults, holdStreamed = 10 * time.Minute, time.Minute

// seatJury is for a home's job whose ledger is complete.
func (b *Broker) seatJury(j *job) {
	v := j.start.Spec.Verify
	if v == nil || j.ended {
		return
	}
	config := verify.Config{Quorum: v.Quorum, Spot: v.Spot, Hold: holdResults, Equal: v.Equal, Record: b.credit.Record}
	if j.start.Spec.Job.Mode == guest.Each {
		config.Hold = holdStreamed
	}
	j.jury, j.home.fewAtFirst = verify.New(config, j.level, rand.Uint64(), b.now()), 0
}

// hearJury carries out what the jury has decided, which may end the job.
func (b *Broker) hearJury(j *job) {
	h := j.home
	j.jury.Pause(h.paused())
	e := j.jury.Flush(b.now())
	for _, o := range e.Orders {
		b.instruct(j, o.Child, &o.Order)
	}
	for i := 0; h.stream != nil && i < len(e.Comparisons); i++ {
		h.stream.out.Put(wire.ToClient{Comparison: &e.Comparisons[i]})
	}
	for _, host := range e.Passed {
		b.credit.Pass(host.ID, host.Name)
	}
	b.counts.checks.Add(float64(len(e.Passed)))
	for _, host := range e.Distrusted {
		b.credit.Distrust(host.ID, host.Name)
	}
	for i := 0; h.stream != nil && i < len(e.Outvoted); i++ {
		h.stream.out.Put(wire.ToClient{Outvoted: e.Outvoted[i].Name})
	}
	for _, host := range e.Caught {
		b.config.Log.Warn("host caught, and banned", "host", host.Name, "id", host.ID, "job", j.id)
		b.counts.caught.Inc()
		b.roster.Ban(host.ID, false)
		if h.stream != nil {
			h.stream.out.Put(wire.ToClient{Caught: host.Name})
		}
	}
	for _, id := range e.Pardoned {
		b.config.Log.Warn("ban lifted, since the job isn't deterministic", "id", id, "job", j.id)
		b.roster.Ban(id, true)
	}
	if h.Mark.Doubt = cmp.Or(h.Mark.Doubt, e.Doubt); e.Fatal != nil {
		b.end(j, "failed", e.Fatal)
	}
}

// stats is the level's, with what a jury has beyond that.
func (j *job) stats() deque.Stats {
	s := j.level.Stats()
	if j.jury != nil {
		more := j.jury.Stats()
		s.Size, s.Spare, s.Requeued, s.Backups = s.Size+more.Size, more.Spare, more.Requeued, more.Backups
	}
	return s
}

// done is a home's progress, with what its jury has yet to commit. A host's word on the share may be any number.
func (j *job) done() (leaves uint64, share float64) {
	if j.jury != nil {
		leaves, share = j.jury.Ahead()
	}
	if share += j.home.Mark.Share; !(share >= 0) {
		share = 0
	}
	return leaves + j.home.Mark.Leaves, min(share, 1)
}
