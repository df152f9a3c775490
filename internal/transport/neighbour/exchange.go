package neighbour

import (
	"context"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/transport/peer"
)

// maxShared bounds the chunks of which a host remembers the job. One that is forgotten is fetched afresh.
const maxShared = 32 << 10

// Exchange is a host's part in its circles. It implements fetch.Neighbours, and is safe for concurrent use.
type Exchange struct {
	net *peer.Net
	// supply returns a chunk that a neighbour may have.
	supply func(wire.Chunk) ([]byte, error)
	// shared has the chunks that the broker has sent, each with its job.
	shared *lru.Cache[wire.Chunk, struct{}]
	// serving has an element for each chunk that is on its way to a neighbour.
	serving chan struct{}
	probes  sync.WaitGroup

	mu   sync.Mutex
	jobs map[wire.JobID]*job
	pace brokerPace
}

// job is a circle with its links. The Exchange's lock guards the circle and the map.
type job struct {
	circle
	id    wire.JobID
	lines map[string]*line
	ctx   context.Context // ends when the host leaves the circle
	leave context.CancelFunc
}

// New answers neighbours from supply, which must return only what the broker has sent for the chunk's job.
func New(net *peer.Net, supply func(wire.Chunk) ([]byte, error)) *Exchange {
	shared, _ := lru.New[wire.Chunk, struct{}](maxShared) // the size is valid
	e := &Exchange{net: net, supply: supply, shared: shared, serving: make(chan struct{}, maxServing), jobs: map[wire.JobID]*job{}}
	net.Handle(peer.Data, e.serve)
	return e
}

// Introduce replaces the host's circle in a job. With no cards it leaves it. It never waits.
func (e *Exchange) Introduce(id wire.JobID, cards []mail.Card) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(cards) == 0 {
		e.leave(id)
		return
	}
	cards = cards[:min(len(cards), limit.Circle)]
	e.net.Introduce(id, peer.Data, cards)
	j := e.jobs[id]
	if j == nil {
		j = &job{circle: circle{self: e.net.ID()}, id: id, lines: map[string]*line{}}
		j.ctx, j.leave = context.WithCancel(context.Background())
		e.jobs[id] = j
	}
	var members []string
	for _, card := range cards {
		members = append(members, card.ID)
	}
	for _, added := range j.setMembers(members, time.Now()) {
		j.lines[added] = newLine(e.net, id, added)
		e.probe(j, added)
	}
	for member := range j.lines {
		if j.members[member] == nil {
			delete(j.lines, member) // the Net has closed its links
		}
	}
}

// leave closes a job's links. The caller holds the lock.
func (e *Exchange) leave(id wire.JobID) {
	if j := e.jobs[id]; j != nil {
		j.leave()
		delete(e.jobs, id)
		e.net.Introduce(id, peer.Data, nil)
	}
}

// LeaveAll leaves every circle, and waits for the goroutines that were linking. Introduce must not run meanwhile.
func (e *Exchange) LeaveAll() {
	e.mu.Lock()
	for id := range e.jobs {
		e.leave(id)
	}
	e.mu.Unlock()
	e.probes.Wait()
}

// probe links to a neighbour in the background, so that no read waits for one that can't be reached.
// The caller holds the lock.
func (e *Exchange) probe(j *job, id string) {
	l := j.lines[id]
	e.probes.Go(func() {
		err := l.connect(j.ctx)
		e.mu.Lock()
		defer e.mu.Unlock()
		if j.lines[id] == l {
			j.tried(id, err == nil, time.Now())
		}
	})
}

// BrokerSent implements fetch.Neighbours.
func (e *Exchange) BrokerSent(chunk wire.Chunk, took time.Duration) {
	if e.net.Address() == "" {
		return
	}
	e.shared.Add(chunk, struct{}{})
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pace.note(took)
}

// MayHave implements fetch.Neighbours.
func (e *Exchange) MayHave(chunk wire.Chunk) bool { return e.shared.Contains(chunk) }

// choose returns the line to a chunk's keeper, or nil, and how long to wait for it alone.
func (e *Exchange) choose(chunk wire.Chunk) (keeper *line, patience time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	j := e.jobs[chunk.Job]
	if j == nil {
		return nil, 0
	}
	now := time.Now()
	for _, id := range j.takeRested(now) {
		e.probe(j, id)
	}
	return j.lines[j.keeperOf(chunk.Hash, now)], e.pace.patience()
}

// Get implements fetch.Neighbours.
func (e *Exchange) Get(ctx context.Context, chunk wire.Chunk, fromBroker func() ([]byte, error)) (data []byte, isDirect bool, err error) {
	keeper, patience := e.choose(chunk)
	if keeper == nil {
		data, err = fromBroker()
		return data, false, err
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var direct []byte
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		direct, _ = keeper.ask(ctx, chunk.Hash) // whatever the cause, the broker is next
	}()
	select {
	case <-answered:
		if direct != nil {
			e.judge(keeper, true)
			return direct, true, nil
		}
	case <-time.After(patience):
	}

	data, err = fromBroker()
	giveUp()
	<-answered
	if direct != nil {
		e.judge(keeper, true)
		return direct, err != nil, nil
	}
	if err == nil { // a neighbour isn't to blame for a chunk that the broker lacks too
		e.judge(keeper, false)
	}
	return data, false, err
}

func (e *Exchange) judge(keeper *line, hasDelivered bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch j := e.jobs[keeper.job]; {
	case j == nil || j.lines[keeper.id] != keeper:
	case hasDelivered:
		j.delivered(keeper.id)
	default:
		j.failed(keeper.id, time.Now())
	}
}
