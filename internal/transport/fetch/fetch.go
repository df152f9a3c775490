// Package fetch gets a job's guest, and chunks of data, from the broker above.
package fetch

import (
	"context"
	"errors"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/transport/link"
)

// Guest checks g's signature, and downloads it unless store has it.
func Guest(ctx context.Context, from *link.Session, self *identity.Member, store *guestcache.Store, job wire.JobID, g wire.Guest) (*guestcache.Pin, error) {
	if _, err := self.CheckGuest(g.Hash, g.Signature); err != nil {
		return nil, err
	}
	if pin := store.Get(g.Hash); pin != nil {
		return pin, nil
	}
	stream, err := from.Open()
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { _ = stream.Close() })()
	if err := frame.Write(stream, &wire.Fetch{Job: job, Platform: g.Platform}); err != nil {
		return nil, err
	}
	receipt, err := readReceipt(stream)
	if err != nil {
		return nil, err
	}
	if !receipt.Send {
		return nil, errors.New("the broker sent nothing")
	}
	return store.Put(g.Hash, g.Size, stream)
}
