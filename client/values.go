//go:build !javelin_guest

package client

import (
	"context"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/port"
)

// readBack sets the program's variables to the last values of a job that has ended.
func (c *connection) readBack(ctx context.Context, job wire.JobID, to port.Bindings) error {
	request := wire.ReadBack{Job: job}
	return c.persist(ctx, func(s *session) error { return s.readValues(ctx, &request, to) })
}

// readValues advances the request as pages arrive, so that a later session can go on from there.
func (s *session) readValues(ctx context.Context, request *wire.ReadBack, to port.Bindings) error {
	stream, err := s.Open()
	if err != nil {
		return err
	}
	defer stream.Close()
	stopWatching := context.AfterFunc(ctx, func() { _ = stream.Close() })
	defer stopWatching()
	if err := frame.Write(stream, &wire.Request{ReadBack: request}); err != nil {
		return err
	}
	for {
		page, err := frame.Read[wire.Values](stream, limit.Frame)
		if err != nil {
			return err
		}
		if page.Refusal != nil {
			return page.Refusal
		}
		if err := to.Store(page.Writes); err != nil {
			return ownError{err}
		}
		if page.Last {
			return nil
		}
		if len(page.Writes) > 0 {
			request.From = page.Writes[len(page.Writes)-1].Cell + 1
		}
	}
}
