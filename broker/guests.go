package broker

import (
	"cmp"
	"context"
	"io"
	"os"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/transport/link"
)

const (
	maxPlatforms = 8
	// This many downloads run at once, so that a new job doesn't need buffers for every host.
	downloads, downloadTurn = 128, time.Second
)

type storedGuest struct {
	wire.Guest
	pin *guestcache.Pin
}

func releaseAll(guests map[string]*storedGuest) {
	for _, g := range guests {
		g.pin.Release()
	}
	clear(guests)
}

func (j *job) guestList() (list []wire.Guest) {
	for _, g := range j.guests {
		list = append(list, g.Guest)
	}
	slices.SortFunc(list, func(a, b wire.Guest) int { return cmp.Compare(a.Platform, b.Platform) })
	return list
}

// adoptGuests gives a home's job those of its run's programs that it lacks.
func (j *job) adoptGuests(c *client) (adopted bool) {
	for platform, g := range c.guests {
		if j.home != nil && j.start.Run == c.run && !j.ended && j.guests[platform] == nil && len(j.guests) < maxPlatforms {
			j.guests[platform] = &storedGuest{g.Guest, g.pin.Again()}
			j.home.newCharter, adopted = true, true
		}
	}
	return adopted
}

func (b *Broker) receiveGuest(stream *link.Stream, c *client, g wire.Guest) (refusal *wire.Refusal) {
	if signer, err := b.names.Member.CheckGuest(g.Hash, g.Signature); err != nil || signer.ID != c.id {
		return b.refuse("signature", true, "the program's signature is not this client's")
	}
	pin := b.guests.Get(g.Hash)
	if pin == nil {
		err := frame.Write(stream, &wire.Receipt{Send: true})
		if err == nil {
			pin, err = b.guests.Put(g.Hash, g.Size, stream)
		}
		if err != nil {
			b.config.Log.Warn("can't store a guest", "client", c.name, "cause", err)
			return b.refuse("guest", true, "the broker can't store the program: %v", err)
		}
	}
	defer pin.Release()
	b.locked(func() {
		if c.guests[g.Platform] != nil || len(c.guests) == maxPlatforms {
			refusal = b.refuse("guest", true, "a client sends one program for each of at most %d platforms", maxPlatforms)
			return
		}
		c.guests[g.Platform] = &storedGuest{g, pin.Again()}
		for _, j := range b.running {
			if j.adoptGuests(c) {
				b.touch(j)
			}
		}
		b.rebalance()
	})
	return refusal
}

// sendGuest hands a child the program of a job that it has been given.
func (b *Broker) sendGuest(ctx context.Context, stream *link.Stream, c *child, fetch wire.Fetch) error {
	var pin *guestcache.Pin
	b.locked(func() {
		if j := b.job(fetch.Job); j != nil && j.posts[c.id] != nil && j.guests[fetch.Platform] != nil {
			pin = j.guests[fetch.Platform].pin.Again()
		}
	})
	if pin == nil {
		return frame.Write(stream, &wire.Receipt{Refusal: &wire.Refusal{Reason: "ended", Message: "the job has ended"}})
	}
	defer pin.Release()
	endTurn, err := b.downloads.Take(ctx)
	if err != nil {
		return err
	}
	defer endTurn()
	program, err := os.Open(pin.Path)
	if err != nil {
		b.config.Log.Error("can't read a guest", "cause", err)
		return frame.Write(stream, &wire.Receipt{Refusal: b.refuse("disk", false, "the broker has lost the program; run the client again")})
	}
	defer program.Close()
	if err := frame.Write(stream, &wire.Receipt{Send: true}); err != nil {
		return err
	}
	_, err = io.Copy(stream, program)
	return err
}
