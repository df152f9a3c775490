package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/javelin/javelin/internal/blob"
	"github.com/javelin/javelin/internal/frame"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/link"
	"github.com/javelin/javelin/internal/plain"
	"github.com/javelin/javelin/internal/wire"
)

// host is one connection of a host.
type host struct {
	id, name, platform string
	slots              int
	out                *link.Outbox[wire.ToHost]
	drop               context.CancelCauseFunc
}

var errReplaced = errors.New("it connected again; if this repeats, two hosts are using copies of one --dir")

func (b *Broker) serveHost(ctx context.Context, c *link.Conn, hello wire.Hello) (refusal *wire.Refusal) {
	h := &host{
		id: c.Peer.ID, name: wire.Label(hello.Name, c.Peer), platform: plain.Line(hello.Host.Platform, 32),
		slots: hello.Host.Slots, out: link.NewOutbox[wire.ToHost](),
	}
	ctx, h.drop = context.WithCancelCause(ctx)
	defer h.drop(nil)
	if b.locked(func() { refusal = b.admit(h, hello.Host.Jobs) }); refusal != nil {
		return refusal
	}
	b.config.Log.Info("host joined", "host", h.name, "slots", h.slots, "platform", h.platform)
	session, err := b.startSession(ctx, c, wire.Welcome{})
	if err == nil {
		err = b.talkToHost(session, h)
	}
	b.locked(func() { b.dismiss(h) })
	b.counts.countLoss(err)
	b.config.Log.Info("host left", "host", h.name, "cause", err)
	return nil
}

func (b *Broker) admit(h *host, resumed map[wire.JobID]int) *wire.Refusal {
	old := b.hosts[h.id]
	switch {
	case h.slots < 1 || h.slots > limit.Slots || len(resumed) > 4*maxJobs:
		return b.refuse("slots", true, "a host lends 1 to %d slots; correct --slots", limit.Slots)
	case old != nil:
		old.drop(errReplaced)
		b.dismiss(old)
	case len(b.hosts) >= b.config.MaxHosts:
		return b.refuse("full", false, "it is full, with its limit of %d hosts; this host waits for room, or the operator can raise --max-hosts", b.config.MaxHosts)
	}
	b.hosts[h.id] = h
	free := h.slots
	for id, slots := range resumed {
		if j := b.job(id); j != nil && !j.ended && j.guests[h.platform] != nil {
			slots = min(max(slots, 0), free)
			j.allot(h, wire.Allot{Slots: slots})
			free -= slots
		} else {
			h.out.Put(wire.ToHost{Job: id, End: true})
		}
	}
	b.rebalance()
	return nil
}

// dismiss re-queues all that h held.
func (b *Broker) dismiss(h *host) {
	if b.hosts[h.id] != h {
		return
	}
	delete(b.hosts, h.id)
	for _, j := range b.jobs {
		if j.posts[h.id] != nil {
			delete(j.posts, h.id)
			j.level.Detach(h.id)
			b.flush(j)
		}
	}
}

func (b *Broker) talkToHost(s *link.Session, h *host) error {
	control, err := s.Accept()
	if err != nil {
		return s.Close(err)
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { s.End(h.out.Run(s.Context(), control)) })
	workers.Go(func() { serveStreams(s, &workers, func(stream *link.Stream) error { return b.sendGuest(stream, h) }) })
	for err == nil {
		var msg wire.FromHost
		if msg, err = frame.Read[wire.FromHost](control, limit.Frame); err == nil {
			b.locked(func() { err = b.hear(h, msg) })
		}
	}
	return s.Close(err)
}

func (b *Broker) hear(h *host, msg wire.FromHost) error {
	j := b.job(msg.Job)
	if j == nil || j.posts[h.id] == nil || j.posts[h.id].host != h {
		return nil // the job has ended, or this connection has been replaced
	}
	switch {
	case msg.Printed != nil:
		j.print(*msg.Printed)
	case msg.Unfit != nil:
		b.bench(j, j.posts[h.id], *msg.Unfit)
	case msg.Report != nil:
		if err := j.level.Report(h.id, *msg.Report); err != nil {
			return fmt.Errorf("it broke the protocol: %w", err)
		}
		if u := msg.Report.Update; u != nil && u.Yield.Leaves > 0 && len(j.used) < maxUsed {
			j.used[h.id] = true
		}
		b.flush(j)
	}
	return nil
}

// sendGuest hands a host the program of a job that it has been given.
func (b *Broker) sendGuest(stream *link.Stream, h *host) error {
	fetch, err := frame.Read[wire.Fetch](stream, limit.SmallFrame)
	if err != nil {
		return err
	}
	var pin *blob.Pin
	b.locked(func() {
		if j := b.job(fetch.Job); j != nil && j.posts[h.id] != nil {
			pin = j.guests[h.platform].pin.Again()
		}
	})
	if pin == nil {
		return frame.Write(stream, &wire.Receipt{Refusal: &wire.Refusal{Reason: "ended", Message: "the job has ended"}})
	}
	defer pin.Release()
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

// platforms lists the hosts' platforms, the one with most slots first.
func (b *Broker) platforms() []string {
	slots := map[string]int{}
	var names []string
	for _, h := range b.hosts {
		if slots[h.platform] == 0 {
			names = append(names, h.platform)
		}
		slots[h.platform] += h.slots
	}
	slices.Sort(names)
	slices.SortStableFunc(names, func(a, b string) int { return slots[b] - slots[a] })
	return names[:min(len(names), maxPlatforms)]
}
