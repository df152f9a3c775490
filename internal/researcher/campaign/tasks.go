package campaign

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/researcher/outputs"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/transport/identity"
	"github.com/javelin/javelin/internal/ui/progress"
)

// keptTask is a result of `javelin run`.
type keptTask struct {
	label  seal.Label
	head   task.Head
	result task.Result
}

func readHead(label []byte) (t keptTask, err error) {
	t.label, err = task.Decode[seal.Label](label)
	if err == nil {
		t.head, err = task.Decode[task.Head](t.label.Head)
	}
	return t, err
}

func readTask(r Result) (keptTask, error) {
	t, err := readHead(r.Item)
	if err != nil {
		return t, kept.ErrDamaged
	}
	t.result, err = resultOfTask(r.Value)
	if err != nil {
		return t, errors.New("its host has returned a result that can't be read")
	}
	return t, nil
}

func resultOfTask(value []byte) (task.Result, error) {
	encoded, _, err := frame.Next[[]byte](value)
	if err != nil {
		return task.Result{}, err
	}
	return task.Decode[task.Result](encoded)
}

// commandOf returns a task's label as a plain value: its command line.
func commandOf(label []byte) []byte {
	t, _ := readHead(label) // one that is damaged has none
	encoded, _ := cbor.Marshal(t.head.Command)
	return encoded
}

// TaskFields are those of AsValues.
var TaskFields = []string{"status", "host", "seconds", "stdout"}

// AsValues turns a task's result into plain values, for JSON or a table. A long standard output is left out.
func AsValues(r Result) Result {
	t, _ := readTask(r) // one that is damaged shows as empty
	r.Item = commandOf(r.Item)
	r.Value, _ = cbor.Marshal(struct {
		Status  int     `cbor:"status"`
		Host    string  `cbor:"host,omitempty"`
		Seconds float64 `cbor:"seconds,omitempty"`
		Stdout  string  `cbor:"stdout,omitempty"`
	}{t.result.Status, t.result.Host, t.result.Time.Round(time.Millisecond).Seconds(), string(t.result.Stdout.Short)})
	return r
}

// delivery is `javelin results` for the tasks of `javelin run`.
type delivery struct {
	*wire.KeptCommands
	checker  seal.Checker
	writer   *outputs.Writer
	printer  *outputs.Printer
	failures outputs.Failures
}

// Deliver prints and writes what the latest run's tasks have made, in their order, and lists those that have failed.
// It returns an error unless all have succeeded.
func (c *Campaign) Deliver(ctx context.Context, results *Results, stdout *os.File, stderr io.Writer) error {
	name := c.Jobs[0].Name
	if signer, err := identity.NewPeer(identity.Client, "", results.Commands.Signer); err != nil || signer.ID != c.Jobs[0].Owner {
		return seal.ErrBroken
	}
	items, err := c.Items(ctx)
	if err != nil {
		return err
	}
	inputs := inputsAmongOutputs(results, items.Failures)
	chunks := c.openChunks()
	defer chunks.close()
	d := &delivery{
		KeptCommands: results.Commands,
		checker:      seal.Checker{Signer: results.Commands.Signer, Campaign: seal.CampaignOf(name)},
		writer:       &outputs.Writer{Get: chunks.get, IsInput: func(realPath string) bool { return inputs[realPath] }},
		printer:      outputs.NewPrinter(stdout, chunks.get),
	}
	failed, finished := items.Failures, 0
	for r := range results.Latest() {
		for ; len(failed) > 0 && failed[0].Index < r.Index; failed = failed[1:] {
			finished += d.takeFailure(ctx, failed[0])
		}
		d.take(ctx, r)
		finished++
		if err := cmp.Or(context.Cause(ctx), d.printer.Err()); err != nil {
			return err
		}
	}
	for _, failure := range failed {
		finished += d.takeFailure(ctx, failure)
	}
	err = errors.Join(d.printer.Flush(), d.failures.Report(stderr, results.Asked(), "`javelin jobs "+name+"`"))
	if left := results.Asked() - finished; left > 0 {
		err = errors.Join(err, fmt.Errorf("%s of %s had no result yet; `javelin jobs %s` shows how the job stands",
			progress.Number(uint64(left)), progress.Count(uint64(results.Asked()), "task"), name))
	}
	return err
}

// inputsAmongOutputs returns the real paths of the tasks' inputs that their --out would match, as for `--in {} --out '*.txt'`.
func inputsAmongOutputs(results *Results, failures []Failure) map[string]bool {
	inputs := map[string]bool{}
	add := func(label []byte) {
		t, _ := readHead(label) // one that is damaged has none
		for _, name := range t.head.Inputs {
			if realPath, err := software.RealPath(filepath.FromSlash(name)); err == nil {
				inputs[realPath] = true
			}
		}
	}
	for r := range results.Latest() {
		add(r.Item)
	}
	for _, f := range failures {
		add(f.Label)
	}
	return inputs
}

func (d *delivery) take(ctx context.Context, r Result) {
	t, err := readTask(r)
	// Only a task with files to write has a seal, and only such a one needs it.
	if err == nil && (len(t.head.Outs) > 0 || t.head.Stdout != "") {
		err = d.checker.Check(t.label)
	}
	if err == nil {
		err = d.writer.Write(ctx, r.Index, &t.head, &t.result)
	}
	if err == nil && t.head.Stdout == "" {
		err = d.printer.Print(ctx, t.result.Stdout, t.head.Values, d.Tags)
	}
	if err != nil {
		d.failures.Add(outputs.Failure{Number: r.Index, Command: t.head.Command, Host: t.result.Host, Cause: err.Error()})
	}
}

// takeFailure returns how many tasks it accounts for, which is none if the failure is the whole job's.
func (d *delivery) takeFailure(ctx context.Context, f Failure) int {
	t, _ := readHead(f.Label)
	d.failures.Add(*outputs.FailureOf(f.Index, &t.head, &f.Failure))
	if t.head.Stdout == "" {
		_ = d.printer.Print(ctx, outputs.ResultOf(&f.Failure).Stdout, t.head.Values, d.Tags) // it is listed as failed already
	}
	return min(len(f.Label), 1)
}
