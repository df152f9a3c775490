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
	return c.persist(ctx, func(s *session) error {
		stream, err := s.Open()
		if err != nil {
			return err
		}
		defer stream.Close()
		defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
		if err := frame.Write(stream, &wire.Request{ReadBack: &request}); err != nil {
			return err
		}
		for last := false; !last; {
			page, err := frame.Read[wire.Values](stream, limit.Frame)
			switch {
			case err != nil:
				return err
			case page.Refusal != nil:
				return page.Refusal
			}
			if err := to.Store(page.Writes); err != nil {
				return ownError{err}
			}
			if last = page.Last; len(page.Writes) > 0 {
				request.From = page.Writes[len(page.Writes)-1].Cell + 1
			}
		}
		return nil
	})
}
