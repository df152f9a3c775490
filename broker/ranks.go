package broker

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/internal/storage/journal"
)

func (j *job) openExchange(last *exchange.Checkpoint) {
	if spec := j.start.Spec; spec.Job.Ranks > 0 {
		j.home.exchange = exchange.New(exchange.Config{Ranks: spec.Job.Ranks, Member: spec.Member, Memory: spec.Memory, Log: limit.RankLog, Seed: rand.Uint64()}, last)
	}
}

func (h *home) age() time.Duration { return time.Since(time.Unix(0, h.Began)) }

func (b *Broker) hearMail(j *job, c *child, mail ranks.Mail) error {
	most := c.slots
	if c.lender {
		most = limit.Ranks * 4 // with backup copies
	}
	goesOn, err := j.seats.Up(c.id, mail, most)
	if err != nil {
		return fmt.Errorf("it broke the protocol: %w", err)
	}
	if goesOn {
		b.passUp(j, mail)
	}
	return nil
}

// passUp takes seats' mail toward the home, or to the exchange if this is the home.
func (b *Broker) passUp(j *job, mails ...ranks.Mail) {
	for i := range mails {
		switch {
		case j.ended:
		case j.relay != nil && j.relay.up != nil:
			j.relay.up.out.Put(wire.FromHost{Job: j.id, Mail: &mails[i]})
		case j.home != nil && j.home.exchange != nil:
			j.home.exchange.Hear(mails[i], j.home.age())
			b.counts.calls.Add(float64(len(mails[i].Calls)))
		}
	}
	b.serveRanks(j)
}

// passDown sends each child its seats' letters. Those of one moment go together, so that a seat wakes once for them.
func (j *job) passDown(letters []ranks.Letter) {
	type batch struct {
		letters []ranks.Letter
		size    int
	}
	batches := map[*post]*batch{}
	send := func(p *post) {
		p.child.out.Put(wire.ToHost{Job: j.id, Letters: batches[p].letters})
		batches[p] = &batch{}
	}
	for _, l := range letters {
		p, size := j.posts[j.seats.Down(l.Seat)], ranks.Size()
		if l.Seat == (lease.ID{}) && j.home != nil && j.home.stream != nil {
			j.home.stream.out.Put(wire.ToClient{Letter: &l})
		}
		if l.Answer != nil {
			size = ranks.Size(l.Answer.Parts...)
		}
		switch {
		case p == nil:
			continue
		case batches[p] == nil:
			batches[p] = &batch{}
		case batches[p].size+size > limit.Page:
			send(p)
		}
		batches[p].letters, batches[p].size = append(batches[p].letters, l), batches[p].size+size
	}
	for p := range batches {
		send(p)
	}
}

// serveRanks carries out what follows from an exchange's latest events.
func (b *Broker) serveRanks(j *job) {
	h := j.home
	if h == nil || h.exchange == nil || j.ended {
		return
	}
	e := h.exchange.Flush(h.age(), func() int { return b.usageOf(j).Slots })
	j.passDown(e.Letters)
	b.counts.restarts.Add(float64(e.Restarts))
	for _, host := range e.Hosts {
		j.use(host)
	}
	if e.Unread > 0 {
		j.print(wire.Printed{Text: fmt.Appendf(nil, "javelin: the ranks returned with %d of their messages unread\n", e.Unread)})
	}
	switch {
	case e.Fatal != nil:
		b.end(j, "failed", e.Fatal)
	case e.Results != nil:
		h.result, h.Mark.Leaves = encode(e.Results), uint64(len(e.Results))
		b.end(j, "done", nil)
	case e.Save != nil:
		h.checkpoint, h.acks = e.Save, append(h.acks, func() {
			if !j.ended {
				b.counts.checkpoints.Inc()
				h.exchange.Saved()
				b.serveRanks(j)
			}
		})
		b.touch(j)
	}
}

// The journal has a job's last checkpoint, and its preludes.
const seqCheckpoint, seqPreludes = 0, 1

func putCheckpoint(e *journal.Edit, c *exchange.Checkpoint) {
	if put(e, kindRanks, seqCheckpoint, c); c.Number == 1 {
		put(e, kindRanks, seqPreludes, c.Preludes)
	}
}

// recoverRanks reads lists that may be longer than any message's.
func (b *Broker) recoverRanks(j *job) error {
	var last exchange.Checkpoint
	stored, err := b.journal.Get(string(j.id), journal.Key{Kind: kindRanks, Seq: seqCheckpoint})
	if errors.Is(err, journal.ErrMissing) {
		j.openExchange(nil)
		return nil
	}
	preludes, preludesErr := b.journal.Get(string(j.id), journal.Key{Kind: kindRanks, Seq: seqPreludes})
	mode, modeErr := cbor.DecOptions{MaxArrayElements: maxJobSize, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
	if err = errors.Join(err, preludesErr, modeErr); err == nil {
		err = errors.Join(mode.Unmarshal(stored, &last), mode.Unmarshal(preludes, &last.Preludes))
	}
	if err == nil {
		j.openExchange(&last)
	}
	return err
}
