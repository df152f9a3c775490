package broker

import (
	"context"
	"log/slog"
	"net"
	"sync"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/transport/peer"
)

// maxReaders bounds the jobs whose readers one connection remembers.
const maxReaders = 1024

// childConn is the connection of a host, or of a broker that lends its hosts.
type childConn struct {
	*link.Outbox[wire.ToHost]
	conn  *link.Conn
	child dispatch.Child
	// traffic is nil for a lending broker.
	traffic *hostTraffic
	// ctx ends when the broker stops, or the core drops the connection.
	ctx  context.Context
	drop context.CancelCauseFunc
	// readers prepare each job's messages, outside the lock. Only the goroutine that reads the connection uses them.
	readers map[wire.JobID]jobkind.Reader
}

func newChildConn(ctx context.Context, conn *link.Conn) *childConn {
	c := &childConn{Outbox: link.NewOutbox[wire.ToHost](), conn: conn, readers: map[wire.JobID]jobkind.Reader{}}
	c.ctx, c.drop = context.WithCancelCause(ctx)
	return c
}

// Put implements dispatch.ChildLink.
func (c *childConn) Put(msg wire.ToHost) {
	c.traffic.add(wire.Traffic{RanksByBroker: msg.RankBytes()})
	c.Outbox.Put(msg)
}

// Drop implements dispatch.ChildLink.
func (c *childConn) Drop(cause error) { c.drop(cause) }

func (b *Broker) serveHost(ctx context.Context, conn *link.Conn, hello wire.Hello) (refusal *wire.Refusal) {
	c := newChildConn(ctx, conn)
	defer c.drop(nil)
	c.traffic = b.traffic.newPage()
	name := wire.Label(hello.Name, conn.Peer)
	if hello.Host.Instance == "" { // a host of release 1, which only its address tells from a clone
		hello.Host.Instance, _, _ = net.SplitHostPort(conn.RemoteAddr().String())
	}
	hello.Host.Peers = peer.Vet(hello.Host.Peers, conn.RemoteAddr())
	b.decide(func(core *dispatch.Dispatcher) { c.child, refusal = core.AddHost(conn.Peer.ID, name, hello.Host, c) })
	if refusal != nil {
		return refusal
	}
	unlist := b.traffic.list(conn.Peer.ID, c.traffic)
	defer unlist()
	log := b.config.Log.With("host", name)
	if hello.Host.Pause != "" {
		log = log.With("paused", true)
	}
	log.Info("host joined", "slots", hello.Host.Slots, "platform", plain.Line(string(hello.Host.Class), 48))
	b.serveChild(ctx, c, log, "host left")
	return nil
}

func (b *Broker) serveLender(ctx context.Context, conn *link.Conn, hello wire.Hello) (refusal *wire.Refusal) {
	c := newChildConn(ctx, conn)
	defer c.drop(nil)
	name := plain.Line(hello.Name, 300)
	b.decide(func(core *dispatch.Dispatcher) {
		c.child, refusal = core.AddLender(conn.Peer.ID, name, hello.Lender, c)
	})
	if refusal != nil {
		return refusal
	}
	log := b.config.Log.With("broker", name)
	log.Info("broker joined")
	b.serveChild(ctx, c, log, "broker left")
	return nil
}

func (b *Broker) serveChild(ctx context.Context, c *childConn, log *slog.Logger, farewell string) {
	cause := b.talkToChild(c)
	if ctx.Err() != nil {
		return // it is the broker that stops, so the child's leases stand, for after its restart
	}
	b.decide(func(*dispatch.Dispatcher) { c.child.Leave() })
	b.counts.countLoss(cause)
	log.Info(farewell, "cause", cause)
}

// talkToChild returns why the connection ended.
func (b *Broker) talkToChild(c *childConn) error {
	session, err := b.startSession(c.ctx, c.conn, wire.Welcome{})
	if err != nil {
		return err
	}
	control, err := session.Accept()
	if err != nil {
		return session.Close(err)
	}
	ctx := session.Context()
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { session.End(c.Run(ctx, control)) })
	workers.Go(func() {
		serveStreams(session, &workers, func(stream *link.Stream) error { return b.serveFetch(ctx, stream, c) })
	})
	return session.Close(b.listenToChild(c, control))
}

func (b *Broker) listenToChild(c *childConn, control *link.Stream) error {
	for {
		msg, err := frame.Read[wire.FromHost](control, limit.Frame)
		if err != nil {
			return err
		}
		b.counts.messages.Inc()
		if msg.Traffic != nil {
			c.traffic.addClaim(msg.Traffic)
			continue
		}
		c.traffic.add(wire.Traffic{RanksByBroker: msg.RankBytes()})
		prepared := b.readerFor(c, msg.Job).FromChild(msg)
		b.decide(func(*dispatch.Dispatcher) { err = c.child.Hear(prepared) })
		if err != nil {
			return err
		}
	}
}

func (b *Broker) readerFor(c *childConn, id wire.JobID) jobkind.Reader {
	reader, known := c.readers[id]
	if known {
		return reader
	}
	var running bool
	b.decide(func(core *dispatch.Dispatcher) { reader, running = core.ReaderFor(id) })
	if len(c.readers) == maxReaders {
		clear(c.readers)
	}
	if running {
		c.readers[id] = reader
	}
	return reader
}

func (b *Broker) serveFetch(ctx context.Context, stream *link.Stream, c *childConn) error {
	request, err := frame.Read[wire.Fetch](stream, limit.SmallFrame)
	switch {
	case err != nil:
		return err
	case request.Chunk != nil:
		err = b.serveChildChunk(ctx, stream, c.child, *request.Chunk)
		c.traffic.add(wire.Traffic{DataByBroker: stream.Written()})
		return err
	default:
		return b.sendGuest(ctx, stream, c.child, request)
	}
}
