package broker

import (
	"context"
	"errors"
	"sync"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/internal/transport/link"
)

const maxClients = 1024

// client is one connection of a client program.
type client struct {
	id, name, program string
	researcher        string
	run               string                  // the same on each connection of one run
	holder            string                  // of its data
	guests            map[string]*storedGuest // by platform
}

func (b *Broker) serveClient(ctx context.Context, conn *link.Conn, hello wire.Hello) *wire.Refusal {
	c := &client{
		id: conn.Peer.ID, researcher: conn.Peer.Researcher(), name: wire.Label(hello.Name, conn.Peer), program: plain.Line(hello.Client.Program, 64),
		run: conn.Peer.ID + "/" + plain.Line(hello.Client.Run, 64), guests: map[string]*storedGuest{},
	}
	if c.holder = holderOf(c.researcher, c.id, c.run, hello.Client.Job); b.config.Roster.Secondary {
		return b.refuse("secondary", false, "it is a secondary broker, and only primaries take jobs")
	}
	var welcome wire.Welcome
	var clients int
	b.locked(func() {
		b.clients++
		b.holders[c.holder]++
		clients, welcome.Platforms, welcome.DataDisk = b.clients, b.platforms(), b.config.DataDisk
	})
	defer b.locked(func() {
		b.clients--
		if b.holders[c.holder]--; b.holders[c.holder] == 0 {
			delete(b.holders, c.holder)
		}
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
	case request.Chunk != nil:
		return b.serveClientChunk(ctx, stream, c, *request.Chunk)
	case request.ReadBack != nil:
		return b.sendValues(stream, c, *request.ReadBack)
	}
	return nil
}

// readCarried reads the ledger of a job that is moving here.
func readCarried(from *link.Stream, open *wire.Open) (nodes []lease.Node, err error) {
	for last, size := open.Carry == nil, 0; !last; {
		page, err := frame.Read[wire.Page](from, limit.Frame)
		if size += (&lease.Update{Tree: page.Nodes}).Size(); err == nil && size > maxJobSize {
			err = frame.ErrTooLarge
		}
		if err != nil {
			return nil, err
		}
		nodes, last = append(nodes, page.Nodes...), page.Last
	}
	return nodes, nil
}

// serveJob is a job's stream. When it breaks, the job waits for another.
func (b *Broker) serveJob(ctx context.Context, conn *link.Stream, c *client, open *wire.Open) error {
	carried, err := readCarried(conn, open)
	if err != nil {
		return err
	}
	s := &stream{out: link.NewOutbox[wire.ToClient]()}
	var j *job
	var first wire.ToClient
	var backlog uint64 // the last results that must come from the disk
	b.locked(func() {
		var opened wire.Opened
		if j, first.Refusal = b.openJob(c, open, carried, &opened); first.Refusal != nil {
			return
		}
		opened.ID, opened.Epoch = j.id, j.start.Epoch
		first.Opened, backlog = &opened, j.home.saved.Seq
		b.attach(j, c, s)
	})
	if first.Refusal != nil {
		return frame.Write(conn, &first)
	}
	var writer sync.WaitGroup
	writer.Go(func() {
		if frame.Write(conn, &first) == nil && b.sendBacklog(conn, j.id, open.Received, backlog) == nil {
			_ = s.out.Run(ctx, conn)
		}
		_ = conn.Close() // which ends the reader too
	})
	defer writer.Wait()
	defer conn.Close()
	defer s.out.Close()
	for err == nil {
		var msg wire.FromClient
		if msg, err = frame.Read[wire.FromClient](conn, limit.Value+limit.SmallFrame); err == nil {
			b.locked(func() { err = b.obey(j, s, msg) })
		}
	}
	b.locked(func() {
		if j.home.stream == s {
			j.home.stream, j.home.awaySince = nil, b.now()
			b.passUp(j, ranks.Mail{Close: true})
			b.touch(j)
		}
	})
	return err
}

// sendBacklog sends the stored results after one delivery, up to another. They need no confirming.
func (b *Broker) sendBacklog(to *link.Stream, id wire.JobID, after, last uint64) error {
	for seq := after + 1; seq <= last; seq++ {
		d, err := load[wire.Delivery](b.journal, id, kindResults, seq)
		if err != nil {
			b.config.Log.Error("can't read a job's results", "job", id, "cause", err)
			return errors.Join(err, frame.Write(to, &wire.ToClient{Refusal: b.refuse("disk", true,
				"the broker can't read the job's results from its journal; remove the job with `javelin cancel`, and start it again")}))
		}
		if err := frame.Write(to, &wire.ToClient{Delivery: &d, Stored: true}); err != nil {
			return err
		}
	}
	return nil
}

var errStreamOver = errors.New("the job is closed, or has another stream")

func (b *Broker) obey(j *job, from *stream, msg wire.FromClient) error {
	h := j.home
	switch f := msg.Feed; {
	case h.stream != from:
		return errStreamOver
	case msg.Close:
		b.release(j)
		return errStreamOver
	case msg.Call != nil:
		b.passUp(j, ranks.Mail{Calls: []ranks.Call{*msg.Call}})
	case msg.Compared != 0 && j.jury != nil:
		j.jury.Compared(msg.Compared, msg.Equal)
	case msg.Took:
		h.took()
	case f != nil && len(f.Roots)+len(f.Values) > wire.MaxRoots:
		return frame.ErrTooLarge
	case f != nil && f.Seq == h.Mark.Fed+1 && !h.Mark.Sealed && !j.ended:
		for _, root := range f.Roots {
			if j.jury != nil {
				j.jury.Add(root)
			} else {
				j.level.Add(root)
			}
		}
		h.Mark.Fed, h.Mark.Sealed = f.Seq, f.Last
		h.Values += int64(lease.WritesSize(f.Values))
		b.write(j, f.Values, false)
		b.touch(j)
	}
	b.flush(j)
	return nil
}
