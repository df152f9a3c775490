package broker

import (
	"context"
	"sync"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

// client is the connection of a client program.
type client struct {
	*dispatch.Client
	// holder is that of the outputs of its jobs, and isNamed says that those have a name.
	holder  string
	isNamed bool
}

func (b *Broker) serveClient(ctx context.Context, conn *link.Conn, hello wire.Hello) *wire.Refusal {
	who := home.Client{
		ID:         conn.Peer.ID,
		Researcher: conn.Peer.Researcher(),
		Name:       wire.Label(hello.Name, conn.Peer),
		Program:    plain.Line(hello.Client.Program, 64),
		Run:        conn.Peer.ID + "/" + plain.Line(hello.Client.Run, 64),
	}
	c := &client{holder: home.HolderOf(who, hello.Client.Job), isNamed: hello.Client.Job != ""}
	platforms, refusal := b.admitClient(c, who)
	if refusal != nil {
		return refusal
	}
	defer b.decide(func(*dispatch.Dispatcher) { c.Leave() })

	session, err := b.startSession(ctx, conn, wire.Welcome{Platforms: platforms, DataDisk: b.config.DataDisk})
	if err != nil {
		return nil // the client has gone, and can't be told
	}
	var workers sync.WaitGroup
	serveStreams(session, &workers, func(stream *link.Stream) error { return b.serveRequest(session.Context(), stream, c) })
	b.counts.countLoss(session.Close(nil))
	workers.Wait()
	return nil
}

func (b *Broker) admitClient(c *client, who home.Client) (platforms []string, refusal *wire.Refusal) {
	b.claiming.Lock()
	defer b.claiming.Unlock()
	b.decide(func(core *dispatch.Dispatcher) {
		c.Client, refusal = core.AddClient(who, c.holder, c.isNamed)
		platforms = core.Platforms()
	})
	return platforms, refusal
}

func (b *Broker) serveRequest(ctx context.Context, stream *link.Stream, c *client) error {
	request, err := frame.Read[wire.Request](stream, limit.SmallFrame)
	switch {
	case err != nil:
		return err
	case request.Upload != nil:
		return b.sendReceipt(stream, b.receiveGuest(stream, c, *request.Upload))
	case request.Open != nil:
		return b.serveJob(ctx, stream, c, *request.Open)
	case request.Chunk != nil:
		return b.serveClientChunk(ctx, stream, c, *request.Chunk)
	case request.ReadBack != nil:
		return b.sendValues(stream, c, *request.ReadBack)
	}
	return nil
}

// sendValues gives a client the changed values of its job that has ended.
func (b *Broker) sendValues(to *link.Stream, c *client, request wire.ReadBack) error {
	sendRefusal := func(why string) error {
		refusal := refuse("values", true, "the broker can't return the job's resources: %s; run the job again", why)
		return frame.Write(to, &wire.Values{Refusal: b.counts.refused(refusal)})
	}
	isKept := ask(b, func(core *dispatch.Dispatcher) bool {
		j := core.Home().Job(request.Job)
		return j != nil && j.Start.Owner == c.ID && j.HasFinalValues()
	})
	if !isKept {
		return sendRefusal("it no longer has the job")
	}
	for from := request.From; ; {
		page, next, err := jobkind.ChangedValues(b.journal, request.Job, from)
		if err != nil {
			b.config.Log.Error("can't read a resource", "job", request.Job, "cause", err)
			return sendRefusal("its journal is damaged")
		}
		if err := frame.Write(to, &page); err != nil || page.Last {
			return err
		}
		from = next
	}
}
