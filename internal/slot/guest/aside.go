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
	blockSize, blocks = 64 << 10, 16
	// boundListen is the longest that a job with a bound goes without news of it.
	boundListen = 10 * time.Millisecond
)

// errAbandoned ends a step whose slot has been given other work.
var errAbandoned = errors.New("this piece goes on elsewhere; return this error from its method")

// interject makes a call from inside one of the researcher's methods, on any goroutine.
func (s *server) interject(a *Aside) (Reply, error) {
	s.talking.Lock()
	defer s.talking.Unlock()
	if s.abandoned.Load() {
		return Reply{}, errAbandoned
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
	if s.diverted = &reply; !ok {
		reply = Reply{} // the next call finds the host gone too
	}
	s.abandoned.Store(true)
	return Reply{}, errAbandoned
}

func (s *server) aside(a *Aside) (lease.Answer, error) {
	switch reply, err := s.interject(a); {
	case reply.Answer == nil:
		return lease.Answer{}, err
	case reply.Answer.Error != "":
		return *reply.Answer, errors.New(reply.Answer.Error)
	default:
		return *reply.Answer, nil
	}
}

// Upload is port.Store's. The host does the hashing, which keeps SHA-256 out of guests.
func (s *server) Upload(_ context.Context, r io.Reader) (port.Data, error) {
	return port.Cut(r, func(chunk []byte, _ bool) (hash port.Hash, err error) {
		answer, err := s.aside(&Aside{Put: chunk})
		copy(hash[:], answer.Value)
		return hash, err
	})
}

type block struct {
	Range
	bytes []byte
}

// Read is port.Store's.
func (s *server) Read(_ context.Context, d port.Data, offset int64, size int) ([]byte, error) {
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
	return answer.Value, err
}

// Offer is port.Home's.
func (s *server) Offer(o lease.Offer) error {
	_, err := s.aside(&Aside{Offer: &o})
	return err
}

// Listen is port.Home's. Between steps the walk listens for itself, so this matters only in a long one.
func (s *server) Listen() (err error) {
	if (s.Alarm == nil || s.alarmed.Load()) && s.Now()-time.Duration(s.listened.Load()) > 2*boundListen {
		_, err = s.aside(&Aside{})
	}
	return err
}

// Ask is port.Home's.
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
