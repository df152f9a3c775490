//go:build !javelin_guest

package client

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"iter"
	"os"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/wire"
)

// job is a submission on its way, across any number of streams.
type job struct {
	submission
	watch *watch
	open  wire.Open

	nextRoot func() ([]byte, bool)
	feeds    []*wire.Feed // that the broker hasn't confirmed
	fed      uint64
	sealed   bool
}

var errStreamBroke = errors.New("the job's stream broke")

func (c *connection) run(ctx context.Context, s submission) (*ending, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.open, func() { cancel(errClosed) })()
	select {
	case c.places <- struct{}{}:
		defer func() { <-c.places }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	j := &job{submission: s, open: wire.Open{ID: wire.JobID(rand.Text()[:16]), Spec: wire.Spec{Job: s.job}}}
	if s.steal == Deterministic {
		j.open.Spec.Policy = deque.Deterministic
	}
	var err error
	if j.open.Spec.Job.Flags, err = travellingFlags(flag.CommandLine, os.Args[1:]); err != nil {
		return nil, err
	}
	var stopRoots func()
	j.nextRoot, stopRoots = iter.Pull(s.roots)
	defer stopRoots()
	for {
		session, err := c.awaitSession(ctx)
		if err != nil {
			return nil, err
		}
		if j.watch == nil {
			j.watch = c.startWatch(s.leaves)
			defer j.watch.stop()
		}
		if end, err := c.follow(ctx, session, j); !errors.Is(err, errStreamBroke) {
			return end, err
		}
		session.End(errStreamBroke)
	}
}

// follow runs j on one stream. Whatever ends it, the broker is told to forget the job.
func (c *connection) follow(ctx context.Context, s *session, j *job) (end *ending, err error) {
	// The platforms that are there now, or else the likeliest.
	c.offer(s, append(s.platforms[:len(s.platforms):len(s.platforms)], c.programs.order[0]))
	out, in, done, err := c.openStream(s, &j.open)
	if err != nil {
		return nil, err
	}
	defer func() {
		if !errors.Is(err, errStreamBroke) {
			out.Put(wire.FromClient{Close: true})
		}
		done()
	}()
	for _, f := range j.feeds {
		out.Put(wire.FromClient{Feed: f})
	}
	for {
		j.feed(out)
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-s.usable.Done():
			if refusal, ok := errors.AsType[*wire.Refusal](context.Cause(s.usable)); ok {
				return nil, refusal
			}
			return nil, errStreamBroke
		case msg, ok := <-in:
			if !ok {
				return nil, errStreamBroke
			}
			if msg.Refusal != nil {
				return nil, msg.Refusal
			}
			c.hear(s, j, msg)
			if end, over, err := j.take(ctx, msg.Delivery, out); over {
				return end, err
			}
		}
	}
}

func (c *connection) hear(s *session, j *job, msg wire.ToClient) {
	j.open.Resume = true
	for len(j.feeds) > 0 && j.feeds[0].Seq <= msg.Fed {
		j.feeds[0] = nil
		j.feeds = j.feeds[1:]
	}
	if msg.Printed != nil {
		j.watch.print(msg.Printed)
	}
	if msg.Progress != nil {
		c.offer(s, msg.Progress.Lacking)
		j.watch.update(*msg.Progress)
	}
}

// take hands a delivery to the program, and reports whether the job is over.
func (j *job) take(ctx context.Context, d *wire.Delivery, out *link.Outbox[wire.FromClient]) (end *ending, over bool, err error) {
	if d == nil || d.Seq != j.open.Received+1 {
		return nil, false, nil
	}
	j.open.Received = d.Seq
	if d.End != nil {
		j.watch.update(d.End.Progress)
	} else {
		out.Put(wire.FromClient{Received: d.Seq})
	}
	goOn := true
	j.watch.display.Aside(func() { goOn = j.deliver(d.Outputs, d.Failures) })
	switch {
	case !goOn:
		return nil, true, nil
	case ctx.Err() != nil: // the delivery may have been cut short
		return nil, true, context.Cause(ctx)
	case d.End != nil:
		return &ending{d.End.Result, d.End.Fatal}, true, nil
	}
	return nil, false, nil
}

// feed encodes more roots while the broker has room.
func (j *job) feed(out *link.Outbox[wire.FromClient]) {
	for !j.sealed && len(j.feeds) < wire.FeedWindow {
		j.fed++
		f := &wire.Feed{Seq: j.fed}
		for size := 0; size < limit.Page && !f.Last; {
			root, ok := j.nextRoot()
			if f.Last = !ok; ok {
				f.Roots, size = append(f.Roots, root), size+len(root)
			}
		}
		j.feeds, j.sealed = append(j.feeds, f), f.Last
		out.Put(wire.FromClient{Feed: f})
	}
}

// openStream starts a stream's writer and reader. After done they wind up by
// themselves, when the broker has read all and hung up.
func (c *connection) openStream(s *session, open *wire.Open) (out *link.Outbox[wire.FromClient], in <-chan wire.ToClient, done func(), err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open.Err() != nil {
		return nil, nil, nil, errClosed
	}
	request := wire.Request{Open: new(*open)}
	out = link.NewOutbox[wire.FromClient]()
	messages, left := make(chan wire.ToClient), make(chan struct{})
	c.streams.Go(func() {
		defer close(messages)
		stream, err := s.Open()
		if err != nil {
			return
		}
		defer stream.Close()
		if frame.Write(stream, &request) != nil {
			return
		}
		c.streams.Go(func() {
			_ = out.Run(s.Context(), stream) // the reader sees a broken stream too
			_ = stream.CloseWrite()
		})
		for {
			msg, err := frame.Read[wire.ToClient](stream, limit.Frame)
			if err != nil {
				return
			}
			select {
			case messages <- msg:
			case <-left:
			case <-s.Context().Done():
				return
			}
		}
	})
	return out, messages, func() { close(left); out.Close() }, nil
}
