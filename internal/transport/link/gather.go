package link

import (
	"bytes"
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

// A link that has carried briskAfter bytes with no write as slow as slowWrite gathers up to briskBatch at a time.
// Any other gathers maxWrite, so that a slow peer costs little memory, and its messages don't wait behind data.
const (
	briskAfter = 1 << 20
	slowWrite  = 20 * time.Millisecond
	briskBatch = 128 << 10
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
	most    int           // how many bytes may wait before Write does
}

// buffers are shared, since most of a broker's connections are idle.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func newGatherer(ctx context.Context, c *Conn) *gatherer {
	return &gatherer{Conn: c, ctx: ctx, filled: make(chan struct{}, 1), taken: make(chan struct{}, 1), most: maxWrite}
}

// Write waits only when a whole batch has gathered.
func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.waiting == nil {
		g.waiting, _ = buffers.Get().(*bytes.Buffer)
		signal(g.filled)
	}
	g.waiting.Write(p)
	for g.waiting != nil && g.waiting.Len() >= g.most && g.ctx.Err() == nil {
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
	sentBriskly := 0 // since the last slow write, up to briskAfter
	for {
		select {
		case <-g.ctx.Done():
			return nil
		case <-g.filled:
		}
		runtime.Gosched() // whoever is about to write goes first
		batch := g.take(sentBriskly >= briskAfter)
		sentBriskly = min(sentBriskly+batch.Len(), briskAfter)
		began := time.Now()
		if err := g.send(batch); err != nil {
			return err
		}
		if time.Since(began) >= slowWrite {
			sentBriskly = 0
		}
		buffers.Put(batch)
	}
}

// take returns what has gathered, and sets the size of the next batch.
func (g *gatherer) take(isBrisk bool) *bytes.Buffer {
	defer signal(g.taken)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.most = maxWrite
	if isBrisk {
		g.most = briskBatch
	}
	batch := g.waiting
	g.waiting = nil
	return batch
}

// send empties a batch into the socket, in one write however many records it takes.
func (g *gatherer) send(batch *bytes.Buffer) error {
	if batch.Len() <= maxWrite {
		_, err := batch.WriteTo(g.Conn)
		return err
	}
	g.socket.cork()
	_, err := batch.WriteTo(g.Conn)
	return errors.Join(err, g.socket.uncork())
}

// signal never waits: c has room for one, and one is enough.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
