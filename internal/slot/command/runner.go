// Package command runs existing programs for one slot. It unpacks what a task is to see, has a sandbox run it, and
// packs what it has made. A [Runner] serves either a job of commands, as a slot of its own, or a Go guest's leaves.
package command

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/supervisor"
	"github.com/javelin/javelin/internal/slot/wasi"
	"github.com/javelin/javelin/internal/storage/tree"
	"github.com/javelin/javelin/internal/storage/treecache"
)

// Data is the chunks of the slot's job. Its calls wait out a broken link.
type Data interface {
	// Get and Put take a request with no job. An error that is a *wire.Refusal is no fault of the host.
	Get(ctx context.Context, request wire.Chunk) ([]byte, error)
	Put(ctx context.Context, offer wire.Chunk, data []byte) error
}

// Config describes a slot.
type Config struct {
	Cache *treecache.Cache
	Data  Data
	// Signer is the key of the researcher who signed the slot's guest.
	Signer ed25519.PublicKey
	// Platform, unless empty, is that of the native programs that the host runs.
	Platform string
	// Host is the host's name, and HostSlots is how many it has.
	Host      string
	HostSlots int

	// These are as in a confine.Setup.
	Memory int64
	Cores  int
	// Control freezes and measures the slot, and has its share and its priority.
	Control *child.Control
	// Cramped, unless nil, is called when a task must wait for the disk that other tasks have.
	Cramped func()
	// Print passes on a task's text.
	Print func(wire.Printed)
}

// Runner runs one task at a time. It starts nothing until the first.
type Runner struct {
	Config
	scratch *scratch
	sandbox *sandbox
	// lasting has the software and the inputs of the latest plan, which are the same for all its tasks.
	lasting map[*task.Tree]treecache.Want
	plan    *task.Plan
	// called is the plan that a Go leaf last called.
	called     *task.Plan
	calledHash task.Hash
}

// NewRunner returns one that the caller must close.
func NewRunner(config Config) *Runner {
	config.Control.Report(0, 0) // which says that the slot's tasks are measured, before there is one
	return &Runner{Config: config}
}

// Close ends the sandbox, and removes its files.
func (r *Runner) Close() {
	r.closeSandbox()
	if r.scratch != nil {
		r.scratch.close()
		r.Cache.RemoveScratch(r.scratch.dir)
		r.scratch = nil
	}
}

// job is one run of a task.
type job struct {
	*task.Task
	plan *task.Plan
	text *printing
	// restored is nil unless the task goes on from a checkpoint.
	restored *task.Checkpoint
	// room is what it may write, once that is settled.
	room int64

	// isLong is called once the task has kept its slot for a moment. saved is called while it is frozen after a
	// save, and exited while its files are still there. After an error from any of them the task is over.
	isLong, saved func() error
	exited        func(end *confine.End, took time.Duration) error
}

// longTask is the time after which a task's neighbours are offered to other slots.
const longTask = 20 * time.Millisecond

// taskFault is a failure that is the task's, and not its host's.
type taskFault struct{ *confine.End }

func (f taskFault) Error() string { return f.Cause }

func refused(format string, args ...any) error {
	return taskFault{confine.Failure(confine.Refused, format, args...)}
}

// blame returns the end that an error means for a task, or nil if the error is the host's.
func blame(err error) *confine.End {
	fault, isTasks := errors.AsType[taskFault](err)
	_, isTooLarge := errors.AsType[*treecache.TooLarge](err)
	_, isBrokers := errors.AsType[*wire.Refusal](err)
	switch {
	case isTasks:
		return fault.End
	case isTooLarge:
		return confine.Failure(confine.Killed, "%v", err)
	case isBrokers || errors.Is(err, tree.ErrDamaged):
		return confine.Failure(confine.Refused, "%v", err)
	}
	return nil
}

func (r *Runner) run(ctx context.Context, j *job) (err error) {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if r.scratch == nil {
		r.scratch, err = openScratch(r.Cache)
		if err != nil {
			return err
		}
	}
	needs, err := r.needsOf(j)
	if err != nil {
		return err
	}
	// Fetching is as likely to take long as running is.
	if !needs.areAtHand(r.Cache) {
		if err := j.isLong(); err != nil {
			return err
		}
	}
	j.room = r.roomFor(j.plan, treecache.Cost(needs.wants))
	lease, err := r.Cache.TakeOrTell(ctx, needs.wants, j.room, r.Cramped)
	if err != nil {
		return err
	}
	defer lease.Release()
	if err := needs.unpack(ctx, lease, r.get); err != nil {
		return err
	}
	start := r.startOf(j, needs)
	if err := r.useSandbox(ctx, needs.module); err != nil {
		return err
	}

	j.text.spool = filepath.Join(r.scratch.dir, "stdout")
	defer r.tidy(j)
	if err := r.scratch.prepare(start, j.Folders); err != nil {
		return err
	}
	if err := r.restore(ctx, j); err != nil {
		return err
	}
	if err := r.Control.AwaitThaw(ctx); err != nil {
		return err
	}
	began := time.Now()
	end, err := r.follow(ctx, j, start)
	if err != nil || end.IsLast {
		r.closeSandbox()
	}
	if err != nil {
		return err
	}
	j.text.flush()
	return j.exited(end, time.Since(began))
}

// tidy leaves nothing of a task for the next. If it can't, the next gets a new folder, so the task's result stands.
func (r *Runner) tidy(j *job) {
	if err := errors.Join(j.text.close(), r.scratch.empty()); err != nil {
		r.Close()
	}
}

