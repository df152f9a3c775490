package link

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// measuredWire takes a while over each write, and notes the largest.
type measuredWire struct {
	net.Conn
	delay   time.Duration
	largest int
}

func (w *measuredWire) Write(p []byte) (int, error) {
	<-time.After(w.delay)
	w.largest = max(w.largest, len(p))
	return w.Conn.Write(p)
}

// largestWrite sends much data through a gatherer, to a socket whose writes take so long.
func largestWrite(t *testing.T, delay time.Duration) int {
	const size = 2 * briskAfter
	near, far := connect(t, nil)
	defer near.Close()
	measured := &measuredWire{Conn: near.socket.Conn, delay: delay}
	near.socket.Conn = measured
	ctx, stop := context.WithCancel(t.Context())
	g := newGatherer(ctx, near)
	var workers sync.WaitGroup
	workers.Go(func() { _ = g.run() })
	workers.Go(func() {
		for range size / maxWrite {
			_, _ = g.Write(make([]byte, maxWrite)) // the reader misses what is lost
		}
	})
	if _, err := io.CopyN(io.Discard, far, size); err != nil {
		t.Error(err)
	}
	stop()
	workers.Wait()
	return measured.largest
}

func TestOnlyABriskLinkGathersLargeWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		if largest := largestWrite(t, time.Millisecond); largest < briskBatch || largest > briskBatch+maxWrite {
			t.Errorf("a brisk link's largest write has %d bytes", largest)
		}
		if largest := largestWrite(t, slowWrite); largest > 2*maxWrite {
			t.Errorf("a slow link's largest write has %d bytes", largest)
		}
	})
}
