package broker

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/fetch"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	// This many downloads run at once, so that a new job doesn't need buffers for every host.
	downloads    = 128
	downloadTurn = time.Second
)

// pins keeps from eviction the guests that jobs and clients have.
type pins struct {
	mu     sync.Mutex
	byHash map[wire.Hash]*guestcache.Pin
	// fresh are those that have been kept since the last call of keepOnly, whose list may be older than they are.
	fresh map[wire.Hash]bool
}

// keep takes over a pin on a guest that the core has been told of.
func (p *pins) keep(hash wire.Hash, pin *guestcache.Pin) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byHash == nil {
		p.byHash = map[wire.Hash]*guestcache.Pin{}
		p.fresh = map[wire.Hash]bool{}
	}
	if earlier := p.byHash[hash]; earlier != nil {
		earlier.Release()
	}
	p.byHash[hash] = pin
	p.fresh[hash] = true
}

func (p *pins) keepOnly(inUse map[wire.Hash]bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for hash, pin := range p.byHash {
		if !inUse[hash] && !p.fresh[hash] {
			pin.Release()
			delete(p.byHash, hash)
		}
	}
	clear(p.fresh)
}

// pinStoredGuest keeps the guest of a job in the journal, and reports whether it is still here.
func (b *Broker) pinStoredGuest(hash wire.Hash) bool {
	pin := b.guests.Get(hash)
	if pin == nil {
		return false
	}
	b.pins.keep(hash, pin)
	return true
}

func (b *Broker) receiveGuest(stream *link.Stream, c *client, guest wire.Guest) *wire.Refusal {
	signer, err := b.names.Member.CheckGuest(guest.Hash, guest.Signature)
	if err != nil || signer.ID != c.ID {
		return refuse("signature", true, "the program's signature is not this client's")
	}
	pin, err := b.storeGuest(stream, guest)
	if err != nil {
		b.config.Log.Warn("can't store a guest", "client", c.Name, "cause", err)
		return refuse("guest", true, "the broker can't store the program: %v", err)
	}
	defer b.pins.keep(guest.Hash, pin)
	return ask(b, func(*dispatch.Dispatcher) *wire.Refusal { return c.AddGuest(guest) })
}

// storeGuest asks the client for a guest's bytes, unless they are here already.
func (b *Broker) storeGuest(stream *link.Stream, guest wire.Guest) (*guestcache.Pin, error) {
	if pin := b.guests.Get(guest.Hash); pin != nil {
		return pin, nil
	}
	if err := frame.Write(stream, &wire.Receipt{Send: true}); err != nil {
		return nil, err
	}
	return b.guests.Put(guest.Hash, guest.Size, stream)
}

// fetchGuest gets the guest of a job that this broker relays.
func (b *Broker) fetchGuest(up *uplink, request dispatch.Fetch) {
	pin, err := fetch.Guest(up.session.Context(), up.session, b.names.Member, b.guests, request.Job, request.Guest)
	b.decide(func(core *dispatch.Dispatcher) { core.Fetched(request, err) })
	if err == nil {
		b.pins.keep(request.Guest.Hash, pin)
	}
}

// sendGuest hands a child the program of a job that it has been given.
func (b *Broker) sendGuest(ctx context.Context, stream *link.Stream, child dispatch.Child, request wire.Fetch) error {
	var guest wire.Guest
	var found bool
	b.decide(func(core *dispatch.Dispatcher) { guest, found = core.GuestFor(child, request) })
	if !found {
		return frame.Write(stream, &wire.Receipt{Refusal: refuse("ended", false, "the job has ended")})
	}
	endTurn, err := b.downloads.Take(ctx)
	if err != nil {
		return err
	}
	defer endTurn()

	lost := refuse("disk", false, "the broker has lost the program; run the client again")
	pin := b.guests.Get(guest.Hash)
	if pin == nil {
		return b.sendReceipt(stream, lost)
	}
	defer pin.Release()
	program, err := os.Open(pin.Path)
	if err != nil {
		b.config.Log.Error("can't read a guest", "cause", err)
		return b.sendReceipt(stream, lost)
	}
	defer program.Close()
	if err := frame.Write(stream, &wire.Receipt{Send: true}); err != nil {
		return err
	}
	_, err = io.Copy(stream, program)
	return err
}
