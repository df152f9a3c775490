package batch

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/researcher/taskpool"
	"github.com/javelin/javelin/internal/researcher/upload"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	// tasksAtOnce is how many have their own inputs read and sent at a time.
	tasksAtOnce = 8
	// rememberedInputs is how many are kept at hand for further tasks that have them.
	rememberedInputs = 1024
	// A task's command line and its values are kept up to shownText bytes each.
	shownText = 1 << 10
)

// sent is a task from its making to its outcome.
type sent struct {
	number int
	head   task.Head
}

// making is a task on its way to the pool. Its fields are set when done is closed, if that isn't nil.
type making struct {
	done     chan struct{}
	task     *sent
	sealed   seal.Task
	identity task.Hash
	err      error
}

func (m *making) isDone() bool {
	select {
	case <-m.done:
		return true
	default:
		return m.done == nil
	}
}

// submitAll makes the tasks and submits them, in order, until one can't be made. It returns how many it has submitted.
func (r *run) submitAll(ctx context.Context) (submitted int, err error) {
	ctx, stop := context.WithCancel(ctx)
	queue := make(chan *making, 4*seal.Batch)
	var makers sync.WaitGroup
	makers.Go(func() { r.makeAll(ctx, queue, &makers) })
	defer makers.Wait()
	defer stop()

	var batch []*making
	for m := range queue {
		// One signature covers as many as are at hand, and none waits for another.
		if !m.isDone() {
			submitted += r.submit(batch)
			batch = nil
			<-m.done
		}
		if m.err != nil {
			return submitted + r.submit(batch), m.err
		}
		batch = append(batch, m)
		if len(batch) < seal.Batch && len(queue) > 0 {
			continue
		}
		taken := r.submit(batch)
		submitted += taken
		if taken < len(batch) {
			break // the job has ended, and says why
		}
		batch = nil
	}
	return submitted, nil
}

