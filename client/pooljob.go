//go:build !javelin_guest

package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/javelin/javelin/internal/mirror"
	"github.com/javelin/javelin/internal/pool"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
)

// window bounds a pool's unfinished items.
type window struct{ items, size int }

// maxUncollected bounds the results that wait for the loop of a Stream or a Map. Past it the job pauses.
const maxUncollected = 64 << 20

// window is wide for a Map, so that its program can hand over all items and leave.
func (u poolUse) window() window {
	if u == asMap {
		return window{items: 16 * limit.OpenItems, size: 512 << 20}
	}
	return window{items: limit.OpenItems, size: 256 << 20}
}

var errPoolClosed = fmt.Errorf("the pool is closed: %w", context.Canceled)

// poolJob shares a pool.Pool between the program's goroutines and the job's follower, which has one of its own.
type poolJob struct {
	use     poolUse
	display *progress.Display
	// parent is the program's context for the pool, and cancel ends the follower.
	parent context.Context
	cancel context.CancelCauseFunc
	// opened is closed when items may be submitted, and over when the follower has ended.
	opened, over chan struct{}
	// hasNews wakes the follower.
	hasNews chan struct{}

	// mu guards the rest. It and pool are set before opened closes. The pools of one shelf share a lock.
	mu   *sync.Mutex
	pool *pool.Pool
	// These wake those who wait for any item to finish, for room to submit one, and for the loop to take one.
	finishes, room, taken waiters
	isOpened              bool
	// loopRuns says that the program's loop has an item, and so may print.
	// loopHides says that the progress line is kept away meanwhile.
	loopRuns, loopHides bool
	ended               bool
	err                 error // what ended the job early
}

// waiters is a sync.Cond that can be selected on.
type waiters struct{ woken chan struct{} }

func (w *waiters) join() <-chan struct{} {
	if w.woken == nil {
		w.woken = make(chan struct{})
	}
	return w.woken
}

func (w *waiters) wakeAll() {
	if w.woken != nil {
		close(w.woken)
		w.woken = nil
	}
}

// openPool returns once the pool takes items. A named one has then heard what is kept.
func (c *connection) openPool(ctx context.Context, s submission, use poolUse) (itemJob, error) {
	j := &poolJob{
		use:       use,
		loopHides: use != asMap && s.plan == nil,
		display:   c.display,
		parent:    ctx,
		opened:    make(chan struct{}),
		over:      make(chan struct{}),
		hasNews:   make(chan struct{}, 1),
	}
	ctx, j.cancel = context.WithCancelCause(ctx)
	s.pool = j
	s.deliver = func(_, _ []byte) bool { return j.awaitLoop(ctx) }
	go func() {
		defer close(j.over)
		defer j.cancel(nil)
		j.end(c.run(ctx, s))
	}()
	select {
	case <-j.opened:
		return j, nil
	case <-j.over:
		if j.isOpened {
			return j, nil
		}
		return nil, j.err
	}
}

// begin is called by the follower, before all else.
func (j *poolJob) begin(config pool.Config, mu *sync.Mutex) {
	config.OnOver = func(item *pool.Item) { item.Owner.(*poolTicket).waiters.wakeAll() }
	j.mu = mu
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pool = pool.New(config)
	j.notify()
}

func (j *poolJob) end(end *ending, err error) {
	switch {
	case err != nil:
	case end != nil && end.fatal != nil:
		err = jobError(end.fatal)
	default:
		err = end.doubtful()
	}
	if j.pool == nil {
		j.err = err
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.ended = true
	j.err = err
	j.setLoopRuns(false)
	j.pool.Abandon()
	j.notify()
}

// notify wakes those whom the pool's latest event concerns. The caller holds the lock.
func (j *poolJob) notify() {
	if !j.isOpened && j.pool.IsReady() {
		j.isOpened = true
		close(j.opened)
	}
	j.finishes.wakeAll()
	j.notifyOfRoom()
}

// notifyOfRoom waits for some more than the least room, so that a submitter isn't woken for each item.
func (j *poolJob) notifyOfRoom() {
	if j.room.woken == nil {
		return
	}
	counts := j.pool.Counts()
	if j.ended || j.load(counts) < 0.9 {
		j.room.wakeAll()
	}
}

// load is the part of its window that the pool has filled. Finished items count if a loop is sure to take them,
// which a pool's program needn't do until it has submitted all.
func (j *poolJob) load(counts pool.Counts) float64 {
	most := j.use.window()
	load := max(float64(counts.Unfinished)/float64(most.items), float64(counts.UnfinishedSize)/float64(most.size))
	if j.use == asPool {
		return load
	}
	return max(load, float64(counts.UncollectedSize)/(maxUncollected/2))
}

// wait releases the lock until w is woken, and reports whether that came before the end of ctx.
func (j *poolJob) wait(ctx context.Context, w *waiters) bool {
	woken := w.join()
	j.mu.Unlock()
	defer j.mu.Lock()
	select {
	case <-woken:
		return true
	case <-ctx.Done():
		return false
	}
}

// awaitLoop holds the follower up, and so pauses the job, while results pile up ahead of the program's loop.
func (j *poolJob) awaitLoop(ctx context.Context) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.use != asPool && j.pool.Counts().UncollectedSize > maxUncollected {
		woken := j.wait(ctx, &j.taken)
		if !woken {
			break
		}
	}
	return true
}