func (r *Runner) get(ctx context.Context, hash task.Hash) ([]byte, error) {
	if err := r.Control.AwaitThaw(ctx); err != nil {
		return nil, err
	}
	return r.Data.Get(ctx, wire.Chunk{Hash: hash})
}

// roomFor is what a task may write. One that asks for nothing gets its slot's part of what the trees leave, up to half of all.
func (r *Runner) roomFor(plan *task.Plan, trees int64) int64 {
	const least, most = 4 << 20, 4 << 30
	if plan.Disk > 0 {
		return min(plan.Disk, limit.MaxDisk)
	}
	all := r.Cache.Capacity()
	part := min(all/2, all-trees) / int64(max(r.HostSlots, 1)) * int64(max(r.Cores, 1))
	return min(max(part, least), most) &^ (1<<20 - 1) // in whole MiB
}

func (r *Runner) startOf(j *job, needs *needs) *confine.Start {
	start := &confine.Start{
		Program: j.Software.Program,
		Args:    j.Args,
		Env:     r.environment(j.Task),
		Dir:     cmp.Or(j.Dir, task.Folder),
		Stdin:   needs.fileOf(j.Stdin),
		Disk:    j.room,
		Timeout: j.plan.Timeout,
	}
	if needs.moduleTree == nil {
		start.Args = namingProgram(start)
	}
	if j.saved != nil && j.Checkpoint != "" {
		start.Checkpoint = path.Join(task.Folder, j.Checkpoint)
	}
	for _, m := range needs.mounts {
		mount := confine.Mount{Path: m.Path, Link: m.Link, IsFile: m.IsFile, IsInput: m.IsInput}
		switch {
		case m.IsFile:
			mount.Source = needs.fileOf(m.Tree)
		case m.Tree != nil:
			mount.Source = needs.folderOf(m.Tree)
			mount.Entries = m.Tree.Entries
		}
		start.Mounts = append(start.Mounts, mount)
	}
	start.Areas = areasOf(start.Mounts, r.Cache.Trees())
	return start
}

// namingProgram returns arguments whose first leads to the program from the task's folder. Python finds its venv by that.
func namingProgram(start *confine.Start) []string {
	if len(start.Args) == 0 {
		return nil
	}
	name := start.Args[0]
	if !strings.Contains(name, "/") || path.IsAbs(name) || path.Join(start.Dir, name) == start.Program {
		return start.Args
	}
	return slices.Concat([]string{start.Program}, start.Args[1:])
}

// environment lets a later value of a variable replace an earlier one.
func (r *Runner) environment(t *task.Task) (env []string) {
	usual := []string{"HOME=" + task.Temporary, "TMPDIR=" + task.Temporary, fmt.Sprint("OMP_NUM_THREADS=", max(r.Cores, 1))}
	places := map[string]int{}
	for _, variable := range slices.Concat(usual, t.Software.Env, t.Env) {
		name, _, _ := strings.Cut(variable, "=")
		if place, isSet := places[name]; isSet {
			env[place] = variable
			continue
		}
		places[name] = len(env)
		env = append(env, variable)
	}
	return env
}

// follow runs a task to its end. After an error the sandbox must be closed.
func (r *Runner) follow(ctx context.Context, j *job, start *confine.Start) (*confine.End, error) {
	r.sandbox.begin(ctx, start)
	defer r.sandbox.end()
	long := time.NewTimer(longTask)
	defer long.Stop()
	for {
		var event confine.Event
		var isAlive bool
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-long.C:
			if err := j.isLong(); err != nil {
				return nil, err
			}
			continue
		case event, isAlive = <-r.sandbox.Events:
		}
		if !isAlive {
			return confine.Failure(confine.Killed, "its sandbox died: %v", r.closeSandbox()), nil
		}
		if err := r.take(j, &event); err != nil || event.End != nil {
			return event.End, err
		}
	}
}

func (r *Runner) take(j *job, event *confine.Event) error {
	if use := event.Use; use != nil {
		r.Control.Report(use.CPU, use.Memory)
	}
	if err := j.text.add(event.Stdout, event.Stderr); err != nil || !event.Frozen {
		return err
	}
	if err := j.saved(); err != nil {
		return err
	}
	r.sandbox.Send(confine.Order{Thaw: true})
	return nil
}

// useSandbox starts one for a module's folder or, with none, for native programs, unless that is there.
func (r *Runner) useSandbox(ctx context.Context, module string) error {
	if r.sandbox != nil && r.sandbox.module == module {
		return nil
	}
	r.closeSandbox()
	hold, _ := r.Control.Hold()
	hold.Frozen = false // which no Setup can say
	setup := confine.Setup{Trees: r.Cache.Trees(), Scratch: r.scratch.dir, Memory: r.Memory, Share: hold.Share, Cores: r.Cores, Lowest: hold.Lowest}
	launch := supervisor.Launch
	if module != "" {
		setup.Module = filepath.Join(setup.Trees, module, treecache.FilesFolder, tree.OnlyFile)
		setup.Compiled = filepath.Join(setup.Trees, module, treecache.DerivedFolder)
		launch = wasi.Launch
	}
	process, err := launch(ctx, setup)
	if err != nil {
		return fmt.Errorf("starting a sandbox: %w", err)
	}
	r.sandbox = newSandbox(process, module, r.Control, hold)
	return nil
}

// closeSandbox returns why the sandbox had ended, if it had.
func (r *Runner) closeSandbox() (why string) {
	if r.sandbox == nil {
		return ""
	}
	defer func() { r.sandbox = nil }()
	return r.sandbox.close().Error()
}
