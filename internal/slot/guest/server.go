package guest

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/slot/port"
)

// Host is a guest's whole world.
type Host struct {
	// Exchange makes a call. It returns false if the host is gone.
	Exchange func(*Call) (Reply, bool)
	// Tell, unless nil, makes a call that gets no reply.
	Tell func(*Call) bool
	Now  func() time.Duration
	// Alarm, where goroutines can be preempted, calls f once after d.
	Alarm func(d time.Duration, f func())
	// LimitMemory, where the guest has a process to itself, hears of the slot's limit in bytes.
	LimitMemory func(int64)
	// UseCores likewise hears how many threads may compute at once.
	UseCores func(int)
	// Context is passed to the researcher's methods.
	Context context.Context
	// Far says that each reply takes a round trip across the internet.
	Far bool
	// Flags are the program's own.
	Flags *flag.FlagSet
}

// runner works on one job's pieces.
type runner interface {
	// run returns when the piece is gone: finished, given up or replaced.
	run(piece *lease.Node)
}

// server is the state that outlasts a job.
type server struct {
	Host
	// only, unless nil, starts every job, in place of the program's registered types.
	only     func(*server, *Job) runner
	flagsSet bool
	verified bool
	settings spec.Settings // of the latest job
	clock    stopwatch
	profiler profiler
	trial    *trial     // nil unless the job is verified
	view     *port.View // of the latest job
	alarmed  atomic.Bool
	listened atomic.Int64 // when a step last heard from the host
	blocks   [blocks]atomic.Pointer[block]
	latest   atomic.Pointer[block] // the data that the host sent last

	reply  Reply // to the walk's latest call
	hungUp bool

	// A step's own goroutines may call too, and even outlast it.
	talking sync.Mutex
	// abandoned says that the piece was taken away inside a step, so the walk makes no more calls.
	abandoned atomic.Bool
	// diverted is the reply that took the piece away, if a step's own call got that reply.
	diverted *Reply
}

// Serve runs pieces until the host hangs up.
func Serve(h Host) { serve(h, nil) }

func serve(h Host, only func(*server, *Job) runner) {
	s := &server{Host: h, only: only, view: port.NewView(nil, nil), clock: stopwatch{now: h.Now}}
	s.Context = port.WithStore(h.Context, s)
	s.alarmed.Store(h.Alarm != nil)
	var job runner
	s.call(&Call{}) // says that the guest is ready
	for !s.hungUp {
		if s.reply.Job != nil {
			job = s.start(s.reply.Job)
			s.reply.Job = nil
			s.view.Hear(s.reply.Scores...)
		}
		if piece := s.reply.Piece; piece != nil && job != nil {
			s.trial = nil
			if s.verified {
				s.openTrial(piece)
			}
			job.run(piece)
		} else {
			s.call(&Call{})
		}
		s.resume()
	}
}

// resume takes up the work for which a piece was abandoned.
func (s *server) resume() {
	s.talking.Lock()
	defer s.talking.Unlock()
	if s.diverted != nil {
		if s.diverted.Job == nil {
			s.diverted.Job = s.reply.Job
			s.diverted.Memory = s.reply.Memory // which may not have been started yet
			s.diverted.Share = s.reply.Share
		}
		s.reply = *s.diverted
	}
	s.diverted = nil
	s.abandoned.Store(false)
}

// call makes a call between steps, and reports whether the guest may go on with what it was doing.
func (s *server) call(c *Call) bool {
	s.talking.Lock()
	defer s.talking.Unlock()
	if s.abandoned.Load() {
		return false
	}
	if s.trial != nil && len(c.Tree) > 0 {
		c = s.trial.seal(c)
	}
	if s.profiler.running && len(c.Tree) > 0 {
		c.Profile = s.profiler.take(s.Now(), c.Tree[0].State == lease.Done)
	}
	var ok bool
	s.reply, ok = s.exchange(c)
	s.hungUp = !ok
	return ok && s.reply.Piece == nil
}

func (s *server) exchange(c *Call) (Reply, bool) {
	reply, ok := s.Exchange(c)
	if reply.StoodStill > 0 {
		s.clock.excuse(reply.StoodStill)
	}
	if reply.Job == nil {
		s.view.Hear(reply.Scores...)
	}
	return reply, ok
}

// abort ends the job.
func (s *server) abort(f lease.Failure) {
	s.call(&Call{Tree: []lease.Node{{State: lease.Done}}, Fatal: &f})
}

// refusal is the runner of a job that can't start.
type refusal struct {
	*server
	err error
}

func (r refusal) run(*lease.Node) { r.abort(lease.Failure{Index: -1, Cause: r.err.Error()}) }

func (s *server) start(job *Job) runner {
	s.verified = job.Verified
	if s.reply.Memory > 0 && s.LimitMemory != nil {
		s.LimitMemory(s.reply.Memory)
	}
	s.settings = job.Settings()
	if s.only != nil {
		return s.only(s, job)
	}
	if s.UseCores != nil {
		s.UseCores(s.settings.Cores)
	}
	if s.settings.Profile {
		s.profiler.start(s.Now())
	}
	kind, err := registered(job.Type)
	if err != nil {
		return refusal{s, err}
	}
	if err := s.setFlags(job.Flags); err != nil {
		return refusal{s, err}
	}
	run, err := kind.start(s, job)
	if err != nil {
		return refusal{s, err}
	}
	return run
}

func errUnregistered(name string) error {
	_, short, _ := strings.Cut(name, " ")
	return fmt.Errorf("the type %s is not registered; call work.Register[%s]() in main, before client.Main",
		short, strings.Replace(short, "main.", "", 1))
}

// setFlags acts once: a host starts a new slot for a job with other flags, since
// a flag that collects its values can't be reset.
func (s *server) setFlags(flags []Flag) error {
	if s.flagsSet {
		return nil
	}
	for _, sent := range flags {
		if IsCarried(sent) {
			if err := setCarried(sent); err != nil {
				return err
			}
			continue
		}
		f := s.Flags.Lookup(sent.Name)
		if f == nil || IsSimple(f) && f.Value.String() == sent.Value {
			continue
		}
		if err := s.Flags.Set(sent.Name, sent.Value); err != nil {
			return fmt.Errorf("the flag -%s can't be set in a slot, which has no files or network: %w; "+
				"make it a string flag and act on it inside client.Main's function", sent.Name, err)
		}
	}
	s.flagsSet = true
	return nil
}

// IsSimple reports whether f is one of package flag's own kinds, whose String
// is all there is to know about it.
func IsSimple(f *flag.Flag) bool {
	_, gets := f.Value.(flag.Getter)
	return gets && strings.HasPrefix(strings.TrimPrefix(fmt.Sprintf("%T", f.Value), "*"), "flag.")
}

func (k *Kind[W, R]) start(s *server, job *Job) (runner, error) {
	lacksMethod := job.Mode != Map && k.Split == nil || job.Mode == Run && k.Join == nil
	if lacksMethod || !bytes.Equal(job.Shape, k.Job(job.Mode).Shape) {
		return nil, errors.New("the source has changed since this program was built, and its types no longer match; " +
			"build it again, or use `javelin build`")
	}
	switch {
	case job.Ranks == 0:
		return newWalk(s, k, job), nil
	case newSeat == nil:
		return nil, errors.New("the program starts ranks, but doesn't import work/group; for pieces that don't talk, use client.Map")
	}
	return newSeat(s, k.RunRank), nil
}
