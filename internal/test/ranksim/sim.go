// Package ranksim simulates a job of ranks, with the real offices, hosts' crews and routers, and home. A run follows from its seed.
package ranksim

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/jobkind/mesh"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Config describes a run.
type Config struct {
	Seed  uint64
	Ranks int
	// Member makes rank 0 the client's.
	Member bool
	// Log, unless zero, replaces limit.RankLog.
	Log int
	// Hosts is how many there are at first. Mixed gives them up to three slots, and some no direct links, or release 1.
	Hosts int
	Mixed bool
	// Faults strike one after another, each about FaultEvery steps after the last.
	Faults     []Fault
	FaultEvery int
	// BrokerDelay and LinkDelay are one way.
	BrokerDelay, LinkDelay time.Duration
	// Program is what each rank runs. It may panic.
	Program func(context.Context) (string, error)
}

// Outcome is what a run came to.
type Outcome struct {
	Results []string
	Unread  int
	Took    time.Duration
	// Restarts counts ranks. Direct and Relayed count the packets that came by a link, and those that reached the home.
	Restarts, Direct, Relayed int
	// LinksToOutcasts counts those that hosts still had at the end with hosts that the home had given up.
	LinksToOutcasts int
}

type world struct {
	Config
	random  *rand.Rand
	now     time.Duration
	outcome Outcome

	home         *mesh.Home
	disk, saving *exchange.Checkpoint
	hosts        []*host
	hostsMade    int
	wires        []*wire
	client       *client // nil unless it is a rank
}

// Run returns an error if the job fails, or hangs.
func Run(config Config) (Outcome, error) {
	w := &world{Config: config, random: rand.New(rand.NewPCG(config.Seed, 0))}
	w.startHome()
	if config.Member {
		w.client = newClient(w)
		defer func() { w.client.stop() }()
	}
	for range config.Hosts {
		w.addHost()
	}
	defer func() {
		for _, h := range w.hosts {
			h.stop()
		}
	}()
	for w.now < time.Hour {
		if err := w.step(); err != nil {
			return w.outcome, err
		}
		isOver, err := w.flushHome()
		if isOver {
			w.outcome.Took = w.now
			w.countLinksToOutcasts()
			return w.outcome, err
		}
	}
	return w.outcome, errors.New("the job hangs")
}

func (w *world) clock() time.Duration { return w.now }

func (w *world) startHome() {
	config := exchange.Config{Ranks: w.Ranks, Member: w.Member, Log: w.Log, Seed: w.random.Uint64()}
	if config.Log == 0 {
		config.Log = limit.RankLog
	}
	w.home = mesh.New(config, w.disk)
	w.saving = nil
}

func (w *world) runRank(ctx context.Context) (last ranks.Call) {
	fail := func(cause string) ranks.Call {
		return ranks.Call{Kind: ranks.Fail, Failure: &lease.Failure{Cause: cause}}
	}
	defer func() {
		if p := recover(); p != nil {
			last = fail(fmt.Sprint(p))
		}
	}()
	result, err := w.Program(ctx)
	if err != nil {
		return fail(err.Error())
	}
	return ranks.Call{Kind: ranks.Return, Parts: [][]byte{[]byte(result)}}
}

// step does one of the things that can be done, or else lets time pass.
func (w *world) step() error {
	if len(w.Faults) > 0 && w.random.IntN(w.FaultEvery) == 0 {
		w.strike(w.Faults[0])
		w.Faults = w.Faults[1:]
	}
	var due []func()
	if w.saving != nil {
		due = append(due, w.finishSaving)
	}
	for _, h := range w.hosts {
		due = h.appendDue(due)
	}
	for _, wire := range w.wires {
		due = wire.appendDue(due, w.now)
	}
	if w.client != nil {
		due = w.client.appendDue(due)
	}
	if len(due) == 0 {
		w.now = w.nextEvent()
		return nil
	}
	w.now += 10 * time.Microsecond
	due[w.random.IntN(len(due))]()
	if w.client != nil {
		return w.client.err
	}
	return nil
}

// nextEvent is at the home's next tick at the latest.
func (w *world) nextEvent() time.Duration {
	next := w.now + 250*time.Millisecond
	sooner := func(at time.Duration) {
		if at > w.now {
			next = min(next, at)
		}
	}
	for _, h := range w.hosts {
		sooner(h.wake)
		sooner(h.up.nextAt())
		sooner(h.down.nextAt())
	}
	for _, wire := range w.wires {
		sooner(wire.frames.nextAt())
	}
	return next
}

func (w *world) finishSaving() {
	w.disk = w.saving
	w.saving = nil
	w.home.Saved()
}

func (w *world) hear(m mail.Mail) {
	for _, c := range m.Calls {
		if c.Kind == mail.Relaying {
			w.outcome.Relayed++
		}
	}
	w.home.Hear(m, w.now)
}

func (w *world) flushHome() (isOver bool, err error) {
	e := w.home.Flush(w.now, func() int { return w.Hosts })
	w.outcome.Restarts += e.Restarts
	switch {
	case e.Fatal != nil:
		return true, errors.New(e.Fatal.Cause)
	case e.Results != nil:
		for _, result := range e.Results {
			w.outcome.Results = append(w.outcome.Results, string(result))
		}
		w.outcome.Unread = e.Unread
		return true, nil
	case e.Save != nil:
		w.saving = e.Save
	}
	for _, letter := range e.Letters {
		if letter.Seat == (lease.ID{}) {
			w.client.down = append(w.client.down, letter)
		} else if i := slices.IndexFunc(w.hosts, func(h *host) bool { return slices.Contains(h.seats, letter.Seat) }); i >= 0 {
			w.hosts[i].down.put(w.now+w.BrokerDelay, letter)
		}
	}
	return false, nil
}

// queue is what is on its way over one connection.
type queue[T any] struct {
	items []T
	times []time.Duration
}

func (q *queue[T]) put(arrival time.Duration, item T) {
	q.items = append(q.items, item)
	q.times = append(q.times, arrival)
}

// nextAt is zero if it is empty.
func (q *queue[T]) nextAt() time.Duration {
	if len(q.times) == 0 {
		return 0
	}
	return q.times[0]
}

func (q *queue[T]) isDue(now time.Duration) bool { return len(q.times) > 0 && q.times[0] <= now }

func (q *queue[T]) take() T {
	item := q.items[0]
	q.items = q.items[1:]
	q.times = q.times[1:]
	return item
}
