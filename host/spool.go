package host

import (
	"context"
	"sync"
)

// spool keeps the order of what is to be written to a slot or a link. It is filled under the host's lock. Whoever has filled
// it may then write, which spares a small message the waking of another goroutine. Otherwise the spool's own goroutine does.
type spool[T any] struct {
	write func([]T)
	due   chan struct{}

	mu        sync.Mutex
	queue     []T
	isWriting bool
}

// outlet is a spool of any type.
type outlet interface {
	// flush writes what is waiting, unless another goroutine is at it. nudge leaves that to the spool's goroutine.
	flush()
	nudge()
}

func newSpool[T any](write func([]T)) *spool[T] {
	return &spool[T]{write: write, due: make(chan struct{}, 1)}
}

func (s *spool[T]) put(item T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = append(s.queue, item)
}

func (s *spool[T]) isEmpty() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.queue) == 0
}

func (s *spool[T]) flush() {
	s.mu.Lock()
	batch := s.queue
	if s.isWriting || len(batch) == 0 {
		s.mu.Unlock()
		return
	}
	s.queue = nil
	s.isWriting = true
	s.mu.Unlock()

	s.write(batch)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.isWriting = false
	if len(s.queue) > 0 {
		s.nudge()
	}
}

func (s *spool[T]) nudge() {
	select {
	case s.due <- struct{}{}:
	default:
	}
}

// run is the spool's goroutine.
func (s *spool[T]) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.due:
			s.flush()
		}
	}
}
