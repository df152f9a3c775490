package broker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/link"
	"github.com/javelin/javelin/internal/ui/progress"
)

const (
	// maxLenders bounds the brokers that lend to this one.
	maxLenders = 1024
	fewHosts   = 64
)

// child is one connection of a host, or of a broker that lends its hosts.
type child struct {
	id, name string
	out      *link.Outbox[wire.ToHost]
	drop     context.CancelCauseFunc

	// Of a host.
	slots            int
	class            wire.Class
	memory           int64
	browser, leaving bool
	allow            []string
	joined, busy     time.Duration // busy is what it has had credit for
	lastRun          string        // the client's run that it last finished a leaf for

	// Of a broker.
	lender, secondary bool
	census            map[wire.Class]int
}

var errReplaced = errors.New("it connected again; if this repeats, two members are using copies of one --dir")

func (b *Broker) serveChild(life context.Context, conn *link.Conn, hello wire.Hello) (refusal *wire.Refusal) {
	c := &child{id: conn.Peer.ID, out: link.NewOutbox[wire.ToHost](), joined: b.now()}
	var resumed map[wire.JobID]int
	kind := "host"
	if h := hello.Host; h != nil {
		c.name, c.slots, c.memory, resumed = wire.Label(hello.Name, conn.Peer), h.Slots, h.Memory, h.Jobs
		c.browser = h.Browser
		c.class, c.allow = wire.Class(plain.Line(string(h.Class), 48)), h.Allow[:min(len(h.Allow), limit.Allowed)]
	} else {
		c.name, c.lender, c.secondary, resumed, kind = plain.Line(hello.Name, 300), true, hello.Lender.Secondary, hello.Lender.Jobs, "broker"
	}
	ctx, drop := context.WithCancelCause(life)
	c.drop = drop
	defer drop(nil)
	if b.locked(func() { refusal = b.admit(c, resumed) }); refusal != nil {
		return refusal
	}
	b.config.Log.Info(kind+" joined", kind, c.name, "slots", c.slots, "platform", c.class)
	session, err := b.startSession(ctx, conn, wire.Welcome{})
	if err == nil {
		err = b.talkToChild(session, c)
	}
	// When it is the broker that stops, the leases stand, for after its restart.
	if life.Err() == nil {
		b.locked(func() { b.dismiss(c) })
		b.counts.countLoss(err)
		b.config.Log.Info(kind+" left", kind, c.name, "cause", err)
	}
	return nil
}

func (b *Broker) tableOf(c *child) map[string]*child {
	if c.lender {
		return b.lenders
	}
	return b.hosts
}

func (b *Broker) admit(c *child, resumed map[wire.JobID]int) *wire.Refusal {
	old := b.tableOf(c)[c.id]
	switch {
	case !c.lender && (c.slots < 1 || c.slots > limit.Slots) || len(resumed) > 4*maxRunning:
		return b.refuse("slots", true, "a host lends 1 to %d slots; correct --slots", limit.Slots)
	case c.lender && (b.config.Roster.Secondary || c.id == b.names.Member.ID):
		return b.refuse("secondary", false, "brokers attach to other, primary brokers")
	case old != nil:
		old.drop(errReplaced)
		b.dismiss(old)
	case c.lender && len(b.lenders) >= maxLenders:
		return b.refuse("full", false, "it has its limit of %d brokers", maxLenders)
	case !c.lender && len(b.hosts) >= b.config.MaxHosts:
		return b.refuse("full", false, "it is full, with its limit of %s; this host waits for room, or the operator can raise --max-hosts", progress.Count(uint64(b.config.MaxHosts), "host"))
	}
	b.tableOf(c)[c.id] = c
	// Dividing the slots reads every host, so a crowd waits for the tick.
	if b.resume(c, resumed); c.lender || len(b.hosts) <= fewHosts {
		b.rebalance()
	}
	return nil
}

