package progress

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"
)

const (
	// hurryFor is long enough for a program to wind its jobs up.
	hurryFor = 10 * time.Second
	// patience is how long a write may take in a hurry.
	patience = 500 * time.Millisecond
)

// output is a writer that can be left behind. A write to a full pipe can't be
// interrupted, so each runs on a goroutine, which ends when the pipe is read or closed.
type output struct {
	file      io.Writer
	hurriedAt atomic.Pointer[time.Time]
	// stuck is closed when the write that was left behind ends. It is nil if there is none.
	stuck chan struct{}
}

func (o *output) hurry() { o.hurriedAt.Store(new(time.Now())) }

func (o *output) isHurried() bool {
	at := o.hurriedAt.Load()
	return at != nil && time.Since(*at) < hurryFor
}

// Write never fails, since nothing could be done about that. One goroutine calls it at a time.
func (o *output) Write(text []byte) (int, error) {
	if o.stuck != nil {
		select {
		case <-o.stuck:
			o.stuck = nil
		default:
			return len(text), nil
		}
	}
	done := make(chan struct{})
	own := bytes.Clone(text)
	go func() {
		defer close(done)
		_, _ = o.file.Write(own)
	}()
	for {
		select {
		case <-done:
			return len(text), nil
		case <-time.After(patience):
			if o.isHurried() {
				o.stuck = done
				return len(text), nil
			}
		}
	}
}
