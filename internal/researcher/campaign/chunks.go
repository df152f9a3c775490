package campaign

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/outputs"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

// readersAtOnce is how many connections to each broker fetch outputs.
const readersAtOnce = 4

// chunks fetches the outputs of a name's tasks. It may be used from several goroutines.
type chunks struct {
	*Campaign
	homes []*chunkHome
}

// chunkHome is a broker that has some of the name's jobs.
type chunkHome struct {
	job wire.JobStatus
	// idle has an element for each connection that isn't in use. One that is yet to be made is nil.
	idle chan *link.Conn
}

func (c *Campaign) openChunks() *chunks {
	all := &chunks{Campaign: c}
	for _, job := range c.Jobs {
		if slices.ContainsFunc(all.homes, func(h *chunkHome) bool { return h.job.Broker == job.Broker }) {
			continue
		}
		home := &chunkHome{job: job, idle: make(chan *link.Conn, readersAtOnce)}
		for range readersAtOnce {
			home.idle <- nil
		}
		all.homes = append(all.homes, home)
	}
	return all
}

func (c *chunks) close() {
	for _, home := range c.homes {
		for range readersAtOnce {
			if conn := <-home.idle; conn != nil {
				_ = conn.Close()
			}
		}
	}
}

// get is a tree.Getter.
func (c *chunks) get(ctx context.Context, hash task.Hash) ([]byte, error) {
	for _, home := range c.homes {
		data, err := c.getFrom(ctx, home, hash)
		if _, isRefusal := errors.AsType[*wire.Refusal](err); err != nil && !isRefusal {
			data, err = c.getFrom(ctx, home, hash) // a connection may have been idle for too long
		}
		if !wire.RefusedFor(err, wire.ReasonMissing) {
			return data, err
		}
	}
	return nil, outputs.ErrLost
}

func (c *chunks) getFrom(ctx context.Context, home *chunkHome, hash task.Hash) (data []byte, err error) {
	conn := <-home.idle
	defer func() { home.idle <- conn }()
	if conn == nil {
		conn, _, err = c.Names.Greet(ctx, home.job.Broker, &wire.Hello{Read: &wire.Read{Job: wire.JobID(home.job.ID), Chunks: true}})
		if err != nil {
			return nil, err
		}
	}
	data, err = askFor(ctx, conn, hash)
	if err != nil {
		_ = conn.Close()
		conn = nil
	}
	return data, err
}

func askFor(ctx context.Context, conn *link.Conn, hash task.Hash) ([]byte, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(wire.KeptWithin)) // a closed connection fails the write too
	if err := frame.Write(conn, &wire.Chunk{Hash: hash}); err != nil {
		return nil, err
	}
	receipt, err := frame.Read[wire.Receipt](conn, limit.SmallFrame)
	if err != nil {
		return nil, err
	}
	if receipt.Refusal != nil {
		return nil, receipt.Refusal
	}
	return fetch.ReadChunk(conn, hash, receipt.Size)
}
