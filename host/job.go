package host

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/schedule/crew"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/ui/timeline"
)

const (
	// orphanedAfter is how long a host with no broker goes on with its jobs.
	orphanedAfter = 10 * time.Minute
	// maxJobs is above what a broker runs.
	maxJobs = 1024
)

// job is this host's part in a job. The host's lock guards it.
type job struct {
	id               wire.JobID
	spec             wire.Spec
	program          wire.Guest
	memory           int64 // for each slot
	name, researcher string
	refused          error  // why it must not run
	trouble          string // why it last couldn't
	// key is equal for jobs that one slot can serve in turn.
	key    string
	crew   *crew.Crew
	allot  wire.Allot
	recent chunk.Recent
	events timeline.Recorder
	epoch  uint32
	stays  bool // it has named resources, or has stored an output from here

	linked   bool // to the broker's level, on this connection
	guest    *guestcache.Pin
	fetching context.CancelFunc
	dropped  uint64 // printed bytes that the broker hasn't been told are lost
}

func (h *Host) newJob(id wire.JobID, start wire.Start, program wire.Guest) *job {
	spec := start.Spec
	j := &job{
		id: id, spec: spec, program: program, memory: min(max(h.config.Memory, spec.Memory), h.config.MaxMemory),
		crew: crew.New(h.label(), spec.Policy, spec.Job.Resources, rand.Uint64()), stays: len(spec.Job.Resources) > 0,
	}
	signer, err := h.vet(program)
	j.name, j.researcher, j.refused = start.Program, signer.Researcher(), err
	j.recent.Most = 2 + 2*h.config.Slots
	j.key = fmt.Sprintf("%q %s %d %q", start.Run, program.Hash, j.memory, spec.Job.Flags)
	h.jobs = append(h.jobs, j)
	h.config.Log.Debug("job started", "job", j.id)
	return j
}

func (h *Host) obey(msg wire.ToHost) {
	var j *job
	if i := slices.IndexFunc(h.jobs, func(j *job) bool { return j.id == msg.Job }); i >= 0 {
		j = h.jobs[i]
	}
	// It moved before its client knew that it couldn't, so the work here may rest on what the old home had.
	if j != nil && msg.Start != nil && j.stays && j.epoch != msg.Start.Epoch {
		h.endJob(j)
		j = nil
	}
	if j == nil && msg.Start != nil && len(msg.Guests) == 1 && len(h.jobs) < maxJobs {
		j = h.newJob(msg.Job, *msg.Start, msg.Guests[0])
	}
	if j == nil {
		return
	}
	if msg.Start != nil {
		j.linked, j.epoch = true, msg.Start.Epoch
		j.crew.Connect()
		j.crew.Settle(msg.Start.Scores)
	}
	if j.crew.Settle(msg.Scores); msg.Answer != nil {
		j.crew.Answer(*msg.Answer)
	}
	for _, letter := range msg.Letters {
		j.crew.Letter(letter)
	}
	if msg.Allot != nil && !h.stopping {
		j.allot = *msg.Allot
	}
	if msg.Order != nil {
		j.crew.Level.Obey(*msg.Order)
	}
	if msg.End {
		h.endJob(j)
	}
}

func (h *Host) endJob(j *job) {
	for _, s := range h.slots {
		if s.job == j {
			h.release(s)
		}
	}
	if j.fetching != nil {
		j.fetching()
	}
	if j.guest != nil {
		j.guest.Release()
	}
	h.jobs = slices.DeleteFunc(h.jobs, func(other *job) bool { return other == j })
}

func (h *Host) endJobs() {
	for len(h.jobs) > 0 {
		h.endJob(h.jobs[0])
	}
}

func (h *Host) disconnect() {
	h.uplink, h.lostAt = nil, h.now()
	for _, j := range h.jobs {
		j.linked = false
		j.crew.Disconnect()
	}
}

// stop hands back all work. within, unless zero, is how long a leaf may go on.
func (h *Host) stop(within time.Duration) {
	h.stopping = true
	for _, j := range h.jobs {
		j.allot = wire.Allot{Within: within}
	}
}

// giveUp tells the broker that this host can't start j's slots. It may ask again later.
func (h *Host) giveUp(j *job, why wire.Unfit) {
	j.allot, j.trouble = wire.Allot{}, why.Cause
	h.config.Log.Warn("can't run a job", "job", j.id, "cause", why.Cause)
	if j.linked {
		h.uplink.out.Put(wire.FromHost{Job: j.id, Unfit: &why})
	}
}

func (h *Host) print(j *job, text []byte) {
	printed := &wire.Printed{Text: text, Dropped: j.dropped}
	if j.linked && h.uplink.out.Offer(wire.FromHost{Job: j.id, Printed: printed}, len(text), limit.Printed) {
		j.dropped = 0
	} else {
		j.dropped += uint64(len(text))
	}
}

// fetchGuest gets j's guest in the background, unless another job is fetching the same.
func (h *Host) fetchGuest(j *job) {
	if !j.linked || slices.ContainsFunc(h.jobs, func(o *job) bool { return o.fetching != nil && o.program.Hash == j.program.Hash }) {
		return
	}
	session := h.uplink.session
	ctx, cancel := context.WithCancel(session.Context())
	j.fetching = cancel
	h.workers.Go(func() {
		defer cancel()
		pin, err := fetch.Guest(ctx, session, h.names.Member, h.guests, j.id, j.program)
		h.do(func() {
			j.fetching = nil
			switch running := slices.Contains(h.jobs, j); {
			case err == nil && running:
				j.guest = pin
			case err == nil:
				pin.Release()
			case ctx.Err() == nil:
				h.giveUp(j, wire.Unfit{Cause: "fetching the program: " + err.Error()})
			}
		})
	})
}
