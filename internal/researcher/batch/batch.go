// Package batch is `javelin run`: it makes tasks from a command line, checks them, runs them as a pool, and brings back
// what they make.
//
// The tasks are gone through twice. [Prepare] looks at all that are known, and so finds mistakes before anything is
// sent. [Batch.Run] makes each again as the pool has room, so memory doesn't grow with their number, unless they have files.
package batch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/researcher/tasklist"
)

// Options are the command line.
type Options struct {
	// Words are the command, and the sources of its values.
	Words []string
	Rows  string
	// These may have placeholders.
	In, Out, With, Env                       []string
	Stdin, Stdout, Workdir, Checkpoint, Wasm string

	Image *software.Image
	// These are zero unless they were chosen.
	Cores, Tries int
	Memory, Disk int64
	Timeout      time.Duration
	OKExits      []int

	Job                                string
	Detach, KeepOrder, Tag, IsVerified bool
	// JobLog and Report are files that the run itself writes.
	JobLog, Report string
}

// Batch is a command line whose known tasks have been checked.
type Batch struct {
	Options
	list      *tasklist.List
	templates templates
	paths     *paths

	// software is nil if each task has its own. Then no input is common either.
	software *software.Found
	programs *lru.Cache[string, *software.Found]
	// platform is that of all native programs. lacksModule says that some task can run only so.
	platform    string
	lacksModule bool
}

// Prepare reads the sources, and checks the tasks. The caller must close the batch.
func Prepare(ctx context.Context, options Options, stdin io.Reader) (*Batch, error) {
	command, sources := tasklist.Split(options.Words)
	if len(command) == 0 {
		return nil, errors.New("give a command, as in `javelin run -- ./sim --seed {} ::: 1 2 3`")
	}
	if len(options.OKExits) == 0 {
		options.OKExits = []int{0}
	}
	options.OKExits = slices.Compact(slices.Sorted(slices.Values(options.OKExits)))
	list, err := tasklist.Open(sources, options.Rows, stdin)
	if err != nil {
		return nil, err
	}
	b := &Batch{Options: options, list: list}
	b.programs, _ = lru.New[string, *software.Found](rememberedPrograms) // the size is valid
	if err := b.check(ctx, command, sources); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// Close removes the batch's scratch files.
func (b *Batch) Close() { b.list.Close() }

// Program is what hosts and listings call the job.
func (b *Batch) Program() string { return filepath.Base(b.Words[0]) }

// NoTasks says why there are none, or nothing if there may be some.
func (b *Batch) NoTasks() string {
	if empty := b.list.Empty(); empty != "" {
		return fmt.Sprintf("there are no tasks, since %s has no values", empty)
	}
	return ""
}

func (b *Batch) check(ctx context.Context, command, sources []string) (err error) {
	b.templates, err = parseTemplates(b.list, &b.Options, command)
	if err != nil {
		return err
	}
	b.paths, err = newPaths(b.JobLog, b.Report)
	if err != nil {
		return err
	}
	for _, file := range append(tasklist.Files(sources), b.Rows) {
		if err := b.paths.protect(file); err != nil {
			return err
		}
	}
	if !b.templates.softwareVaries() {
		b.software, err = b.findSoftware(b.templates.fixed())
		if err != nil {
			return err
		}
	}
	if err := b.eachKnown(ctx, b.checkTask); err != nil {
		return err
	}
	// Only now is it known which files are outputs, and so no part of any input.
	return b.checkFolders(ctx)
}

// eachKnown passes on the known tasks, and says which an error is of.
func (b *Batch) eachKnown(ctx context.Context, do func(*draft) error) error {
	number := 0
	for row, err := range b.list.Tasks() {
		if err := cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		number++
		if err := b.withDraft(number, row, do); err != nil {
			return err
		}
	}
	return nil
}

// eachTask goes on with the tasks that a pipe brings later, and checks each of those first.
func (b *Batch) eachTask(ctx context.Context, do func(*draft) error) error {
	if err := b.eachKnown(ctx, do); err != nil {
		return err
	}
	number := b.list.Known()
	checkAndDo := func(d *draft) error {
		err := b.checkTask(d)
		if errors.Is(err, errInputAndOutput) && b.paths.hasFolders {
			return fmt.Errorf("%w; if it is an earlier run's, its folder was sent before the pipe brought this task, so give the values in a file", err)
		}
		if err != nil {
			return err
		}
		return do(d)
	}
	for row, err := range b.list.Later(ctx.Done()) {
		if err != nil {
			return err
		}
		number++
		if number > tasklist.MaxTasks {
			return fmt.Errorf("the values make over %d tasks; run the rest apart", tasklist.MaxTasks)
		}
		if err := b.withDraft(number, row, checkAndDo); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (b *Batch) withDraft(number int, row []string, do func(*draft) error) error {
	d, err := b.templates.draft(tasklist.Values{Number: number, Row: row})
	if err == nil {
		err = do(d)
	}
	return errOfTask(tasklist.Values{Number: number, Row: row}, err)
}

func errOfTask(v tasklist.Values, err error) error {
	if err == nil || len(v.Row) == 0 {
		return err
	}
	return fmt.Errorf("task %d (%s): %w", v.Number, plain.Line(strings.Join(v.Row, " "), 100), err)
}

func (b *Batch) checkTask(d *draft) error {
	if _, err := b.softwareOf(d); err != nil {
		return err
	}
	return b.paths.add(d)
}

// rememberedPrograms is how many are kept at hand, where the tasks have several.
const rememberedPrograms = 256

func (b *Batch) softwareOf(d *draft) (*software.Found, error) {
	if b.software != nil {
		return b.software, nil
	}
	key := d.softwareKey()
	if found, isKnown := b.programs.Get(key); isKnown {
		return found, nil
	}
	found, err := b.findSoftware(d)
	if err == nil {
		b.programs.Add(key, found)
	}
	return found, err
}

func (b *Batch) findSoftware(d *draft) (*software.Found, error) {
	found, err := software.Find(software.Request{Command: d.args[0], With: d.with, Module: d.wasm, Image: b.Image})
	if err != nil {
		return nil, err
	}
	// Hosts that check each other must run the same code.
	if b.IsVerified && found.Program != "" {
		found.Module = nil
	}
	if found.Platform != "" && b.platform != "" && found.Platform != b.platform {
		return nil, fmt.Errorf("%s is for %s, and an earlier task's program for %s; run them apart", d.args[0], found.Platform, b.platform)
	}
	b.platform = cmp.Or(found.Platform, b.platform)
	b.lacksModule = b.lacksModule || found.Module == nil
	return found, b.paths.addSoftware(found)
}