// resume lets a child go on with the jobs that it had while it was away.
func (b *Broker) resume(c *child, resumed map[wire.JobID]int) {
	free := c.slots
	for id, slots := range resumed {
		switch j := b.job(id); {
		case j != nil && c.lender && j.lendsTo(c):
			j.brief(c, j.demand())
		case j != nil && !c.lender && j.suits(c):
			slots = min(max(slots, 0), free)
			j.allot(c, wire.Allot{Slots: slots})
			free -= slots
		default:
			c.out.Put(wire.ToHost{Job: id, End: true})
		}
	}
	for _, j := range b.jobs() {
		if j.home != nil && j.home.away[c.id] { // it has lost what it held
			delete(j.home.away, c.id)
			j.level.Detach(c.id)
			b.flush(j)
		}
	}
}

// dismiss re-queues all that c held.
func (b *Broker) dismiss(c *child) {
	if b.tableOf(c)[c.id] != c {
		return
	}
	delete(b.tableOf(c), c.id)
	for _, j := range b.jobs() {
		if p := j.posts[c.id]; p != nil {
			b.noteActivityEnds(j, p)
			delete(j.posts, c.id)
			j.level.Detach(c.id)
			j.routes.Detach(c.id)
			j.excuseAll(c)
			b.passUp(j, j.seats.Detach(c.id)...)
			b.flush(j)
		}
	}
}

func (b *Broker) talkToChild(s *link.Session, c *child) error {
	control, err := s.Accept()
	if err != nil {
		return s.Close(err)
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { s.End(c.out.Run(s.Context(), control)) })
	workers.Go(func() {
		serveStreams(s, &workers, func(stream *link.Stream) error { return b.serveFetch(s.Context(), stream, c) })
	})
	for err == nil {
		var msg wire.FromHost
		if msg, err = frame.Read[wire.FromHost](control, limit.Frame); err == nil {
			b.locked(func() { err = b.hear(c, msg) })
		}
	}
	return s.Close(err)
}

func (b *Broker) serveFetch(ctx context.Context, stream *link.Stream, c *child) error {
	switch fetch, err := frame.Read[wire.Fetch](stream, limit.SmallFrame); {
	case err != nil:
		return err
	case fetch.Chunk != nil:
		return b.serveChildChunk(ctx, stream, c, *fetch.Chunk)
	default:
		return b.sendGuest(ctx, stream, c, fetch)
	}
}

func (b *Broker) hear(c *child, msg wire.FromHost) error {
	b.counts.messages.Inc()
	if msg.Census != nil && c.lender {
		c.census = msg.Census.Slots
	}
	c.leaving = c.leaving || msg.Leaving
	j := b.job(msg.Job)
	if j == nil || j.posts[c.id] == nil || j.posts[c.id].child != c {
		return nil // the job has ended, or this connection has been replaced
	}
	p := j.posts[c.id]
	switch b.hearActivity(j, p, msg.Activity); {
	case msg.Printed != nil:
		j.print(*msg.Printed)
	case msg.Unfit != nil:
		b.unfit(j, p, *msg.Unfit)
	case msg.Usage != nil && c.lender:
		p.usage = *msg.Usage
		p.usage.Waiting = plain.Line(msg.Usage.Waiting, 1000)
	case msg.Used != "" && c.lender:
		j.use(msg.Used)
	case msg.Superseded > j.start.Epoch && c.lender:
		b.supersede(j)
	case msg.Mail != nil:
		return b.hearMail(j, c, *msg.Mail)
	case msg.Ask != nil || msg.Offer != nil:
		return b.hearResources(j, c, msg)
	case msg.Juror != nil && c.lender && j.verified():
		return b.hearJuror(j, c, *msg.Juror, msg.Report)
	case msg.Report != nil:
		return b.hearReport(j, p, *msg.Report)
	}
	return nil
}

func (b *Broker) hearReport(j *job, p *post, r lease.Report) error {
	if r.Update != nil && !p.child.lender {
		b.stamp(p.child, &r.Update.Yield)
	}
	if j.verified() && !p.child.lender {
		if r.Status != nil {
			p.want = min(max(r.Status.Want, 0), p.child.slots)
		}
		if err := j.testify(p.child.id, r); err != nil {
			return err
		}
	} else if err := j.level.Report(p.child.id, r); err != nil {
		return fmt.Errorf("it broke the protocol: %w", err)
	}
	if r.Update != nil {
		if j.note(p, r.Update); j.home != nil && !j.verified() && b.crashesForever(j, r.Update) {
			return nil
		}
	}
	b.benchIfBroken(j, p)
	b.flush(j)
	return nil
}
