// Package upload packs a researcher's software and inputs into trees, and sends their chunks. It remembers what it has
// packed, so that a later run reads only the files that have changed.
package upload

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/clientdir"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/researcher/taskpool"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	// A tree of less than worthRemembering bytes is read as fast as its memo would be.
	worthRemembering = 64 << 10
	treesAtOnce      = 4
	chunksAtOnce     = 8
)

// Uploader may be used from several goroutines.
type Uploader struct {
	store taskpool.Store
	memos clientdir.Cache
	sweep sync.Once
}

// New returns an uploader for a client's store.
func New(store taskpool.Store) *Uploader {
	return &Uploader{store: store, memos: clientdir.OpenCache("packed-1")}
}

// Packed is a part as tasks are sent it.
type Packed struct {
	Mount task.Mount
	// Digest covers all that a task can see of it, but its path.
	Digest task.Hash

	sending sync.Mutex
	unsent  []tree.Chunk
}

// Pack sends the chunks of the files that it reads. Those of the files that it remembers are left to Send.
func (u *Uploader) Pack(ctx context.Context, part *software.Part) (*Packed, error) {
	p := &Packed{Mount: part.Mount}
	if part.Link != "" {
		p.Digest = sha256.Sum256([]byte("link " + part.Link))
		return p, nil
	}
	packer := &tree.Packer{Inline: task.SmallInput, Put: u.store.PutChunk}
	memo := fmt.Sprintf("%x", sha256.Sum256([]byte(part.Local)))
	if tree.Total(part.Sources) >= worthRemembering {
		packer.Memo = tree.ReadMemo(u.readMemo(memo))
	}
	packed, err := packer.Pack(ctx, part.Sources)
	if err != nil {
		return nil, err
	}
	if packer.Memo != nil {
		u.writeMemo(memo, packer.Memo.Bytes())
	}
	p.Mount.Tree = &packed.Tree
	p.Digest = sha256.Sum256(fmt.Append(nil, part.IsFile, packed.Digest))
	p.unsent = packed.Unsent
	return p, nil
}

// readMemo checks the hash that starts the file, since a damaged memo could give a stale result.
func (u *Uploader) readMemo(name string) []byte {
	file, err := u.memos.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil || len(data) < sha256.Size || sha256.Sum256(data[sha256.Size:]) != task.Hash(data) {
		return nil
	}
	return data[sha256.Size:]
}

// writeMemo reports no failure, which costs only the reading of the files next time.
func (u *Uploader) writeMemo(name string, memo []byte) {
	if memo == nil {
		return
	}
	u.sweep.Do(u.memos.Sweep)
	sum := sha256.Sum256(memo)
	_ = u.memos.Write(name, func(file *os.File) error {
		_, err := file.Write(append(sum[:], memo...))
		return err
	})
}

// Send makes sure that the broker has all of a tree. It does the work once.
func (u *Uploader) Send(ctx context.Context, p *Packed) error {
	p.sending.Lock()
	defer p.sending.Unlock()
	if len(p.unsent) == 0 {
		return nil
	}
	isNeedless := u.store.HasTree(p.Mount.Tree)
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(chunksAtOnce)
	for _, chunk := range p.unsent {
		if isNeedless {
			u.store.KeepChunk(chunk)
		} else {
			senders.Go(func() error { return u.store.PutChunk(ctx, chunk, nil) })
		}
	}
	if err := senders.Wait(); err != nil {
		return err
	}
	p.unsent = nil
	return nil
}

// All packs and sends some parts, and returns them in order.
func (u *Uploader) All(ctx context.Context, parts []*software.Part) ([]*Packed, error) {
	all := make([]*Packed, len(parts))
	packers, ctx := errgroup.WithContext(ctx)
	packers.SetLimit(treesAtOnce)
	for i, part := range parts {
		packers.Go(func() (err error) {
			all[i], err = u.Pack(ctx, part)
			if err != nil {
				return err
			}
			return u.Send(ctx, all[i])
		})
	}
	return all, packers.Wait()
}

// Software packs and sends a program. The digest covers all that a task can see of it.
func (u *Uploader) Software(ctx context.Context, found *software.Found) (s *task.Software, digest task.Hash, err error) {
	parts := found.Parts
	if found.Module != nil {
		parts = append([]*software.Part{found.Module}, parts...)
	}
	packed, err := u.All(ctx, parts)
	if err != nil {
		return nil, digest, err
	}
	s = &task.Software{Platform: found.Platform, Program: found.Program, Env: found.Env}
	sum := sha256.New()
	fmt.Fprintf(sum, "%q %q\n", s.Program, s.Env)
	if found.Module != nil {
		s.Module = packed[0].Mount.Tree
		fmt.Fprintf(sum, "module %x\n", packed[0].Digest)
		packed = packed[1:]
	}
	for _, p := range packed {
		s.Mounts = append(s.Mounts, p.Mount)
		p.Describe(sum)
	}
	return s, task.Hash(sum.Sum(nil)), nil
}

// Describe writes the part's share of a task's identity. Kept results rest on that, so its form must not change.
func (p *Packed) Describe(to io.Writer) { fmt.Fprintf(to, "%q %x\n", p.Mount.Path, p.Digest) }
