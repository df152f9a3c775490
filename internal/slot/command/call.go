package command

import (
	"context"
	"errors"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/storage/tree"
)

// inGoTerms replaces advice about the flags of `javelin run`, which a Go program doesn't have.
var inGoTerms = strings.NewReplacer(
	"give --memory what it needs", "give client.Memory twice what it needs",
	"give --cores what it needs", "give client.Cores what it needs",
	"give --disk what it needs", "have it write less, or use hosts with a larger --disk",
)

// Answer runs a program for a Go leaf. It takes a task.Call and returns a task.Answer, both encoded. An error is the host's own.
func (r *Runner) Answer(ctx context.Context, encoded []byte) ([]byte, error) {
	answer := task.Answer{Status: task.NoStatus}
	err := r.answer(ctx, encoded, &answer)
	if end := blame(err); end != nil {
		answer.Failure = inGoTerms.Replace(end.Cause)
		answer.TimedOut = end.Outcome == confine.TimedOut
		err = nil
	}
	return task.Encode(&answer), err
}

func (r *Runner) answer(ctx context.Context, encoded []byte, answer *task.Answer) error {
	call, err := task.Decode[task.Call](encoded)
	if err != nil || len(encoded) > limit.Value {
		return refused("its call can't be read")
	}
	if err := call.Check(); err != nil {
		return refused("%v", err)
	}
	plan, err := r.planOf(ctx, call.Program)
	if err != nil {
		return err
	}
	// A leaf's deadline is by the clock, and a plan's time by the core.
	plan.Timeout = call.Timeout
	if hold, _ := r.Control.Hold(); hold.Share > 0 && call.Timeout > time.Millisecond {
		plan.Timeout = call.Timeout / 100 * time.Duration(hold.Share)
	}
	t, err := taskOf(ctx, plan, &call)
	if err != nil {
		return refused("%v", err)
	}
	j := &job{Task: t, plan: plan, text: newPrinting(), isLong: func() error { return nil }}
	j.text.stdout.keep = task.AnswerTail
	j.text.stderr.keep = task.AnswerTail
	j.exited = func(end *confine.End, _ time.Duration) error {
		answer.Stdout = j.text.stdout.last()
		answer.Stderr = j.text.stderr.last()
		if end.Outcome != confine.Exited {
			return taskFault{end}
		}
		answer.Status = end.Status
		return r.readBack(j, answer)
	}
	return r.run(ctx, j)
}

// planOf remembers the last plan that has passed its check.
func (r *Runner) planOf(ctx context.Context, program task.Program) (*task.Plan, error) {
	if r.called != nil && r.calledHash == program.Hash {
		return r.called, nil
	}
	if err := seal.CheckProgram(r.Signer, program); err != nil || program.Size > limit.Guest {
		return nil, refused("its program isn't as command.Pack returned it in this run")
	}
	var encoded []byte
	for int64(len(encoded)) < program.Size {
		data := port.Data{Root: program.Hash, Size: program.Size}
		more, err := port.Read(data, int64(len(encoded)), limit.Chunk, func(hash port.Hash) ([]byte, error) { return r.get(ctx, hash) })
		if errors.Is(err, port.ErrHandle) {
			return nil, refused("%v", err)
		}
		if err != nil {
			return nil, err
		}
		encoded = append(encoded, more...)
	}
	plan, err := task.ReadPlan(encoded)
	if err != nil || plan.Software == nil {
		return nil, refused("its program can't be read")
	}
	r.called = plan
	r.calledHash = program.Hash
	return plan, nil
}

func taskOf(ctx context.Context, plan *task.Plan, call *task.Call) (*task.Task, error) {
	head := task.Head{Outs: call.Outs}
	body := task.Body{Args: slices.Concat([]string{plan.Software.Name}, call.Args), Env: call.Env}
	packer := &tree.Packer{Inline: 2 * limit.Value, Plain: true}
	pack := func(data []byte) (*task.Tree, error) {
		packed, err := packer.Pack(ctx, []tree.Source{tree.FromBytes(tree.OnlyFile, data)})
		if err != nil {
			return nil, err
		}
		return &packed.Tree, nil
	}
	for _, name := range slices.Sorted(maps.Keys(call.Files)) {
		contents, err := pack(call.Files[name])
		if err != nil {
			return nil, err
		}
		body.Inputs = append(body.Inputs, task.Mount{Path: path.Join(task.Folder, name), Tree: contents, IsFile: true, IsInput: true})
	}
	if len(call.Stdin) > 0 {
		var err error
		body.Stdin, err = pack(call.Stdin)
		if err != nil {
			return nil, err
		}
	}
	for _, out := range call.Outs {
		if base := out.Base(); base != "." {
			body.Folders = append(body.Folders, base)
		}
	}
	t, err := task.Join(plan, head, body)
	if err != nil {
		return nil, err
	}
	t.Head.Inputs = task.CoveredBy(t.Outs, t.Mounts())
	return t, nil
}

// readBack puts what a program has printed and made into its answer.
func (r *Runner) readBack(j *job, answer *task.Answer) error {
	work, err := r.scratch.work()
	if err != nil {
		return unreadable(".", err)
	}
	defer work.Close()
	sources, _, err := collect(j.Task, work, j.Outs)
	if err != nil {
		return err
	}
	// Each entry counts for its path too, or many empty files would make an answer of any size.
	size := j.text.size + tree.Total(sources)
	for _, s := range sources {
		size += int64(len(s.Path))
	}
	if size > limit.Value {
		return refused("%v", task.ErrAnswerTooLarge)
	}
	answer.Stdout = j.text.short
	if j.text.file != nil {
		answer.Stdout, err = io.ReadAll(io.NewSectionReader(j.text.file, 0, j.text.size))
		if err != nil {
			return err
		}
	}
	answer.Files, err = readFiles(work, sources)
	return err
}

func readFiles(work *os.Root, sources []tree.Source) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, s := range sources {
		if !s.IsFile() {
			continue
		}
		contents, err := work.ReadFile(s.Path)
		if err != nil {
			return nil, unreadable(s.Path, err)
		}
		files[s.Path] = contents
	}
	return files, nil
}
