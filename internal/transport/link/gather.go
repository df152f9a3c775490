package link

import (
	"bytes"
	"context"
	"runtime"
	"sync"
)

// gatherer joins the writes of a moment into one. yamux writes each header and
// each body by itself, and a short job's time is mostly system calls and wake-ups.
// What is still here when the session ends is lost, as in the kernel's buffer.
type gatherer struct {
	*Conn
	ctx    context.Context
	filled chan struct{} // tells run that bytes are waiting
	taken  chan struct{} // tells Write that run has taken them

	mu      sync.Mutex
	waiting *bytes.Buffer // nil while no bytes wait
}

// buffers are shared, since most of a broker's connections are idle.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func newGatherer(ctx context.Context, c *Conn) *gatherer {
	return &gatherer{Conn: c, ctx: ctx, filled: make(chan struct{}, 1), taken: make(chan struct{}, 1)}
}

// Write waits only when maxWrite bytes have gathered.
func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting == nil {
		g.waiting, _ = buffers.Get().(*bytes.Buffer)
		signal(g.filled)
	}
	g.waiting.Write(p)
	for g.waiting != nil && g.waiting.Len() >= maxWrite && g.ctx.Err() == nil {
		g.mu.Unlock()
		select {
		case <-g.taken:
		case <-g.ctx.Done():
		}
		g.mu.Lock()
	}
	return len(p), g.ctx.Err()
}

// run sends what has gathered, until the session ends or a write fails.
func (g *gatherer) run() error {
	for {
		select {
		case <-g.ctx.Done():
			return nil
		case <-g.filled:
		}
		runtime.Gosched() // whoever is about to write goes first
		g.mu.Lock()
		batch := g.waiting
		g.waiting = nil
		g.mu.Unlock()
		signal(g.taken)
		if _, err := batch.WriteTo(g.Conn); err != nil {
			return err
		}
		buffers.Put(batch)
	}
}

// signal never waits: c has room for one, and one is enough.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
