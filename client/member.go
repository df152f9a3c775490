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

// member joins the client's function, which runs on the caller's goroutine, to the job's follower.
type member struct {
	exchange.Member // the follower's

	calls   chan ranks.Call // nil if the client is no member
	start   chan ranks.Start
	answers chan ranks.Answer
}

var errJobOver = errors.New("the job has ended")

// followAsMember runs the job in the background, and the client's rank meanwhile.
func (f *follower) followAsMember(ctx context.Context, run func(context.Context) error) (end *ending, err error) {
	m := &f.member
	*m = member{exchange.Member{Log: limit.RankLog}, make(chan ranks.Call), make(chan ranks.Start, 1), make(chan ranks.Answer, 1)}
	ctx, cancel := context.WithCancelCause(ctx)
	over := make(chan struct{})
	go func() {
		defer close(over)
		end, err = f.followToEnd(ctx)
		cancel(errJobOver)
	}()
	defer func() { <-over }()
	defer cancel(nil)
	select {
	case start := <-m.start:
		began, line := time.Now(), func(c *ranks.Call) (ranks.Answer, error) { return m.call(ctx, c) }
		failure := run(ranks.With(port.WithStore(ctx, f.main), ranks.NewRank(start, func() time.Duration { return time.Since(began) }, line)))
		if failure == nil {
			_, failure = line(&ranks.Call{Kind: ranks.Return, Parts: [][]byte{nil}})
		}
		if failure != nil {
			cancel(failure)
		}
	case <-over:
	}
	<-over
	return end, err
}

func (m *member) call(ctx context.Context, c *ranks.Call) (answer ranks.Answer, _ error) {
	if ctx.Err() != nil { // or an answer that nobody took could block the follower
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

func (m *member) hear(l ranks.Letter) error {
	start, answer, err := m.Hear(l)
	if start != nil {
		m.start <- *start
	} else if answer != nil {
		m.answers <- *answer
	}
	return err
}
