package link

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
)

// maxQueued bounds the messages that wait for a peer. Their data is bounded
// where it is made, so only a peer that has stopped reading gets near this.
const maxQueued = 1 << 16

// ErrBacklog is why a peer that doesn't read is dropped.
var ErrBacklog = errors.New("it stopped reading")

// Outbox lets code under a lock send without waiting for the network.
type Outbox[T any] struct {
	wake chan struct{}

	mu      sync.Mutex
	queue   []T
	weight  int
	closing bool
}

// NewOutbox returns an empty outbox. Nothing leaves it until Run.
func NewOutbox[T any]() *Outbox[T] { return &Outbox[T]{wake: make(chan struct{}, 1)} }

// Put queues a message, which must not change afterwards.
func (o *Outbox[T]) Put(msg T) { o.Offer(msg, 0, 0) }

// Offer queues a message that may be dropped, unless that would bring the weight
// of such messages over most.
func (o *Outbox[T]) Offer(msg T, weight, most int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if weight > 0 && (o.weight+weight > most || len(o.queue) > maxQueued/2) {
		return false
	}
	if len(o.queue) <= maxQueued {
		o.queue, o.weight = append(o.queue, msg), o.weight+weight
	}
	signal(o.wake)
	return true
}

// Close makes Run return once the queue is empty.
func (o *Outbox[T]) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closing = true
	signal(o.wake)
}

// Run writes messages to w, several at a time if they are small.
func (o *Outbox[T]) Run(ctx context.Context, w io.Writer) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-o.wake:
		}
		o.mu.Lock()
		batch, closing := o.queue, o.closing
		o.queue, o.weight = nil, 0
		o.mu.Unlock()
		if len(batch) > maxQueued {
			return ErrBacklog
		}
		if err := writeBatch(w, batch); err != nil || closing {
			return err
		}
	}
}

func writeBatch[T any](w io.Writer, batch []T) error {
	buf := frame.Borrow()
	defer frame.Return(buf)
	for i := range batch {
		if err := frame.Append(buf, &batch[i]); err != nil {
			return err
		}
		if buf.Len() < chunk && i < len(batch)-1 {
			continue
		}
		if _, err := buf.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}
