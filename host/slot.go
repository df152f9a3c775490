package host

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/ui/timeline"
)

// slot is a guest's process. It belongs to a job, or is warm and waits for one.
// It joins its job's crew at its first call that is free of earlier work.
type slot struct {
	name, key string
	memory    int64
	replies   chan guest.Reply // has room for the answer to the open call
	stop      context.CancelFunc

	// The host's lock guards the rest.
	job               *job
	lane              int  // its row on the job's timeline
	working, slow     bool // as that has it
	started           bool // it has called at least once
	calling           bool
	enlisted          bool
	briefed           bool // it knows its job
	leaving           bool
	stale             bool          // it is running work that nobody needs
	ranSince          time.Duration // its last reply, but for asides
	repliedAt, worked time.Duration // worked is since its last report
	asideAt           time.Duration // when its open call came, if that is an aside
	inLeaf            bool          // its open call came from inside a leaf
	overtime          time.Duration // when the running leaf passes its job's time limit, unless zero
	deadline          time.Duration // when it is killed, unless zero
	dead              bool
}

func (s *slot) busy() bool { return s.enlisted && s.job.crew.Busy(s.name) }

// atStake is the work that killing s would lose. One that is leaving stays first.
func (s *slot) atStake(now time.Duration) time.Duration {
	switch {
	case s.leaving:
		return -2
	case !s.busy():
		return -1
	}
	return now - s.ranSince
}

func (h *Host) startSlot(j *job) *slot {
	h.serial++
	s := &slot{name: fmt.Sprint("slot", h.serial), key: j.key, memory: j.memory, replies: make(chan guest.Reply, 1), deadline: h.now() + h.slowed(startWithin)}
	var ctx context.Context
	ctx, s.stop = context.WithCancel(h.life)
	h.slots = append(h.slots, s)
	pin := j.guest.Again()
	h.workers.Go(func() {
		defer pin.Release()
		ending := h.runSlot(ctx, s, pin)
		h.do(func() { h.ended(s, ending, "it crashed its slot: ") })
	})
	return s
}

// runSlot is the thin loop between a process and the host's state.
func (h *Host) runSlot(ctx context.Context, s *slot, pin *guestcache.Pin) sandbox.Ending {
	spec := sandbox.Spec{Runner: h.config.Runner, Guest: pin.Path, Cache: pin.Derived, Memory: s.memory, Share: h.config.Share, Lowest: h.config.Lowest}
	if h.config.Compiled != "" {
		spec.Cache = filepath.Join(h.config.Compiled, filepath.Base(filepath.Dir(pin.Path)))
	}
	process, err := h.config.Start(ctx, spec, func(text []byte) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if s.job != nil && !s.stale {
			h.print(s.job, text)
		}
	})
	if err != nil {
		return sandbox.Ending{Cause: err.Error(), HostsFault: true}
	}
	for {
		call, printed, err := process.Receive()
		if err == nil {
			h.do(func() { err = h.called(s, &call, printed) })
		}
		if err != nil {
			return process.Close(err)
		}
		select {
		case reply := <-s.replies:
			_ = process.Send(&reply) // Receive sees a dead process too, and with its last words
		case <-process.Exited():
			return process.Close(nil)
		}
	}
}

func (h *Host) called(s *slot, call *guest.Call, printed string) error {
	if s.dead {
		return nil
	}
	if !s.started || s.stale {
		s.deadline = 0
	}
	s.started, s.calling, s.stale, s.inLeaf = true, true, false, call.Within
	if s.asideAt = 0; call.Aside != nil {
		s.asideAt = h.now()
	}
	switch {
	case s.enlisted:
		if s.busy() {
			call.Busy = h.count(s, call.Leaves, len(call.Tree) > 0)
		}
		err := s.job.crew.Call(s.name, call, printed)
		if !s.busy() {
			h.mark(s, timeline.Idle)
		}
		return err
	case s.job != nil:
		h.assign(s, s.job)
	default:
		h.release(s)
	}
	return nil
}

