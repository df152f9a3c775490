package batch

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/javelin/javelin/internal/protocol/seal"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/outputs"
	"github.com/javelin/javelin/internal/researcher/taskpool"
	"github.com/javelin/javelin/internal/researcher/upload"
	"github.com/javelin/javelin/internal/slot/guestbuild"
	"github.com/javelin/javelin/internal/storage/treecache"
)

// run is a batch on a network.
type run struct {
	*Batch
	network  taskpool.Network
	uploader *upload.Uploader
	pool     taskpool.Pool

	plan *task.Plan
	// planHash is of the plan as it is sent, and planDigest of the part of it that results depend on.
	planHash, planDigest task.Hash

	packedInputs   *lru.Cache[string, *shared[*upload.Packed]]
	packedPrograms *lru.Cache[string, *shared[packedSoftware]]
}

// Ending is how a run has gone.
type Ending struct {
	// Tasks counts those that were submitted.
	Tasks    int
	failures outputs.Failures
	job      string
}

// Report prints the closing list of failed tasks, and returns an error if there are any.
func (e *Ending) Report(to io.Writer) error {
	more := "--joblog"
	if e.job != "" {
		more = "`javelin jobs " + e.job + "`"
	}
	return e.failures.Report(to, e.Tasks, more)
}

// Run runs the tasks to their end or, with Detach, until the network has them all. An error is no task's own.
func (b *Batch) Run(ctx context.Context, network taskpool.Network) (*Ending, error) {
	ending := &Ending{job: b.Job}
	r := &run{Batch: b, network: network, uploader: upload.New(network)}
	// The sizes are valid.
	r.packedInputs, _ = lru.New[string, *shared[*upload.Packed]](rememberedInputs)
	r.packedPrograms, _ = lru.New[string, *shared[packedSoftware]](rememberedPrograms)
	results, err := r.openResults(&ending.failures)
	if err != nil {
		return ending, err
	}
	ctx, interrupt := context.WithCancelCause(ctx)
	defer interrupt(nil)
	if err := r.open(ctx); err != nil {
		return ending, errors.Join(err, results.close())
	}

	submitting, stopSubmitting := context.WithCancel(ctx)
	var taker sync.WaitGroup
	taker.Go(func() {
		defer stopSubmitting()
		if err := results.takeAll(ctx); err != nil {
			interrupt(err)
		}
	})
	// A task that can't be made leaves those before it to finish.
	ending.Tasks, err = r.submitAll(submitting)
	if submitting.Err() != nil {
		err = nil
	}
	// A job that is sealed drops the tasks of earlier runs that this one hasn't asked for.
	if ctx.Err() == nil {
		r.pool.Seal()
	}
	if b.Detach && err == nil {
		err = r.pool.Detach(ctx)
	}
	taker.Wait()
	jobErr, resultsErr := r.pool.Close(), results.close()
	return ending, cmp.Or(context.Cause(ctx), errors.Join(err, jobErr, resultsErr))
}

// open sends what all tasks share, and starts the job.
func (r *run) open(ctx context.Context) error {
	job := taskpool.Job{Platforms: guestbuild.Platforms(), Commands: spec.PortableCommands, Tries: r.Tries, Cores: r.Cores, Memory: r.Memory, Tags: r.Tag}
	if !r.list.HasLater() {
		job.Tasks = r.list.Known()
	}
	platform := ""
	// Programs that a pipe is yet to name are taken to be for this machine.
	if r.lacksModule || r.software == nil && r.list.Known() == 0 {
		platform = cmp.Or(r.platform, "linux/"+runtime.GOARCH)
		job.Platforms = []string{platform}
		job.Commands = spec.NativeCommands
	}
	if err := r.network.CheckHosts(ctx, platform); err != nil {
		return err
	}
	if err := r.makePlan(ctx); err != nil {
		return err
	}
	job.Plan = r.plan.Guest()
	r.planHash = sha256.Sum256(job.Plan)
	job.Disk = r.Disk + diskOf(r.plan)
	var err error
	r.pool, err = r.network.OpenTasks(ctx, job)
	return err
}

func diskOf(plan *task.Plan) int64 {
	var wants []treecache.Want
	for _, t := range plan.Trees() {
		want, _ := treecache.WantOf(t) // the trees are this client's own
		wants = append(wants, want)
	}
	return treecache.Cost(wants)
}

func (r *run) makePlan(ctx context.Context) error {
	r.plan = &task.Plan{
		Campaign:     seal.CampaignOf(r.Job),
		OKExits:      r.OKExits,
		RetriesExits: r.Tries > 1,
		Timeout:      r.Timeout,
		Disk:         r.Disk,
		Tags:         r.Tag,
	}
	// Kept results rest on this, so its form must not change.
	digest := sha256.New()
	fmt.Fprintf(digest, "%v %d\n", r.OKExits, max(r.Cores, 1))
	defer func() { r.planDigest = task.Hash(digest.Sum(nil)) }()
	if r.software == nil {
		return nil
	}
	packed, softwareDigest, err := r.uploader.Software(ctx, r.software)
	if err != nil {
		return err
	}
	r.plan.Software = packed
	fmt.Fprintf(digest, "software %x\n", softwareDigest)
	parts, err := r.commonInputs()
	if err != nil {
		return err
	}
	inputs, err := r.uploader.All(ctx, parts)
	if err != nil {
		return err
	}
	for _, in := range inputs {
		r.plan.Inputs = append(r.plan.Inputs, in.Mount)
		in.Describe(digest)
	}
	return nil
}