func (j *poolJob) wakeFollower() {
	select {
	case j.hasNews <- struct{}{}:
	default:
	}
}

func (j *poolJob) next(ctx context.Context) any {
	j.mu.Lock()
	defer j.mu.Unlock()
	for ctx.Err() == nil {
		if item := j.pool.Next(); item != nil {
			j.setLoopRuns(j.loopHides && !j.ended)
			j.taken.wakeAll()
			j.notifyOfRoom()
			return item.Owner.(*poolTicket).future
		}
		isFed := j.use == asPool || j.pool.IsSealed() || j.ended
		if isFed && j.pool.Counts().Unfinished == 0 {
			break
		}
		j.setLoopRuns(false)
		j.hurryIfStarved()
		j.wait(ctx, &j.finishes)
	}
	return nil
}

// hurryIfStarved is for a loop that is about to wait. A pool's loop may be what submits, and then no more items will come.
func (j *poolJob) hurryIfStarved() {
	if j.use == asPool {
		j.pool.EndBurst()
	}
	if j.pool.HasFeedDue() {
		j.wakeFollower()
	}
}

// setLoopRuns keeps the progress line out of the way of what the loop prints.
func (j *poolJob) setLoopRuns(runs bool) {
	switch {
	case runs && !j.loopRuns:
		j.display.Hide()
	case !runs && j.loopRuns:
		j.display.Unhide()
	}
	j.loopRuns = runs
}

func (j *poolJob) seal() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.pool.Seal()
	j.notify()
	j.wakeFollower()
}

func (j *poolJob) isOver() bool {
	select {
	case <-j.over:
		return true
	default:
		return false
	}
}

func (j *poolJob) stop() error {
	// If the program was interrupted, that is the cause, and a named job goes on.
	j.cancel(cmp.Or(context.Cause(j.parent), errPoolClosed))
	return j.awaitEnd()
}

func (j *poolJob) close() error {
	j.mu.Lock()
	isFinished := j.pool.Counts().Unfinished == 0
	if isFinished {
		j.pool.Seal()
	}
	j.mu.Unlock()
	if !isFinished {
		return j.stop()
	}
	j.wakeFollower()
	return j.awaitEnd()
}

func (j *poolJob) awaitEnd() error {
	<-j.over
	if errors.Is(j.err, errPoolClosed) {
		return nil
	}
	return j.err
}

// lockedPool is the pool as its follower sees it.
type lockedPool struct{ *poolJob }

// These read only the pool's mirror, which no other goroutine touches.

func (p lockedPool) ID() wire.JobID   { return p.pool.ID() }
func (p lockedPool) Name() *wire.Name { return p.pool.Name() }
func (p lockedPool) CanMove() bool    { return p.pool.CanMove() }
func (p lockedPool) FeedErr() error   { return p.pool.FeedErr() }

func (p lockedPool) Farewell(why mirror.Parting) *wire.FromClient { return p.pool.Farewell(why) }

func (p lockedPool) hurry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pool.Hurry()
}

func (p lockedPool) reused() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return uint64(p.pool.Counts().Reused)
}

func (p lockedPool) Connect(broker string) (mirror.Greeting, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.pool.Connect(broker)
}

func (p lockedPool) NextFeed() *wire.Feed {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.notifyOfRoom()
	return p.pool.NextFeed()
}

func (p lockedPool) Hear(msg wire.ToClient) mirror.Step {
	p.mu.Lock()
	defer p.mu.Unlock()
	step := p.pool.Hear(msg)
	if msg.Delivery != nil || msg.Early != nil || msg.Ready {
		p.notify()
	}
	return step
}
