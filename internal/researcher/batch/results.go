package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/outputs"
	"github.com/javelin/javelin/internal/researcher/taskpool"
)

const (
	// writersAtOnce is how many tasks have their files fetched at a time.
	writersAtOnce = 8
	// Printed text and the log wait at most flushWithin for more to go with them.
	flushWithin = 20 * time.Millisecond
)

// results takes the tasks' outcomes.
type results struct {
	*run
	writer *outputs.Writer
	// fail ends the run, for a standard output or a log that can't be written.
	fail context.CancelCauseFunc

	// mu guards the rest.
	mu       sync.Mutex
	printer  *outputs.Printer
	order    *order // nil unless tasks are printed in order
	log      *jobLog
	failures *outputs.Failures
	flush    *time.Timer // nil unless a flush is due
}

// finished is a task whose files, if it has any, have been written.
type finished struct {
	*sent
	task.Result
	isReused bool
	failure  *outputs.Failure
}

func (r *run) openResults(failures *outputs.Failures) (*results, error) {
	res := &results{
		run:      r,
		writer:   &outputs.Writer{Get: r.network.GetChunk, IsInput: r.paths.isInput},
		printer:  outputs.NewPrinter(os.Stdout, r.network.GetChunk),
		failures: failures,
	}
	if r.KeepOrder {
		res.order = &order{next: 1}
	}
	var err error
	res.log, err = openJobLog(r.JobLog)
	return res, err
}

// takeAll returns when no outcome is left to come, or when they can't be shown.
func (r *results) takeAll(ctx context.Context) error {
	ctx, r.fail = context.WithCancelCause(ctx)
	defer r.fail(nil)
	var writers sync.WaitGroup
	turns := make(chan struct{}, writersAtOnce)
	for {
		outcome, found := r.pool.Next(ctx)
		if !found {
			break
		}
		if r.Detach {
			continue // `javelin results` brings them
		}
		f := finishedOf(outcome)
		if f.failure != nil || f.Outputs == nil && f.head.Stdout == "" {
			r.show(ctx, f)
			continue
		}
		turns <- struct{}{}
		writers.Go(func() {
			r.write(ctx, f)
			r.show(ctx, f)
			<-turns
		})
	}
	writers.Wait()
	return context.Cause(ctx)
}

func finishedOf(outcome taskpool.Outcome) *finished {
	f := &finished{sent: outcome.Task.(*sent), isReused: outcome.IsReused}
	if failure := outcome.Failure; failure != nil {
		f.Result = outputs.ResultOf(failure)
		f.failure = outputs.FailureOf(f.number, &f.head, failure)
		return f
	}
	var err error
	f.Result, err = task.Decode[task.Result](outcome.Result)
	if err != nil {
		f.fail(errors.New("its host has returned a result that can't be read"))
	}
	return f
}

func (f *finished) fail(cause error) {
	f.failure = &outputs.Failure{Number: f.number, Command: f.head.Command, Host: f.Host, Cause: cause.Error()}
}

func (r *results) write(ctx context.Context, f *finished) {
	if err := r.writer.Write(ctx, f.number, &f.head, &f.Result); err != nil {
		f.fail(err)
	}
}

// show prints a task's standard output, and notes how it has ended.
func (r *results) show(ctx context.Context, f *finished) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if ctx.Err() != nil {
		return
	}
	if r.flush == nil {
		r.network.Display().Hide()
		r.flush = time.AfterFunc(flushWithin, r.flushNow)
	}
	text := printed{Number: f.number, Head: task.Head{Command: f.head.Command, Values: f.head.Values}}
	if f.head.Stdout == "" {
		text.Text = f.Stdout
	}
	if r.order == nil {
		r.print(ctx, &text, f.failure != nil)
	} else if err := r.order.add(&text, func(due *printed) { r.print(ctx, due, due == &text && f.failure != nil) }); err != nil {
		r.fail(err)
	}
	if f.failure != nil {
		r.failures.Add(*f.failure)
	}
	r.log.add(f)
}

// print counts a task whose text can't be fetched as failed, unless it has failed already.
func (r *results) print(ctx context.Context, p *printed, hasFailed bool) {
	err := r.printer.Print(ctx, p.Text, p.Head.Values, r.Tag)
	if err == nil || ctx.Err() != nil {
		return
	}
	if broken := r.printer.Err(); broken != nil {
		r.fail(fmt.Errorf("printing: %w", broken))
	} else if !hasFailed {
		r.failures.Add(outputs.Failure{Number: p.Number, Command: p.Head.Command, Cause: "what it printed can't be fetched: " + err.Error()})
	}
}

func (r *results) flushNow() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.flushLocked(); err != nil {
		r.fail(err)
	}
}

func (r *results) flushLocked() error {
	if r.flush == nil {
		return nil
	}
	r.flush.Stop()
	r.flush = nil
	defer r.network.Display().Unhide()
	if err := r.printer.Flush(); err != nil {
		return fmt.Errorf("printing: %w", err)
	}
	return r.log.flush()
}

func (r *results) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.order.close()
	return cmp.Or(r.flushLocked(), r.log.close())
}
