package neighbour

import (
	"context"
	"net"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/peer"
)

const (
	// linksPerLine is how many chunks are asked of one neighbour at once, each on a link of its own.
	linksPerLine = 3
	// maxMessage bounds a request, and the receipt ahead of a chunk.
	maxMessage = 1 << 10
)

// line is the links by which a host asks one neighbour for one job's chunks.
type line struct {
	net *peer.Net
	job wire.JobID
	id  string
	// turns has an element for each link that is in use or being made, and idle has the others.
	turns chan struct{}
	idle  chan net.Conn
}

func newLine(links *peer.Net, job wire.JobID, id string) *line {
	return &line{net: links, job: job, id: id, turns: make(chan struct{}, linksPerLine), idle: make(chan net.Conn, linksPerLine)}
}

// connect makes a new link, and keeps it for the next request. The idle ones may have died unnoticed, and so go.
func (l *line) connect(ctx context.Context) error {
	for conn := l.takeIdle(); conn != nil; conn = l.takeIdle() {
		_ = conn.Close()
	}
	return l.use(ctx, func(net.Conn) error { return nil })
}

func (l *line) takeIdle() net.Conn {
	select {
	case conn := <-l.idle:
		return conn
	default:
		return nil
	}
}

// use lends talk a link, which is closed if talk fails or ctx ends first.
func (l *line) use(ctx context.Context, talk func(net.Conn) error) (err error) {
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-ctx.Done():
		return ctx.Err()
	}
	conn := l.takeIdle()
	if conn == nil {
		conn, err = l.net.Dial(ctx, l.job, peer.Data, l.id)
		if err != nil {
			return err
		}
	}
	stopWatching := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = talk(conn)
	isOpen := stopWatching()
	if err != nil || !isOpen {
		_ = conn.Close()
		return err
	}
	l.idle <- conn // there are no more links than turns
	return nil
}

// ask returns a chunk that has the right hash.
func (l *line) ask(ctx context.Context, hash wire.Hash) (data []byte, err error) {
	err = l.use(ctx, func(conn net.Conn) error {
		if err := frame.Write(conn, &wire.Chunk{Hash: hash}); err != nil {
			return err
		}
		receipt, err := frame.Read[wire.Receipt](conn, maxMessage)
		if err != nil {
			return err
		}
		if receipt.Refusal != nil {
			return receipt.Refusal
		}
		data, err = fetch.ReadChunk(conn, hash, receipt.Size)
		return err
	})
	return data, err
}
