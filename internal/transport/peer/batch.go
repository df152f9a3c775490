package peer

import (
	"io"
	"net"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/transport/bare"
)

// TLS writes each of its records by itself, and those have at most recordSize bytes. Up to batchSize leave together.
const (
	recordSize = 16 << 10
	batchSize  = 128 << 10
)

// batcher is a TCP connection that can join writes.
type batcher struct {
	net.Conn
	bare io.ReadWriter

	mu     sync.Mutex // TLS may write while it reads
	target io.Writer  // bare, or the batch that is being gathered
}

func newBatcher(tcp net.Conn) *batcher {
	b := &batcher{Conn: tcp, bare: tcp}
	if file, ok := tcp.(bare.File); ok {
		b.bare = bare.Wrap(file)
	}
	b.target = b.bare
	return b
}

func (b *batcher) Read(p []byte) (int, error) { return b.bare.Read(p) }

func (b *batcher) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.target.Write(p)
}

// gather sends all that write writes in one piece.
func (b *batcher) gather(write func() error) error {
	batch := frame.Borrow()
	defer frame.Return(batch)
	b.mu.Lock()
	b.target = batch
	b.mu.Unlock()

	err := write()

	b.mu.Lock()
	defer b.mu.Unlock()
	b.target = b.bare
	if err == nil {
		_, err = b.bare.Write(batch.Bytes())
	}
	return err
}

// Write is for one goroutine at a time.
func (l *link) Write(p []byte) (written int, err error) {
	if len(p) <= recordSize || l.socket.net.upload.Load() != nil { // a cap would hold a batch back until its last record
		return l.Conn.Write(p)
	}
	for written < len(p) && err == nil {
		err = l.batcher.gather(func() error {
			n, err := l.Conn.Write(p[written:min(written+batchSize, len(p))])
			written += n
			return err
		})
	}
	return written, err
}
