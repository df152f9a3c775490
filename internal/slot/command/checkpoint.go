package command

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	// A checkpoint of up to smallCheckpoint bytes goes in the job's ledger, and so moves with the job. A larger one is in
	// chunks that the home keeps while it has room.
	smallCheckpoint = 1 << 20
	// chunkWithin bounds the wait for one of those, since the task stands still meanwhile.
	chunkWithin = time.Minute
)

// takeCheckpoint returns the state of a frozen task, or nil if that can't be had now. The task then goes on without.
func (r *Runner) takeCheckpoint(ctx context.Context, j *job) []byte {
	work, err := r.scratch.work()
	if err != nil {
		return nil
	}
	defer work.Close()
	packer := &tree.Packer{Inline: smallCheckpoint, Put: func(ctx context.Context, chunk tree.Chunk, data []byte) error {
		ctx, cancel := context.WithTimeout(ctx, chunkWithin)
		defer cancel()
		return r.Data.Put(ctx, wire.Chunk{Hash: chunk.Hash, Put: len(data), Spare: true}, data)
	}}
	var saved task.Checkpoint
	sources, _, err := collect(j.Task, work, slices.Concat(j.Outs, []task.Out{{Path: j.Checkpoint}}))
	var files *tree.Packed
	if err == nil {
		files, err = packer.Pack(ctx, sources)
	}
	if err == nil {
		saved.Files = files.Tree
		saved.Stdout, err = j.text.pack(ctx, packer)
	}
	if err != nil {
		j.text.stderr.add([]byte("javelin: a checkpoint wasn't kept: " + err.Error() + "\n"))
		return nil
	}
	return task.Encode(&saved)
}

// restore puts back a task's last checkpoint. If that is gone or damaged, the task starts from the beginning.
func (r *Runner) restore(ctx context.Context, j *job) error {
	if j.restored == nil || j.Checkpoint == "" {
		return nil
	}
	work, err := r.scratch.work()
	if err != nil {
		return err
	}
	defer work.Close()
	err = r.unpackCheckpoint(ctx, j, work)
	if err == nil || blame(err) == nil {
		return err
	}
	j.text.stderr.add([]byte("javelin: the task starts again, since its checkpoint is lost: " + err.Error() + "\n"))
	err = errors.Join(j.text.reset(), emptyFolder(work))
	for _, folder := range j.Folders {
		err = errors.Join(err, r.scratch.owner.MakeFolder(work, folder))
	}
	return err
}

func (r *Runner) unpackCheckpoint(ctx context.Context, j *job, work *os.Root) error {
	get := func(ctx context.Context, hash task.Hash) ([]byte, error) {
		return r.Data.Get(ctx, wire.Chunk{Hash: hash, Spare: true})
	}
	files, stdout := &j.restored.Files, j.restored.Stdout
	if files.Disk() > j.room || stdout.Long != nil && stdout.Long.Bytes > j.room {
		return taskFault{confine.OverDisk(j.room)}
	}
	manifest, err := tree.Open(ctx, files, get)
	if err != nil {
		return err
	}
	if err := j.checkRestored(manifest); err != nil {
		return err
	}
	if err := manifest.Unpack(ctx, work, r.scratch.owner); err != nil {
		return err
	}
	if stdout.Long == nil {
		_, err = j.text.Write(stdout.Short)
		return err
	}
	return tree.ReadOnly(ctx, stdout.Long, get, func(_ *tree.Entry, text io.Reader) error {
		_, err := io.Copy(j.text, text)
		return err
	})
}

// checkRestored holds a checkpoint to the task's own paths. It is another host's word, which nobody has signed.
func (j *job) checkRestored(manifest *tree.Manifest) error {
	own := j.Head
	own.Outs = slices.Concat(j.Outs, []task.Out{{Path: j.Checkpoint}})
	for e := range manifest.Entries() {
		_, isOwn := own.OutOf(e.Path)
		isInTheWay := e.IsFile() && slices.ContainsFunc(j.Folders, func(folder string) bool { return task.IsWithin(e.Path, folder) })
		if e.Kind == tree.Link || e.IsFile() && !isOwn || isInTheWay {
			return tree.ErrDamaged
		}
	}
	return nil
}
