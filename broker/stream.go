package broker

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
)

// serveJob is a job's stream. When it breaks, the job waits for another.
func (b *Broker) serveJob(ctx context.Context, stream *link.Stream, c *client, open wire.Open) error {
	carried, err := readCarried(stream, open)
	if err != nil {
		return err
	}
	request, refusal := home.Prepare(c.Client.Client, open, carried, rand.Uint64())
	if refusal != nil {
		return b.refuseJob(stream, refusal)
	}
	out := link.NewOutbox[wire.ToClient]()
	greeting, err := b.openJob(ctx, stream, c, request, out)
	if err != nil {
		return err
	}
	if greeting.Refusal != nil {
		return b.refuseJob(stream, greeting.Refusal)
	}

	var writer sync.WaitGroup
	writer.Go(func() {
		defer stream.Close() // which ends the reader too
		if err := b.sendGreeting(stream, greeting); err == nil {
			_ = out.Run(ctx, stream) // the reader sees a broken stream too
		}
	})
	defer writer.Wait()
	defer stream.Close()
	defer out.Close()
	defer b.decide(func(core *dispatch.Dispatcher) { core.Detach(greeting.Job, out) })
	return b.listenToJob(stream, greeting.Job, out, jobkind.ReaderFor(&open.Spec))
}

func (b *Broker) refuseJob(stream *link.Stream, refusal *wire.Refusal) error {
	return frame.Write(stream, &wire.ToClient{Refusal: b.counts.refused(refusal)})
}

// readCarried reads the ledger of a job that is moving here.
func readCarried(from *link.Stream, open wire.Open) (pages []wire.Page, err error) {
	size := 0
	for more := open.Carry != nil; more; {
		page, err := frame.Read[wire.Page](from, limit.Frame)
		if err != nil {
			return nil, err
		}
		size += (&lease.Update{Tree: page.Nodes}).Size() + len(page.Notes)
		if size > home.MaxJobSize {
			return nil, frame.ErrTooLarge
		}
		pages = append(pages, page)
		more = !page.Last
	}
	return pages, nil
}

// openJob tries until the job is opened or refused, and tells the client meanwhile why it waits.
func (b *Broker) openJob(
	ctx context.Context, stream *link.Stream, c *client, request *home.Request, out home.ClientLink,
) (home.Greeting, error) {
	// Most waits are for one commit.
	for wait := time.Millisecond; ; wait = min(2*wait, dispatch.TickEvery) {
		greeting := ask(b, func(*dispatch.Dispatcher) home.Greeting { return c.Open(request, out) })
		if greeting.Wait == "" {
			return greeting, nil
		}
		if err := frame.Write(stream, &wire.ToClient{Progress: &wire.Progress{Waiting: greeting.Wait}}); err != nil {
			return greeting, err
		}
		if !pause(ctx, wait) {
			return greeting, context.Cause(ctx)
		}
	}
}

// sendGreeting sends the Opened, and the stored results that the client lacks. Those need no confirming.
func (b *Broker) sendGreeting(to *link.Stream, greeting home.Greeting) error {
	send := func(msg *wire.ToClient) error { return frame.Write(to, msg) }
	return greeting.Send(b.journal, send, func(err error) {
		b.config.Log.Error("can't read a job's results", "job", greeting.Opened.ID, "cause", err)
	})
}

func (b *Broker) listenToJob(stream *link.Stream, job *home.Job, out home.ClientLink, reader jobkind.Reader) error {
	for {
		msg, err := frame.Read[wire.FromClient](stream, limit.Value+limit.SmallFrame)
		if err != nil {
			return err
		}
		reader.FromClient(&msg)
		b.decide(func(core *dispatch.Dispatcher) { err = core.FromClient(job, out, msg) })
		if errors.Is(err, home.ErrStreamOver) && !msg.Close {
			continue // the writer has a last word for the client, and then ends the stream
		}
		if err != nil {
			return err
		}
	}
}
