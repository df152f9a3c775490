package ranks

import (
	"context"
	"errors"
	"iter"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

const (
	// A rank's call is held back to travel with those of the seat's other ranks, but for no longer than batchFor.
	batchFor   = 200 * time.Microsecond
	batchCalls = 4096
	// A dropped rank that ignores this many errors is unwound by a panic.
	maxIgnored = 100
)

var errDropped = errors.New("this rank goes on elsewhere; return this error from Do")

// Seat runs ranks as coroutines, so they share its one core, and one that waits never holds up another.
type Seat struct {
	Context context.Context
	Now     func() time.Duration
	// Run returns the rank's last call, a Return or a Fail. It recovers from panics.
	Run func(context.Context) Call

	runners map[uint64]*runner
	ready   []*runner
}

// runner is the coroutine of one run of a rank.
type runner struct {
	token  uint64
	next   func() (*Call, bool) // runs the rank up to its next call
	stop   func()
	answer Answer        // to the rank's latest call
	usual  time.Duration // about how long the rank runs between two calls
}

// Hear takes in a letter from the home.
func (s *Seat) Hear(l Letter) {
	switch {
	case l.Reset:
		s.Close()
	case l.Start != nil:
		s.start(*l.Start)
	case l.Answer != nil:
		for _, token := range l.For {
			if r := s.runners[token]; r != nil {
				r.answer = *l.Answer
				s.ready = append(s.ready, r)
			}
		}
	default:
		s.drop(l.Drop)
	}
}

// Close ends all its ranks.
func (s *Seat) Close() {
	s.ready = nil
	for token := range s.runners {
		s.drop(token)
	}
}

func (s *Seat) drop(token uint64) {
	if r := s.runners[token]; r != nil {
		delete(s.runners, token)
		s.ready = slices.DeleteFunc(s.ready, func(other *runner) bool { return other == r })
		r.stop()
	}
}

func (s *Seat) start(start Start) {
	r := &runner{token: start.Token}
	r.next, r.stop = iter.Pull(func(yield func(*Call) bool) {
		ctx, cancel := context.WithCancelCause(s.Context)
		defer cancel(nil)
		ignored := 0
		line := func(c *Call) (Answer, error) {
			if ignored == 0 {
				resumed := yield(c)
				if resumed {
					answer := r.answer
					r.answer = Answer{}
					return answer, nil
				}
			}
			ignored++
			if ignored > maxIgnored {
				panic(errDropped)
			}
			cancel(errDropped)
			return Answer{}, errDropped
		}
		last := s.Run(With(ctx, NewRank(start, s.Now, line)))
		if ignored == 0 {
			yield(&last)
		}
	})
	if s.runners == nil {
		s.runners = map[uint64]*runner{}
	}
	s.runners[r.token] = r
	s.ready = append(s.ready, r)
}

// Step runs ranks until some calls are due to go. idle says that all of them now wait for the home.
func (s *Seat) Step() (calls []Call, idle bool) {
	began := s.Now()
	now := began
	size := 0
	awaited := false // some rank, here or elsewhere, may be waiting on one of the calls
	for len(s.ready) > 0 {
		r := s.ready[0]
		if awaited && now-began+r.usual > batchFor || len(calls) == batchCalls || size > limit.Value {
			break
		}
		call, _ := r.next()
		then := now
		now = s.Now()
		call.Token = r.token
		r.usual = max(now-then, r.usual/2)
		calls = append(calls, *call)
		size += Size(call.Parts...)
		awaited = awaited || call.Wait || call.Kind != Clock
		switch {
		case call.Kind == Return || call.Kind == Fail:
			s.drop(r.token)
		case call.Wait:
			s.ready = s.ready[1:]
		case call.Kind == Message: // its sender may now compute for long
			return calls, false
		}
	}
	return calls, len(s.ready) == 0
}
