package link

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
)

// maxQueued bounds the messages that wait for a peer. Their data is bounded
// where it is made, so only a peer that has stopped reading gets near this.
const maxQueued = 1 << 16

// ErrBacklog is why a peer that doesn't read is dropped.
var ErrBacklog = errors.New("it stopped reading")

var errOverflow = fmt.Errorf("%w: over %d messages wait for it", ErrBacklog, maxQueued)

// Outbox lets code under a lock send without waiting for the network. It never skips a message that it has
// accepted: when too many wait, it closes the connection, and the owner treats the peer as lost.
type Outbox[T any] struct {
	wake chan struct{}
	// intact ends when the queue overflows, after which nothing more is queued.
	intact         context.Context
	markOverflowed context.CancelFunc

	mu      sync.Mutex
	queue   []T
	weight  int // the total of the offered messages in queue
	closing bool
}

// NewOutbox returns an empty outbox. Nothing leaves it until Run.
func NewOutbox[T any]() *Outbox[T] {
	intact, markOverflowed := context.WithCancel(context.Background())
	return &Outbox[T]{wake: make(chan struct{}, 1), intact: intact, markOverflowed: markOverflowed}
}

// Put queues a message, which must not change afterwards.
func (o *Outbox[T]) Put(msg T) { o.Offer(msg, 0, 0) }

// Offer queues a message that the peer can do without, and reports whether it did. It declines when the total weight
// of such messages would pass most, or when the queue is half full. With a weight of zero it is the same as Put.
func (o *Outbox[T]) Offer(msg T, weight, most int) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.overflowed() {
		return false
	}
	if weight > 0 && (o.weight+weight > most || len(o.queue) > maxQueued/2) {
		return false
	}
	defer signal(o.wake)
	if len(o.queue) == maxQueued {
		o.queue = nil
		o.markOverflowed()
		return false
	}
	o.queue = append(o.queue, msg)
	o.weight += weight
	return true
}

func (o *Outbox[T]) overflowed() bool { return o.intact.Err() != nil }

// Close makes Run return once the queue is empty.
func (o *Outbox[T]) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closing = true
	signal(o.wake)
}

// Run writes messages to w, several at a time if they are small. If the queue overflows, Run returns ErrBacklog,
// even from the middle of a write: it ends a Stream's whole session, and closes any other io.Closer.
func (o *Outbox[T]) Run(ctx context.Context, w io.Writer) error {
	stopWatching := context.AfterFunc(o.intact, func() { hangUp(w) })
	defer stopWatching()
	err := o.send(ctx, w)
	if o.overflowed() {
		hangUp(w) // the watcher may not have run yet
		return errOverflow
	}
	return err
}

// hangUp closes the connection under an outbox that has overflowed.
func hangUp(w io.Writer) {
	switch w := w.(type) {
	case *Stream:
		w.session.End(errOverflow)
	case io.Closer:
		_ = w.Close() // the overflow is the error to report
	}
}

// send writes until the outbox is closed or overflows, a write fails, or ctx ends.
func (o *Outbox[T]) send(ctx context.Context, w io.Writer) error {
	for !o.overflowed() {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-o.wake:
		}
		batch, isLast := o.takeBatch()
		if err := writeBatch(w, batch); err != nil || isLast {
			return err
		}
	}
	return errOverflow
}

func (o *Outbox[T]) takeBatch() (batch []T, isLast bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	batch = o.queue
	o.queue = nil
	o.weight = 0
	return batch, o.closing
}

func writeBatch[T any](w io.Writer, batch []T) error {
	buf := frame.Borrow()
	defer frame.Return(buf)
	for i := range batch {
		if err := frame.Append(buf, &batch[i]); err != nil {
			return err
		}
		if buf.Len() < maxWrite && i < len(batch)-1 {
			continue
		}
		if _, err := buf.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}
