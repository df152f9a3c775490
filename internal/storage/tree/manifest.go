package tree

import (
	"context"
	"fmt"
	"io"
	"iter"
	"path"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
)

// Manifest is the checked list of a tree's entries. All have clean paths below the tree's own folder, no two have the
// same, and each is in a folder of the list. Their sizes add up to what the handle says.
type Manifest struct {
	groups []group
	get    Getter
}

// Check refuses a handle whose totals are past the limits, before anything is fetched.
func Check(t *task.Tree) error {
	size, err := totalSize(t.Manifest)
	if err != nil || size > limit.Manifest || t.Entries < 0 || t.Entries > limit.TreeEntries || t.Bytes < 0 || t.Bytes > limit.MaxDisk {
		return ErrDamaged
	}
	return nil
}

// Open reads a tree's manifest. An error that isn't the getter's is ErrDamaged.
func Open(ctx context.Context, t *task.Tree, get Getter) (*Manifest, error) {
	if err := Check(t); err != nil {
		return nil, err
	}
	var data []byte
	for _, b := range t.Manifest {
		block, err := readBlock(ctx, b, get)
		if err != nil {
			return nil, err
		}
		data = append(data, block...)
	}
	m := &Manifest{get: get}
	entries := 0
	for len(data) > 0 {
		g, rest, err := frame.Next[group](data)
		entries += len(g.Entries)
		if err != nil || len(g.Entries) == 0 || entries > t.Entries {
			return nil, ErrDamaged
		}
		m.groups = append(m.groups, g)
		data = rest
	}
	if err := m.checkSizes(t.Bytes); err != nil {
		return nil, err
	}
	return m, m.checkPaths()
}

// Entries yields them all, in no particular order.
func (m *Manifest) Entries() iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, g := range m.groups {
			for i := range g.Entries {
				if !yield(&g.Entries[i]) {
					return
				}
			}
		}
	}
}

func (m *Manifest) checkSizes(total int64) error {
	for _, g := range m.groups {
		inBlocks, err := totalSize(g.Blocks)
		if err != nil {
			return err
		}
		total -= inBlocks
		for _, e := range g.Entries {
			if e.Size < 0 || e.Size > limit.Data || e.Size > 0 && !e.IsFile() {
				return ErrDamaged
			}
			inBlocks -= e.Size
		}
		if inBlocks != 0 {
			return ErrDamaged
		}
	}
	if total != 0 {
		return ErrDamaged
	}
	return nil
}

func (m *Manifest) checkPaths() error {
	isFolder := map[string]bool{".": true}
	for e := range m.Entries() {
		_, repeats := isFolder[e.Path]
		hasTarget := e.Target != "" && len(e.Target) <= limit.Path
		if repeats || !task.IsBelow(e.Path) || e.Kind > Link || hasTarget != (e.Kind == Link) {
			return fmt.Errorf("%w: no file may be at %.200q", ErrDamaged, e.Path)
		}
		isFolder[e.Path] = e.Kind == Folder
	}
	for e := range m.Entries() {
		if !isFolder[path.Dir(e.Path)] {
			return fmt.Errorf("%w: %.200q is in no folder", ErrDamaged, e.Path)
		}
	}
	return nil
}

// Read passes take each file that it wants, from several goroutines. It fetches no group of which none is wanted.
// The contents aren't checked against their entries' hashes.
func (m *Manifest) Read(ctx context.Context, wants func(*Entry) bool, take func(*Entry, io.Reader) error) error {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(blocksAtOnce / 2)
	for i := range m.groups {
		workers.Go(func() error { return m.readGroup(ctx, &m.groups[i], wants, take) })
	}
	return workers.Wait()
}

func (m *Manifest) readGroup(ctx context.Context, g *group, wants func(*Entry) bool, take func(*Entry, io.Reader) error) error {
	blocks := newBlockReader(ctx, g.Blocks, m.get)
	defer blocks.close()
	var offset int64
	for i := range g.Entries {
		e := &g.Entries[i]
		if e.IsFile() && wants(e) {
			if err := take(e, &fileReader{blocks: blocks, offset: offset, end: offset + e.Size}); err != nil {
				return err
			}
		}
		offset += e.Size
	}
	return context.Cause(ctx)
}

// ReadOnly passes take the file of a tree that has just one.
func ReadOnly(ctx context.Context, t *task.Tree, get Getter, take func(*Entry, io.Reader) error) error {
	m, err := Open(ctx, t, get)
	if err != nil {
		return err
	}
	if len(m.groups) != 1 || len(m.groups[0].Entries) != 1 || !m.groups[0].Entries[0].IsFile() {
		return ErrDamaged
	}
	return m.readGroup(ctx, &m.groups[0], All, take)
}

// All wants every file.
func All(*Entry) bool { return true }