func (h *Host) assign(s *slot, j *job) {
	if s.job != j {
		s.lane = h.freeLane(j)
	}
	s.job = j
	if s.calling {
		s.enlisted, s.deadline = true, 0
		j.crew.Add(s.name)
	}
}

// release makes a slot warm. Its crew must be done with it.
func (h *Host) release(s *slot) {
	h.mark(s, timeline.Idle)
	s.job, s.enlisted, s.briefed, s.leaving, s.overtime = nil, false, false, false, 0
	switch {
	case s.calling:
		s.deadline = h.now() + warmFor
	case s.started && !s.stale:
		s.stale, s.deadline = true, h.now()+h.slowed(staleFor)
	case !s.started:
		s.deadline = min(s.deadline, h.now()+warmFor)
	}
}

func (h *Host) reply(s *slot, r guest.Reply) {
	if !s.briefed {
		r.Job, r.Memory, s.briefed = &s.job.spec.Job, s.memory, true
	}
	if s.repliedAt = h.now(); r.Piece != nil {
		if s.worked = 0; r.Piece.Stolen {
			h.mark(s, timeline.Steal)
		} else {
			h.mark(s, timeline.Work)
		}
	}
	if s.calling = false; s.asideAt == 0 || r.Piece != nil {
		s.ranSince = h.now()
	} else if s.overtime != 0 {
		s.overtime += h.now() - s.asideAt // waiting for data or a lock is not the leaf's time
	}
	if most := s.job.spec.LeafTimeout; most > 0 && (!s.inLeaf || r.Piece != nil) {
		s.overtime = h.now() + h.slowed(most+overtimeSlack)
	}
	s.replies <- r
}

// slowed is how long a slot takes, at its share of a core, to have had d of that.
func (h *Host) slowed(d time.Duration) time.Duration {
	const forever = 365 * 24 * time.Hour
	return min(d, forever) / time.Duration(cmp.Or(h.config.Share, 100)) * 100
}

func (h *Host) report(j *job, r *lease.Report) {
	if j.dropped > 0 {
		h.uplink.out.Put(wire.FromHost{Job: j.id, Printed: &wire.Printed{Dropped: j.dropped}})
		j.dropped = 0
	}
	h.uplink.out.Put(wire.FromHost{Job: j.id, Report: r, Activity: h.activity(j)})
}

// kill ends a slot at no cost to its piece.
func (h *Host) kill(s *slot) {
	h.mark(s, timeline.Idle)
	if s.enlisted {
		s.job.crew.Remove(s.name)
	}
	s.job, s.enlisted, s.dead = nil, false, true
	s.stop()
	h.slots = slices.DeleteFunc(h.slots, func(other *slot) bool { return other == s })
}

func (h *Host) timeOut(s *slot) {
	if s.job != nil && !s.started {
		h.giveUp(s.job, wire.Unfit{Cause: "it took too long to start", GuestsFault: true})
	}
	h.kill(s)
}

// onTheClock reports whether s is running a leaf that has a time limit.
func (s *slot) onTheClock() bool { return s.overtime != 0 && !s.calling && s.busy() }

// ended takes in the death of a slot's process. blame leads the cause in a piece's error.
func (h *Host) ended(s *slot, e sandbox.Ending, blame string) {
	if s.dead || h.life.Err() != nil {
		return
	}
	switch h.mark(s, timeline.Death); {
	case e.Lost:
	case s.busy():
		h.crashes.Inc()
		h.config.Log.Info("a slot crashed", "job", s.job.id, "cause", e.Cause)
		s.job.crew.Crashed(s.name, blame+e.Cause, e.Stderr)
		s.enlisted = false
	case s.job != nil && !s.started:
		h.giveUp(s.job, wire.Unfit{Cause: e.Cause, Stderr: e.Stderr, GuestsFault: !e.HostsFault})
	}
	h.kill(s)
}
