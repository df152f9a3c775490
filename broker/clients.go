package broker

import (
	"context"
	"errors"
	"sync"

	"github.com/javelin/javelin/internal/blob"
	"github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/plain"
	"github.com/javelin/javelin/internal/wire"
)

const (
	maxClients   = 1024
	maxPlatforms = 8
)

// client is one connection of a client program.
type client struct {
	id, name, program string
	run               string                  // the same on each connection of one run
	guests            map[string]*storedGuest // by platform
}

type storedGuest struct {
	wire.Guest
	pin *blob.Pin
}

func (g *storedGuest) again() *storedGuest { return &storedGuest{g.Guest, g.pin.Again()} }

func releaseAll(guests map[string]*storedGuest) {
	for _, g := range guests {
		g.pin.Release()
	}
	clear(guests)
}

func (b *Broker) serveClient(ctx context.Context, conn *link.Conn, hello wire.Hello) *wire.Refusal {
	c := &client{
		id: conn.Peer.ID, name: wire.Label(hello.Name, conn.Peer), program: plain.Line(hello.Client.Program, 64),
		run: conn.Peer.ID + "/" + plain.Line(hello.Client.Run, 64), guests: map[string]*storedGuest{},
	}
	var welcome wire.Welcome
	var clients int
	b.locked(func() {
		b.clients++
		clients, welcome.Platforms = b.clients, b.platforms()
	})
	defer b.locked(func() {
		b.clients--
		releaseAll(c.guests)
	})
	if clients > maxClients {
		return b.refuse("clients", false, "it has its limit of %d clients; try again later", maxClients)
	}
	if session, err := b.startSession(ctx, conn, welcome); err == nil {
		var workers sync.WaitGroup
		serveStreams(session, &workers, func(stream *link.Stream) error { return b.serveRequest(session.Context(), stream, c) })
		b.counts.countLoss(session.Close(nil))
		workers.Wait()
	}
	return nil
}

func (b *Broker) serveRequest(ctx context.Context, stream *link.Stream, c *client) error {
	switch request, err := frame.Read[wire.Request](stream, limit.SmallFrame); {
	case err != nil:
		return err
	case request.Upload != nil:
		return frame.Write(stream, &wire.Receipt{Refusal: b.receiveGuest(stream, c, *request.Upload)})
	case request.Open != nil:
		return b.serveJob(ctx, stream, c, request.Open)
	}
	return nil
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
		for _, j := range b.jobs {
			j.adoptGuests(c)
		}
		b.rebalance()
	})
	return refusal
}

// serveJob is a job's stream. When it breaks, the job waits for another.
func (b *Broker) serveJob(ctx context.Context, stream *link.Stream, c *client, open *wire.Open) (err error) {
	out := link.NewOutbox[wire.ToClient]()
	var j *job
	var refusal *wire.Refusal
	if b.locked(func() { j, refusal = b.openJob(c, open, out) }); refusal != nil {
		return frame.Write(stream, &wire.ToClient{Refusal: refusal})
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		_ = out.Run(ctx, stream) // the reader sees the stream close
		_ = stream.Close()
	})
	defer writer.Wait()
	defer stream.Close()
	defer out.Close()
	for err == nil {
		var msg wire.FromClient
		if msg, err = frame.Read[wire.FromClient](stream, limit.Value+limit.SmallFrame); err == nil {
			b.locked(func() { err = b.obey(j, out, msg) })
		}
	}
	b.locked(func() { j.detach(out, b.now()) })
	return err
}

var errStreamOver = errors.New("the job is closed, or has another stream")

func (b *Broker) obey(j *job, from *link.Outbox[wire.ToClient], msg wire.FromClient) error {
	if j.out != from {
		return errStreamOver
	}
	if msg.Close {
		b.forget(j, "cancelled")
		return errStreamOver
	}
	j.received(msg.Received)
	if msg.Feed != nil {
		j.feed(msg.Feed)
	}
	b.flush(j)
	return nil
}
