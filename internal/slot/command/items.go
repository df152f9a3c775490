package command

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/storage/tree"
)

// smallOutputs is the size up to which a task's files go in its result.
const smallOutputs = 64 << 10

// items runs the tasks of a job of commands.
type items struct {
	*Runner
	plan     *task.Plan
	planHash task.Hash
	checker  seal.Checker
	// giveUp ends the slot, for a failure that is the host's.
	giveUp func(error)
	// heldText is what short tasks have printed for the job's log. Sending each one's by itself would cost a fifth of their rate.
	heldText []wire.Printed
}

func (it *items) sendHeldText() {
	for _, printed := range it.heldText {
		it.Print(printed)
	}
	it.heldText = nil
}

var errNotWanted = errors.New("the task goes on elsewhere")

// do is a guest.Doer.
func (it *items) do(ctx context.Context, leaf guest.Leaf, item []byte) ([]byte, *guest.Fault) {
	t, err := it.open(item)
	if err != nil {
		return nil, &guest.Fault{Failure: lease.Failure{Cause: err.Error()}}
	}
	run := &itemRun{items: it, ctx: ctx, leaf: leaf}
	run.begin(t)
	err = it.run(ctx, &run.job)
	if end := blame(err); end != nil {
		return nil, run.faultOf(end, task.Result{Status: task.NoStatus})
	}
	if err != nil && !errors.Is(err, errNotWanted) {
		it.giveUp(err)
	}
	return run.result, run.fault
}

// open returns a task that its researcher has signed.
func (it *items) open(item []byte) (*task.Task, error) {
	sealed, err := task.Decode[seal.Task](item)
	if err != nil {
		return nil, seal.ErrBroken
	}
	if err := it.checker.Check(sealed.Label(it.planHash)); err != nil {
		return nil, err
	}
	head, headErr := task.Decode[task.Head](sealed.Head)
	body, bodyErr := task.Decode[task.Body](sealed.Body)
	if err := errors.Join(headErr, bodyErr); err != nil {
		return nil, err
	}
	return task.Join(it.plan, head, body)
}

// itemRun is one run of an item, which ends with a result or a fault.
type itemRun struct {
	*items
	ctx  context.Context
	leaf guest.Leaf
	job  job

	result []byte
	fault  *guest.Fault
}

func (run *itemRun) begin(t *task.Task) {
	j, leaf := &run.job, run.leaf
	*j = job{Task: t, plan: run.plan, text: newPrinting(), exited: run.exited}
	isShort := true
	j.isLong = func() error {
		isShort = false
		run.sendHeldText()
		return wanted(leaf.Publish())
	}
	if !leaf.IsVerified() {
		j.saved = run.saved
		if restored, err := task.Decode[task.Checkpoint](leaf.Saved()); err == nil {
			j.restored = &restored
		}
	}
	position := leaf.Position()
	printer := func(onlyKept bool) func(wire.Printed) {
		return func(printed wire.Printed) {
			printed.Items = spec.Span{First: position, Count: 1}
			printed.OnlyKept = onlyKept
			run.heldText = append(run.heldText, printed)
			if !onlyKept || !isShort {
				run.sendHeldText()
			}
		}
	}
	j.text.stderr.pass = printer(false)
	if run.plan.Tags {
		j.text.stderr.prefix = t.Values + "\t"
	}
	if leaf.IsKept() {
		j.text.stdout.pass = printer(true)
	}
}

func wanted(isWanted bool) error {
	if !isWanted {
		return errNotWanted
	}
	return nil
}

func (run *itemRun) saved() error {
	state := run.takeCheckpoint(run.ctx, &run.job)
	return wanted(state == nil || run.leaf.Save(state))
}

func (run *itemRun) exited(end *confine.End, took time.Duration) (err error) {
	result := task.Result{Status: end.Status}
	if !run.leaf.IsVerified() {
		result.Host = run.Host
		result.Time = took
	}
	if end.Outcome != confine.Exited {
		result.Stdout.Short = run.job.text.short // what a task has flooded its output with isn't worth sending
		run.fault = run.faultOf(end, result)
		return nil
	}
	result.Stdout, err = run.job.text.pack(run.ctx, run.packer())
	if err != nil {
		return err
	}
	isOK := slices.Contains(run.plan.OKExits, end.Status)
	if !isOK {
		end.Cause = fmt.Sprint("exit status ", end.Status)
		run.fault = run.faultOf(end, result)
		return nil
	}
	result.Outputs, err = run.packOutputs()
	if fault, isTasks := errors.AsType[taskFault](err); isTasks {
		run.fault = run.faultOf(fault.End, result)
		return nil
	}
	run.result = task.Encode(&result)
	return err
}

func (run *itemRun) packer() *tree.Packer {
	put := func(ctx context.Context, chunk tree.Chunk, data []byte) error {
		return run.Data.Put(ctx, wire.Chunk{Hash: chunk.Hash, Put: len(data)}, data)
	}
	return &tree.Packer{Inline: smallOutputs, Plain: run.leaf.IsVerified(), Put: put}
}

func (run *itemRun) packOutputs() (*task.Tree, error) {
	if len(run.job.Outs) == 0 {
		return nil, nil
	}
	work, err := run.scratch.work()
	if err != nil {
		return nil, unreadable(".", err)
	}
	defer work.Close()
	sources, unmatched, err := collect(run.job.Task, work, run.job.Outs)
	if err != nil {
		return nil, err
	}
	if stray := strayFile(run.job.Task, work, sources); stray != "" {
		const warning = "javelin: %s doesn't come back, since it is in an input that --out takes whole; give it an --out of its own\n"
		run.job.text.stderr.add(fmt.Appendf(nil, warning, stray))
	}
	if unmatched != nil {
		return nil, refused("it made nothing that matches --out %s", unmatched.Path)
	}
	if tree.Total(sources) > run.job.room {
		return nil, taskFault{confine.OverDisk(run.job.room)}
	}
	packed, err := run.packer().Pack(run.ctx, sources)
	if err != nil {
		return nil, err
	}
	return &packed.Tree, nil
}

func (run *itemRun) faultOf(end *confine.End, result task.Result) *guest.Fault {
	fault := &guest.Fault{Failure: lease.Failure{
		Piece:  plain.Cut(run.job.Command, limit.Text/8),
		Cause:  end.Cause,
		Stderr: run.job.text.last(),
		Result: task.Encode(&result),
	}}
	switch end.Outcome {
	case confine.Exited:
		fault.MayPass = run.plan.RetriesExits && !run.leaf.IsVerified()
	case confine.Killed, confine.TimedOut:
		fault.MayPass = true
	case confine.Refused:
	}
	return fault
}
