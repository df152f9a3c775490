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
	if t.Entries < 0 || t.Entries > limit.TreeEntries || t.Bytes < 0 || t.Bytes > limit.MaxDisk {
		return ErrDamaged
	}
	size, err := totalSize(t.Manifest)
	if err != nil || size > longestManifest(t) {
		return ErrDamaged
	}
	return nil
}

// longestManifest is more than any tree with these totals needs. A manifest is compressed, so without this bound
// a short handle of one file could take as much of its reader's memory as the largest tree.
func longestManifest(t *task.Tree) int64 {
	const (
		perEntry = 2*limit.Path + 1<<10 // with its target, its group and its last block
		perBlock = 128
	)
	// The contents may be in the manifest itself.
	return min(int64(t.Entries)*perEntry+t.Bytes/blockSize*perBlock+t.Bytes, limit.Manifest)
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
	groups, err := parseGroups(data, t.Entries, t.Bytes)
	if err != nil {
		return nil, err
	}
	m := &Manifest{groups: groups, get: get}
	if err := m.checkPaths(); err != nil {
		return nil, err
	}
	return m, nil
}

// parseGroups holds each group to what is left of the totals before it decodes the next, which bounds its memory.
func parseGroups(data []byte, entriesLeft int, bytesLeft int64) (groups []group, err error) {
	for len(data) > 0 {
		g, rest, err := frame.Next[group](data)
		if err != nil || len(g.Entries) == 0 {
			return nil, ErrDamaged
		}
		size, err := g.size()
		entriesLeft -= len(g.Entries)
		bytesLeft -= size
		if err != nil || entriesLeft < 0 || bytesLeft < 0 {
			return nil, ErrDamaged
		}
		groups = append(groups, g)
		data = rest
	}
	if entriesLeft != 0 || bytesLeft != 0 {
		return nil, ErrDamaged
	}
	return groups, nil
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

// size returns the bytes of the group's files, which must be just those of its blocks.
func (g *group) size() (int64, error) {
	var inFiles int64
	for _, e := range g.Entries {
		if e.Size < 0 || e.Size > limit.Data || e.Size > 0 && !e.IsFile() {
			return 0, ErrDamaged
		}
		inFiles += e.Size
	}
	inBlocks, err := totalSize(g.Blocks)
	if err != nil || inBlocks != inFiles {
		return 0, ErrDamaged
	}
	return inFiles, nil
}

func (m *Manifest) checkPaths() error {
	isFolder := map[string]bool{".": true}
	for e := range m.Entries() {
		_, repeats := isFolder[e.Path]
		if repeats || !isPath(e.Path) || !e.hasValidKind() {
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
	if t.Entries != 1 {
		return ErrDamaged
	}
	m, err := Open(ctx, t, get)
	if err != nil {
		return err
	}
	if !m.groups[0].Entries[0].IsFile() {
		return ErrDamaged
	}
	return m.readGroup(ctx, &m.groups[0], All, take)
}

// All wants every file.
func All(*Entry) bool { return true }
