package sim

import (
	"github.com/javelin/javelin/internal/dispatch"
	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/jobkind"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// stream is a client's connection, with its one job. It is the home's outbox to that client.
type stream struct {
	*conn
	run  *run
	home *broker

	// The rest is the broker's. job is nil until the broker has opened it.
	client *dispatch.Client
	job    *home.Job
	// early has what either side has sent before that.
	early []func()
}

func (r *run) openStream(b *broker, open wire.Open, carried []wire.Page) *stream {
	s := &stream{conn: r.dial(&b.process, r.connect), run: r, home: b}
	s.up(1, func() {
		s.admit()
		request, refusal := home.Prepare(r.who, open, carried, r.rand.Uint64())
		if refusal != nil {
			r.fail(refusal)
			return
		}
		s.open(request)
	})
	return s
}

func (s *stream) admit() {
	r := s.run
	s.client, _ = s.home.core.AddClient(r.who, home.HolderOf(r.who, ""), false) // a primary has room for all
	for i, class := range []wire.Class{AMD64, ARM64} {
		_ = s.client.AddGuest(wire.Guest{Platform: class.Platform(), Hash: wire.Hash{byte(i)}}) // two are within the limit
	}
	s.broker.onClose = func() {
		if s.job != nil {
			s.home.core.Detach(s.job, s)
		}
		s.client.Leave()
	}
}

func (s *stream) open(request *home.Request) {
	if s.broker.closed {
		return
	}
	greeting := s.client.Open(request, s)
	switch {
	case greeting.Wait != "":
		s.run.waiting = greeting.Wait
		s.home.after(dispatch.TickEvery, func() { s.open(request) })
	case greeting.Refusal != nil:
		s.deliver(wire.ToClient{Refusal: greeting.Refusal})
	default:
		s.job = greeting.Job
		s.sendGreeting(greeting)
		for _, do := range s.early {
			do()
		}
	}
}

func (s *stream) sendGreeting(greeting home.Greeting) {
	send := func(msg *wire.ToClient) error {
		s.deliver(*msg)
		return nil
	}
	s.run.fail(greeting.Send(s.home.site.disk, send, s.run.fail))
}

// onceOpen does something at the broker, as soon as the job has been opened.
func (s *stream) onceOpen(do func()) {
	if s.job == nil {
		s.early = append(s.early, do)
	} else {
		do()
	}
}

// send is the client's. An error from the core only says that the stream is over, which Close sees to.
func (s *stream) send(msg wire.FromClient) {
	s.up(1, func() {
		s.onceOpen(func() { _ = s.home.core.FromClient(s.job, s, msg) })
	})
}

func (s *stream) Put(msg wire.ToClient) {
	s.run.noteVerdict(msg)
	s.onceOpen(func() { s.deliver(msg) })
}

// Offer takes early results, and progress, which only explains a hang.
func (s *stream) Offer(msg wire.ToClient, _, _ int) bool {
	if msg.Progress != nil {
		s.run.waiting = msg.Progress.Waiting
	}
	if msg.Early != nil {
		s.Put(msg)
	}
	return true
}

// Close waits for an event of its own, since the core is in the middle of one.
func (s *stream) Close() {
	s.home.after(0, func() { s.hangUp(&s.broker, &s.caller) })
}

func (s *stream) deliver(msg wire.ToClient) {
	var values []lease.Write
	if msg.Delivery != nil && msg.Delivery.End != nil {
		page, _, err := jobkind.ChangedValues(s.home.site.disk, s.job.ID, 0)
		s.run.fail(err)
		values = page.Writes
	}
	s.down(1, func() { s.run.hear(msg, values) })
}
