package command

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/guest"
	guestsandbox "github.com/javelin/javelin/internal/slot/sandbox"
)

// slot is a goroutine that walks a job's tasks. To its host it is like any guest's process.
type slot struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	calls   chan guest.Call
	replies chan guest.Reply
	exited  chan struct{}
}

// Start runs the plan in a file until ctx ends. The runner is the slot's until that is closed.
func Start(ctx context.Context, runner *Runner, planFile string) (guestsandbox.Slot, error) {
	encoded, err := os.ReadFile(planFile)
	if err != nil {
		return nil, err
	}
	plan, err := task.ReadPlan(encoded)
	if err != nil {
		return nil, err
	}
	s := &slot{calls: make(chan guest.Call), replies: make(chan guest.Reply, 1), exited: make(chan struct{})}
	s.ctx, s.end = context.WithCancelCause(ctx)
	go s.serve(&items{
		Runner:   runner,
		plan:     plan,
		planHash: sha256.Sum256(encoded),
		checker:  seal.Checker{Signer: runner.Signer, Campaign: plan.Campaign},
		giveUp:   s.end,
	})
	return s, nil
}

func (s *slot) serve(it *items) {
	defer close(s.exited)
	// What a broker sends must not end the host.
	defer func() {
		if cause := recover(); cause != nil {
			s.end(fmt.Errorf("a piece of the job can't be read: %v", cause))
		}
	}()
	began := time.Now()
	exchange := func(call *guest.Call) (guest.Reply, bool) {
		it.sendHeldText() // which must be ahead of the results
		return s.exchange(call)
	}
	host := guest.Host{Context: s.ctx, Exchange: exchange, Now: func() time.Duration { return time.Since(began) }}
	guest.ServeItems(host, it.do)
}

// exchange copies what the walk and the scheduler would otherwise share.
func (s *slot) exchange(call *guest.Call) (reply guest.Reply, ok bool) {
	if s.ctx.Err() != nil {
		return reply, false
	}
	own := *call
	own.Outputs = bytes.Clone(call.Outputs)
	select {
	case s.calls <- own:
	case <-s.ctx.Done():
		return reply, false
	}
	select {
	case reply = <-s.replies:
	case <-s.ctx.Done():
		return reply, false
	}
	if reply.Piece != nil {
		reply.Piece = new(*reply.Piece)
	}
	return reply, true
}

func (s *slot) Receive() (call guest.Call, printed string, err error) {
	select {
	case call = <-s.calls:
		return call, "", nil
	case <-s.exited:
		return call, "", io.EOF
	}
}

func (s *slot) Send(reply *guest.Reply) error {
	s.replies <- *reply
	return nil
}

func (s *slot) Exited() <-chan struct{} { return s.exited }

// Close blames no task: one that is at fault fails by itself, and its slot goes on.
func (s *slot) Close(talkErr error) guestsandbox.Ending {
	s.end(talkErr)
	<-s.exited
	return guestsandbox.Ending{Cause: context.Cause(s.ctx).Error(), Unsuited: true}
}
