//go:build !javelin_guest

package client

import (
	"context"
	"errors"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// member joins the client's own rank, which runs on the caller's goroutine, to the job's follower.
type member struct {
	// Only the follower's goroutine uses this.
	exchange.Member

	// These carry the rank's calls to the follower, and its start and answers back. They are nil if the client is no rank.
	calls   chan ranks.Call
	start   chan ranks.Start
	answers chan ranks.Answer
}

var errJobOver = errors.New("the job has ended")

// followAsMember runs the job in the background, and the client's rank meanwhile.
func (f *follower) followAsMember(ctx context.Context, run func(context.Context) error) (end *ending, err error) {
	f.member = member{
		Member:  exchange.Member{Log: limit.RankLog},
		calls:   make(chan ranks.Call),
		start:   make(chan ranks.Start, 1),
		answers: make(chan ranks.Answer, 1),
	}
	ctx, cancel := context.WithCancelCause(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		end, err = f.followToEnd(ctx)
		cancel(errJobOver)
	}()
	// If run panics, these two stop the follower and wait for it.
	defer func() { <-over }()
	defer cancel(nil)

	select {
	case start := <-f.member.start:
		if failure := f.member.runRank(port.WithStore(ctx, f.main), start, run); failure != nil {
			cancel(failure)
		}
	case <-over:
	}
	<-over
	return end, err
}

// runRank calls run as rank 0, and then tells the home that this rank has returned.
func (m *member) runRank(ctx context.Context, start ranks.Start, run func(context.Context) error) error {
	began := time.Now()
	clock := func() time.Duration { return time.Since(began) }
	call := func(c *ranks.Call) (ranks.Answer, error) { return m.call(ctx, c) }
	if err := run(ranks.With(ctx, ranks.NewRank(start, clock, call))); err != nil {
		return err
	}
	_, err := call(&ranks.Call{Kind: ranks.Return, Parts: [][]byte{nil}})
	return err
}

// call passes one of the rank's calls to the follower, and waits for the answer if the call has one.
func (m *member) call(ctx context.Context, c *ranks.Call) (answer ranks.Answer, _ error) {
	// An earlier call may have left its answer untaken, and a second answer would block the follower.
	if ctx.Err() != nil {
		return answer, context.Cause(ctx)
	}
	select {
	case m.calls <- *c:
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
	if !c.Wait {
		return answer, nil
	}
	select {
	case answer = <-m.answers:
		return answer, nil
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
}

// hear passes a letter from the home on to the rank.
func (m *member) hear(l ranks.Letter) error {
	start, answer, err := m.Hear(l)
	if start != nil {
		m.start <- *start
	} else if answer != nil {
		m.answers <- *answer
	}
	return err
}
