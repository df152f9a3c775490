package sim

import (
	"fmt"

	"github.com/javelin/javelin/internal/home"
	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// run is one life of a client program. It does for the mirror what package client does.
type run struct {
	process
	program *program
	who     home.Client
	job     mirror.Decider
	pool    *poolRun // nil unless the job is one
	stream  *stream
	results results
	// wasOpened says that some broker has accepted the job.
	wasOpened bool
	// waiting is the home's last word on why the job stands still.
	waiting string
}

func (p *program) start() {
	w := p.w
	id := fmt.Sprint("researcher", p.Researcher)
	r := &run{process: process{world: w, name: w.newName("run")}, program: p, results: newResults(p)}
	r.flush = r.sendFeeds
	r.who = home.Client{ID: id, Researcher: id, Name: id, Run: id + "/" + r.name}

	open := wire.Open{ID: wire.JobID(w.newName("job")), Spec: p.spec}
	if p.Mode == guest.Map {
		open.Leaves = p.Tree.Leaves
	}
	if p.Named {
		open.Name = &wire.Name{Name: fmt.Sprint("name", p.number)}
	}
	roots := p.roots()
	job := mirror.Config{
		Open: open,
		NextRoot: func() (root []byte, ok bool) {
			if len(roots) == 0 {
				return nil, false
			}
			root, roots = roots[0], roots[1:]
			return root, true
		},
		NextResult: func(outputs []byte) ([]byte, error) {
			_, _, rest, err := p.kind.Output(outputs, p.Mode)
			return rest, err
		},
		Seed: w.rand.Uint64(),
	}
	if p.Pool {
		r.openPool(job)
	} else {
		r.job = mirror.New(job)
	}
	p.run = r
	r.handle(r.connect)
}

// connect dials the job's home or, if that is down and the job can move, perhaps another primary.
func (r *run) connect() {
	s := r.program.site
	// A client of release 1 that turns elsewhere before its first answer may leave two homes of one epoch.
	mayMove := r.job.CanMove() && (r.wasOpened || !r.program.Release1)
	if s.broker.dead && mayMove && r.rand.IntN(2) == 0 {
		s = r.primaries()[r.rand.IntN(len(r.primaries()))]
	}
	if s.broker.dead {
		r.stream = nil
		r.after(r.about(r.FaultEvery/4+r.Delay), r.connect)
		return
	}
	greeting, err := r.job.Connect(s.address)
	if err != nil {
		r.leave(mirror.Failed)
		r.program.giveUp(err)
		return
	}
	if r.program.Release1 {
		greeting.Open.Lives = nil
		greeting.Open.Rewinds = false
	}
	r.stream = r.openStream(s.broker, greeting.Open, greeting.Ledger)
	if greeting.Feed != nil {
		r.stream.send(wire.FromClient{Feed: greeting.Feed})
	}
}

func (r *run) sendFeeds() {
	if r.pool != nil {
		r.tendPool()
	}
	if r.dead || r.stream == nil {
		return
	}
	for feed := r.job.NextFeed(); feed != nil; feed = r.job.NextFeed() {
		r.stream.send(wire.FromClient{Feed: feed})
	}
}

// hear takes a message from the home. With the job's end come the last values of its named resources.
func (r *run) hear(msg wire.ToClient, values []lease.Write) {
	// Results that spot checks have cast doubt on must not be reused.
	if msg.Kept != nil && msg.Kept.Head != nil && msg.Kept.Head.Doubted {
		r.program.campaign.mayRedo = true
	}
	step := r.job.Hear(msg)
	for _, reply := range step.Replies {
		r.stream.send(reply)
	}
	switch {
	case step.Err != nil:
		r.leave(mirror.Failed)
		r.program.giveUp(step.Err)
	case step.Reconnect:
		r.stream.hangUp(&r.stream.caller, &r.stream.broker)
	case step.Opened != nil:
		r.noteOpened(step)
	case step.Fresh != nil:
		r.take(step.Fresh, values)
	}
}

func (r *run) noteOpened(step mirror.Step) {
	r.wasOpened = true
	if step.Moved || r.program.site != r.stream.home.site {
		r.program.campaign.mayRedo = true
	}
	r.program.site = r.stream.home.site
	if step.Moved {
		r.outcome.Moves++
		r.program.hasMoved = true
	}
	if step.Opened.Rewind != nil {
		r.outcome.Rewinds++
		r.results.rewind()
	}
}

func (r *run) take(d *wire.Delivery, values []lease.Write) {
	if r.pool != nil {
		if d.End != nil {
			r.endPool(d, values)
		}
		return
	}
	err := r.results.take(d)
	if err == nil && d.End == nil {
		return
	}
	if err == nil {
		err = r.results.checkEnd(d, values)
	}
	r.leave(mirror.Finished)
	r.program.finish(err)
}

func (r *run) leave(why mirror.Parting) {
	r.dead = true
	if r.stream == nil {
		return
	}
	if farewell := r.job.Farewell(why); farewell != nil {
		r.stream.send(*farewell)
	}
	r.stream.caller.onClose = func() {}
	r.stream.hangUp(&r.stream.caller, &r.stream.broker)
}
