package guest

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/port"
)

const (
	// Reads smaller than a block share one call, and the slot keeps a few blocks.
	blockSize = 64 << 10
	blocks    = 16
	// boundListen is the longest that a job with a bound goes without news of it.
	boundListen = 10 * time.Millisecond
)

// errAbandoned ends a step whose slot has been given other work.
var errAbandoned = errors.New("this piece goes on elsewhere; return this error from its method")

// interject makes a call from inside one of the researcher's methods, on any goroutine.
func (s *server) interject(a *Aside) (Reply, error) {
	s.talking.Lock()
	defer s.talking.Unlock()
	return s.interjectLocked(a)
}

func (s *server) interjectLocked(a *Aside) (Reply, error) {
	if s.abandoned.Load() {
		return Reply{}, errAbandoned
	}
	if a.Command == nil {
		s.clock.stop()
		defer s.clock.restart()
	}
	reply, ok := s.exchange(&Call{Aside: a, Within: true})
	retry := ok && reply.Piece == nil && reply.Answer != nil && reply.Answer.Retry
	if retry {
		reply, ok = s.exchange(&Call{Retry: true})
	}
	s.listened.Store(int64(s.Now()))
	if ok && !retry && reply.Piece == nil {
		return reply, nil
	}
	s.diverted = &reply
	if !ok {
		reply = Reply{} // the next call finds the host gone too
	}
	s.abandoned.Store(true)
	return Reply{}, errAbandoned
}

// aside makes a request from inside a step, and returns its answer.
func (s *server) aside(a *Aside) (lease.Answer, error) {
	reply, err := s.interject(a)
	switch {
	case reply.Answer == nil:
		return lease.Answer{}, err
	case reply.Answer.Error != "":
		return *reply.Answer, errors.New(reply.Answer.Error)
	default:
		return *reply.Answer, nil
	}
}

// Upload has the job's home store data. With Read, it makes server a port.Store.
// The host does the hashing, which keeps SHA-256 out of guests.
func (s *server) Upload(_ context.Context, r io.Reader) (port.Data, error) {
	return port.Cut(r, func(chunk []byte, _ bool) (hash port.Hash, err error) {
		answer, err := s.aside(&Aside{Put: chunk})
		copy(hash[:], answer.Value)
		return hash, err
	})
}

// block is some data that the slot has read, and keeps for small reads.
type block struct {
	Range
	bytes []byte
}

// readAnywhere serves a read that doesn't follow on from the last.
func (s *server) readAnywhere(d port.Data, offset int64, size int) ([]byte, error) {
	if size >= blockSize {
		return s.read(Range{Data: d, Offset: offset, Size: size})
	}
	whole := Range{Data: d, Offset: offset - offset%blockSize, Size: blockSize}
	place := &s.blocks[(int64(d.Root[0])+offset/blockSize)%blocks]
	b := place.Load()
	if b == nil || b.Range != whole {
		bytes, err := s.read(whole)
		if err != nil {
			return nil, err
		}
		b = &block{whole, bytes}
		place.Store(b)
	}
	rest := b.bytes[offset%blockSize:]
	return rest[:min(size, len(rest))], nil
}

func (s *server) read(r Range) ([]byte, error) {
	answer, err := s.aside(&Aside{Read: &r})
	if err == nil {
		s.latest.Store(&block{r, answer.Value})
	}
	return answer.Value, err
}

// CallProgram makes server a task.Caller. The program's time is its leaf's.
func (s *server) CallProgram(_ context.Context, call []byte) ([]byte, error) {
	answer, err := s.aside(&Aside{Command: call})
	return answer.Value, err
}

// Offer passes a bound's better answer to the host. With Listen and Ask, it makes a walk a port.Home.
func (s *server) Offer(o lease.Offer) error {
	_, err := s.aside(&Aside{Offer: &o})
	return err
}

// Listen asks the host for better scores, if it is time to. Between steps the walk does that for itself,
// so this matters only in a long step.
func (s *server) Listen() error {
	if s.Alarm != nil && !s.alarmed.Load() {
		return nil // the step is still short, so the clock needn't be read
	}
	if s.Now()-time.Duration(s.listened.Load()) <= 2*boundListen {
		return nil
	}
	_, err := s.aside(&Aside{})
	return err
}

// Ask gets a value from the job's home, with a lock if a asks for one.
func (w *walk[W, R]) Ask(a lease.Ask) (lease.Answer, error) {
	if a.Lock && w.method != "Do" {
		return lease.Answer{}, port.ErrOnlyDo
	}
	w.locking = w.locking || a.Lock
	return w.aside(&Aside{Ask: &a})
}

// unlock has the leaf reported before the next step, which releases its locks.
func (w *walk[W, R]) unlock() {
	w.view.Unlock()
	w.locking = false
	w.hurry()
}
