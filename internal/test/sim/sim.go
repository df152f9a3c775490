// Package sim runs one job on a simulated network, in simulated time. The
// deque, the hosts' crews and the guests' walks are the real code; links, clocks
// and faults are drawn from one seed, so a run can be repeated exactly.
package sim

import (
	"container/heap"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/slot/guest"
)

// Config describes a run.
type Config struct {
	Seed   uint64
	Policy deque.Policy
	Mode   guest.Mode
	Tree   Tree

	Hosts, Slots int
	Secondaries  int           // brokers between the home and some of the hosts
	Delay        time.Duration // one way, on average

	// Faults strike at random, about FaultEvery apart, and then the network heals.
	Faults     int
	FaultEvery time.Duration
	// Slow makes the first host's leaves take this many times as long.
	Slow int
	// Broken is how many of the hosts crash on every leaf.
	Broken int
	// LostGrants is how many grants vanish on links that stay up.
	LostGrants int

	// Spread makes the hosts' speeds lie evenly between 1 and this, around a mean of one Tree.Leaf a leaf.
	Spread float64
	// Churn is the share of hosts that fall silent each minute, each to be replaced by a new one.
	Churn float64
	// MessageCost is a broker's time for each message that it takes in or sends.
	MessageCost time.Duration

	// Verify needs no Secondaries.
	Verify Verify
}

// Outcome is what a run measured.
type Outcome struct {
	deque.Stats
	Verdicts
	Answer          int // the primes that the client has
	Elapsed         time.Duration
	Busy            time.Duration // in leaves, on all slots
	Leaves          int           // in the tree
	Executions      int           // of leaves, with repeats
	Crashes         int
	Restarts, Moves int // of the home
	Reruns, Stalls  int // of leaves with locks
	Messages        int // between hosts and brokers
	HostsUsed       int
	PeakLedger      int           // at the home
	HomeBusy        time.Duration // with messages
}

// Random draws a small network, a job and some faults.
func Random(seed uint64) Config {
	r := rand.New(rand.NewPCG(seed, 1))
	pick := func(from ...time.Duration) time.Duration { return from[r.IntN(len(from))] }
	c := Config{
		Seed: seed, Policy: deque.Policy(r.IntN(2)), Mode: guest.Mode(r.IntN(3)),
		Tree: Tree{
			Leaves: 1 + r.IntN(600), Width: 2 + r.IntN(12), Lopsided: r.IntN(3) == 0,
			Leaf: pick(50*time.Microsecond, 2*time.Millisecond, 15*time.Millisecond, 300*time.Millisecond), Uneven: r.IntN(2) == 0,
		},
		Hosts: 1 + r.IntN(8), Slots: 1 + r.IntN(3), Secondaries: r.IntN(3),
		Delay:  pick(50*time.Microsecond, 2*time.Millisecond, 60*time.Millisecond),
		Faults: r.IntN(40), Slow: []int{0, 0, 100}[r.IntN(3)],
	}
	c.Tree.Saves = []int{0, 0, 0, 3}[r.IntN(4)]
	work := time.Duration(c.Tree.Leaves) * c.Tree.Leaf / time.Duration(c.Hosts*c.Slots)
	c.FaultEvery = (work + 20*c.Delay) / time.Duration(c.Faults+1)
	if r.IntN(4) == 0 {
		c.Tree.Failing = 1 + r.IntN(c.Tree.Leaves)
	} else if r.IntN(4) == 0 {
		c.Tree.Crashing = 1 + r.IntN(c.Tree.Leaves)
	}
	if c.Tree.Shares = r.IntN(5) == 0; c.Tree.Shares {
		// Its leaves take turns, so the faults are spread over a longer time.
		c.Tree.Leaves = max(c.Tree.Leaves/4, c.Tree.Failing, c.Tree.Crashing, 1)
		c.FaultEvery += time.Duration(c.Tree.Leaves) * (c.Tree.Leaf/2 + 4*c.Delay) / time.Duration(c.Faults+1)
	}
	return c
}

// maxEvents is far above what any run needs, and ends one that is stuck in a loop.
func (c Config) maxEvents() int { return 20_000_000 + 100*c.Tree.Leaves }

type world struct {
	Config
	rand    *rand.Rand
	now     time.Duration
	events  events
	serial  int
	err     error
	outcome Outcome

	brokers []*node // the home first
	hosts   []*node
	client  client
	journal journal
	records map[string]int // checks passed, by host
	banned  map[string]bool
}

// Run simulates the job, and fails unless it ends with exactly the right results.
func Run(c Config) (Outcome, error) {
	w := &world{Config: c, rand: rand.New(rand.NewPCG(c.Seed, 2)), records: map[string]int{}, banned: map[string]bool{}}
	w.build()
	defer w.stopSlots()
	w.strikeLater(c.Faults)
	w.churnLater()
	for n := 0; w.err == nil && !w.client.ended; n++ {
		if len(w.events) == 0 || n == c.maxEvents() {
			w.fail(errors.New("the job hangs"))
			break
		}
		if c.Verify.UntilCaught && w.outcome.Caught > 0 {
			return w.outcome, nil
		}
		e := w.events[0]
		heap.Pop(&w.events)
		w.now = e.at
		e.do()
	}
	w.fail(w.client.verdict())
	w.outcome.Stats, w.outcome.Elapsed = w.brokers[0].level.Stats(), w.now
	w.outcome.Leaves, w.outcome.HomeBusy, w.outcome.Answer = c.Tree.Leaves, w.brokers[0].spent, w.client.primes
	if w.err != nil {
		return w.outcome, fmt.Errorf("seed %d, at %v: %w\n%+v", c.Seed, w.now, w.err, c)
	}
	return w.outcome, nil
}

func (w *world) build() {
	level := deque.NewHome(w.Policy, w.rand.Uint64())
	w.fail(w.client.submit(w.Config, level))
	w.brokers = []*node{nil}
	w.startHome(level, level.Snapshot())
	for i := range w.Secondaries {
		w.brokers = append(w.brokers, w.startBroker(fmt.Sprint("broker", i), i))
	}
	for i := range w.Hosts {
		w.hosts = append(w.hosts, w.startHost(fmt.Sprint("host", i), i))
	}
}

func (w *world) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// about returns a duration between half of d and one and a half times d.
func (w *world) about(d time.Duration) time.Duration {
	return d/2 + time.Duration(w.rand.Int64N(int64(d)+1))
}

func (w *world) at(t time.Duration, do func()) {
	w.serial++
	w.events = append(w.events, event{max(t, w.now), w.serial, do})
	heap.Fix(&w.events, len(w.events)-1)
}

type event struct {
	at     time.Duration
	serial int
	do     func()
}

type events []event

func (e events) Len() int      { return len(e) }
func (e events) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e events) Less(i, j int) bool {
	return e[i].at < e[j].at || e[i].at == e[j].at && e[i].serial < e[j].serial
}

// Push and Pop pass no events, since boxing each would slow the largest runs.
func (e *events) Push(any) {}

func (e *events) Pop() any {
	*e = slices.Delete(*e, len(*e)-1, len(*e))
	return nil
}
