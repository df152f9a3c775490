package neighbour

import (
	"context"
	"net"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// maxServing bounds the chunks that a host holds in memory for its neighbours.
	maxServing = 32
	// sendWithin is how long a neighbour may take to read one.
	sendWithin = time.Minute
)

var errMissing = &wire.Refusal{Reason: wire.ReasonMissing, Message: "this host's broker didn't send the chunk"}

// serve answers a neighbour's requests, one at a time. The job is the link's, whatever a request says.
func (e *Exchange) serve(ctx context.Context, job wire.JobID, _ string, conn net.Conn) {
	for {
		request, err := frame.Read[wire.Chunk](conn, maxMessage)
		if err != nil {
			return
		}
		if err := e.send(ctx, conn, wire.Chunk{Job: job, Hash: request.Hash}); err != nil {
			return
		}
	}
}

func (e *Exchange) send(ctx context.Context, conn net.Conn, chunk wire.Chunk) error {
	select {
	case e.serving <- struct{}{}:
		defer func() { <-e.serving }()
	case <-ctx.Done():
		return ctx.Err()
	}
	data, missing := e.supply(chunk)
	if err := conn.SetWriteDeadline(time.Now().Add(sendWithin)); err != nil {
		return err
	}
	if missing != nil {
		return frame.Write(conn, &wire.Receipt{Refusal: errMissing})
	}
	if err := frame.Write(conn, &wire.Receipt{Send: true, Size: len(data)}); err != nil {
		return err
	}
	_, err := conn.Write(data)
	return err
}