func (r *run) makeAll(ctx context.Context, queue chan<- *making, makers *sync.WaitGroup) {
	defer close(queue)
	enqueue := func(m *making) error {
		select {
		case queue <- m:
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	turns := make(chan struct{}, tasksAtOnce)
	err := r.eachTask(ctx, func(d *draft) error {
		found, err := r.softwareOf(d)
		if err != nil {
			return err
		}
		m := &making{}
		if r.software != nil && d.stdin == "" && !slices.ContainsFunc(d.inputs, func(in input) bool { return !in.isFixed }) {
			m.err = r.make(ctx, m, d, found)
			return enqueue(m)
		}
		m.done = make(chan struct{})
		turns <- struct{}{}
		makers.Go(func() {
			m.err = errOfTask(d.Values, r.make(ctx, m, d, found))
			close(m.done)
			<-turns
		})
		return enqueue(m)
	})
	if err != nil {
		_ = enqueue(&making{err: err}) // unless nobody is left to hear of it
	}
}

// submit returns how many of some tasks the job has taken.
func (r *run) submit(batch []*making) int {
	if len(batch) == 0 {
		return 0
	}
	sealed := make([]*seal.Task, len(batch))
	for i, m := range batch {
		sealed[i] = &m.sealed
	}
	seal.Sign(sealed, r.planHash, r.plan.Campaign, r.network.Sign)
	for i, m := range batch {
		item := taskpool.Item{Sealed: task.Encode(&m.sealed), Task: m.task}
		if r.Job != "" {
			label := seal.Label{Head: m.sealed.Head}
			if len(m.task.head.Outs) > 0 || m.task.head.Stdout != "" {
				label = m.sealed.Label(r.planHash)
			}
			item.Label = task.Encode(&label)
			item.Identity = slices.Clone(m.identity[:])
		}
		goesOn := r.pool.Submit(item)
		if !goesOn {
			return i
		}
	}
	return len(batch)
}

// make packs a task's own files, works out its identity, and sends the files unless it has a result already.
func (r *run) make(ctx context.Context, m *making, d *draft, found *software.Found) error {
	body := task.Body{Args: d.args, Env: d.env, Folders: d.folders(), Checkpoint: d.checkpoint}
	if d.workdir != "" {
		body.Dir = software.Shown(d.workdir)
	}
	head := task.Head{Command: plain.Cut(d.commandLine(), shownText), Values: plain.Cut(strings.Join(d.Row, " "), shownText), Stdout: d.stdout}
	for _, out := range d.outs {
		head.Outs = append(head.Outs, out.Out)
	}
	// Kept results rest on this, so its form must not change.
	identity := sha256.New()
	fmt.Fprintf(identity, "%x %q %q %q %q\n", r.planDigest, body.Args, body.Env, body.Dir, head.Stdout)
	for _, out := range head.Outs {
		fmt.Fprintf(identity, "out %q %t\n", out.Path, out.IsPattern)
	}
	if r.software == nil {
		own, err := r.packSoftware(ctx, d, found)
		if err != nil {
			return err
		}
		body.Software = own.Software
		fmt.Fprintf(identity, "software %x\n", own.digest)
	}
	files, err := r.packInputs(ctx, d, found, &body)
	if err != nil {
		return err
	}
	for _, packed := range files {
		packed.Describe(identity)
	}
	m.identity = task.Hash(identity.Sum(nil))

	whole, err := task.Join(r.plan, head, body)
	if err != nil {
		return err
	}
	if len(head.Outs) > 0 {
		head.Inputs = task.CoveredBy(head.Outs, whole.Mounts())
	}
	m.task = &sent{number: d.Number, head: head}
	m.sealed = seal.Task{Head: task.Encode(&head), Body: task.Encode(&body)}
	if len(m.sealed.Head)+len(m.sealed.Body) > limit.Value/2 {
		return fmt.Errorf("its arguments and the list of its inputs take over %s; name the inputs' folder instead", limit.MiB(limit.Value/2))
	}
	return r.sendUnlessKept(ctx, m.identity, files)
}

func (r *run) sendUnlessKept(ctx context.Context, identity task.Hash, files []*upload.Packed) error {
	if len(files) == 0 || r.pool.HasKept(identity[:]) {
		return nil
	}
	for _, packed := range files {
		if err := r.uploader.Send(ctx, packed); err != nil {
			return err
		}
	}
	return nil
}

// packInputs puts a task's own into its body, and returns them. Its standard input has no path.
func (r *run) packInputs(ctx context.Context, d *draft, found *software.Found, body *task.Body) (files []*upload.Packed, err error) {
	for _, in := range r.ownInputs(d) {
		key := "in " + found.Resolve(software.Shown(in.name)) + "\x00" + in.name
		packed, err := once(r.packedInputs, key, func() (*upload.Packed, bool, error) {
			scanned, err := r.scan(in.name, d.inputs, found)
			if err != nil {
				return nil, false, err
			}
			packed, err := r.uploader.Pack(ctx, scanned.Part)
			return packed, !scanned.linksToOthers, err
		})
		if err != nil {
			return nil, err
		}
		body.Inputs = append(body.Inputs, packed.Mount)
		files = append(files, packed)
	}
	if d.stdin == "" {
		return files, nil
	}
	packed, err := once(r.packedInputs, "stdin "+d.stdin, func() (*upload.Packed, bool, error) {
		sources, err := new(tree.Scanner).File(d.stdin)
		if err != nil {
			return nil, false, err
		}
		packed, err := r.uploader.Pack(ctx, &software.Part{Mount: task.Mount{IsFile: true}, Local: r.paths.real(d.stdin), Sources: sources})
		return packed, true, err
	})
	if err != nil {
		return nil, err
	}
	body.Stdin = packed.Mount.Tree
	return append(files, packed), nil
}

type packedSoftware struct {
	*task.Software
	digest task.Hash
}

func (r *run) packSoftware(ctx context.Context, d *draft, found *software.Found) (packedSoftware, error) {
	return once(r.packedPrograms, d.softwareKey(), func() (packedSoftware, bool, error) {
		packed, digest, err := r.uploader.Software(ctx, found)
		return packedSoftware{packed, digest}, true, err
	})
}

// shared is a value that the first task to need it makes for all.
type shared[T any] struct {
	making   sync.Once
	value    T
	isForAll bool
	err      error
}

// once calls create unless another task has made a value under the key, and one that serves all tasks.
func once[T any](cache *lru.Cache[string, *shared[T]], key string, create func() (value T, isForAll bool, err error)) (T, error) {
	s := &shared[T]{}
	if earlier, found, _ := cache.PeekOrAdd(key, s); found {
		s = earlier
		cache.Get(key) // marks it as used
	}
	isOwn := false
	s.making.Do(func() {
		isOwn = true
		s.value, s.isForAll, s.err = create()
	})
	if isOwn || s.isForAll {
		return s.value, s.err
	}
	value, _, err := create()
	return value, err
}
