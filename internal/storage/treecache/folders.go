package treecache

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/statedir"
	"github.com/javelin/javelin/internal/storage/tree"
)

// Each tree has a folder with these in it.
const (
	// FilesFolder has the tree's own entries, and DerivedFolder what is made from them.
	FilesFolder   = "files"
	DerivedFolder = "derived"
	// recordFile is written last, and removed first.
	recordFile    = "tree.json"
	recordVersion = 1
)

// record describes a whole tree.
type record struct {
	Version int   `json:"version"`
	Cost    int64 `json:"cost"`
	// Boot is the run of the machine in which the files were last known to be whole. Syncing them all would
	// double the time that unpacking takes, so after a restart they are checked instead.
	Boot string `json:"boot"`
}

// boot names this run of the machine or, where the system doesn't tell that, of the process.
var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cmp.Or(strings.TrimSpace(string(id)), rand.Text())
})

// load takes in the trees of an earlier run.
func (c *Cache) load() error {
	folders, err := os.ReadDir(c.Trees())
	if err != nil {
		return err
	}
	var found []*entry
	used := map[*entry]time.Time{}
	for _, folder := range folders {
		id, _, _ := strings.Cut(folder.Name(), "-")
		stored, err := statedir.Read[record](c.recordPath(folder.Name()), recordVersion)
		info, infoErr := folder.Info()
		if err != nil || infoErr != nil || stored.Cost < leastCost || c.entries[ID(id)] != nil {
			c.discard(folder.Name())
			continue
		}
		e := &entry{
			id: ID(id), cost: stored.Cost, turn: make(chan struct{}, 1),
			folder: folder.Name(), isChecked: stored.Boot == boot(), recorded: stored.Cost,
		}
		c.entries[e.id] = e
		found = append(found, e)
		used[e] = info.ModTime()
	}
	slices.SortFunc(found, func(a, b *entry) int { return used[a].Compare(used[b]) })
	for _, e := range found {
		e.place = c.spare.PushFront(e)
		c.size += e.cost
		c.spareSize += e.cost
	}
	c.chunks.Lend(c.size)
	if c.size > c.Capacity() { // the limit has been lowered
		c.evict()
	}
	return nil
}

func (c *Cache) recordPath(folder string) string { return filepath.Join(c.Trees(), folder, recordFile) }

// discard leaves to the next start whatever it can't remove.
func (c *Cache) discard(folder string) {
	_ = os.Remove(c.recordPath(folder))
	_ = c.remove(filepath.Join(treesFolder, folder))
}

// Unpack returns the name of a tree's folder, within Trees. The first task to ask does the work, and the others wait for it.
func (l *Lease) Unpack(ctx context.Context, w Want, get tree.Getter) (folder string, err error) {
	c, e := l.cache, l.entries[w.ID]
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if e.isChecked && time.Since(e.touched) > time.Second {
		// The folder's time orders evictions after a restart, and setting it shows that nobody has cleared the cache.
		e.touched = time.Now()
		e.isChecked = os.Chtimes(filepath.Join(c.Trees(), e.folder), time.Time{}, e.touched) == nil
	}
	isRecorded := e.isChecked && e.recorded >= l.costs[w.ID]
	if !e.isChecked {
		if err := c.makeWhole(ctx, e, w.Tree, get); err != nil {
			return "", err
		}
	}
	if !isRecorded {
		e.recorded = max(e.recorded, l.costs[w.ID])
		if err := c.writeRecord(e); err != nil {
			return "", err
		}
	}
	if w.IsFile && !e.hasFile {
		info, err := os.Lstat(filepath.Join(c.Trees(), e.folder, FilesFolder, tree.OnlyFile))
		if err != nil || !info.Mode().IsRegular() {
			return "", fmt.Errorf("%w: what should be one plain file is not", tree.ErrDamaged)
		}
		e.hasFile = true
	}
	return e.folder, nil
}

// makeWhole unpacks a tree, unless its folder has all of it.
func (c *Cache) makeWhole(ctx context.Context, e *entry, t *task.Tree, get tree.Getter) error {
	manifest, err := tree.Open(ctx, t, get)
	if err != nil {
		return err
	}
	if e.folder != "" && !c.isWhole(e.folder, manifest) {
		c.discard(e.folder)
		e.folder = ""
	}
	if e.folder == "" {
		e.folder, err = c.unpack(ctx, e.id, manifest)
	}
	e.isChecked = err == nil
	return err
}

func (c *Cache) isWhole(folder string, manifest *tree.Manifest) bool {
	root, err := os.OpenRoot(filepath.Join(c.Trees(), folder, FilesFolder))
	if err != nil {
		return false
	}
	defer root.Close()
	return manifest.IsUnpacked(root)
}

func (c *Cache) unpack(ctx context.Context, id ID, manifest *tree.Manifest) (folder string, err error) {
	folder = string(id) + "-" + rand.Text()[:8]
	if err := c.fill(ctx, filepath.Join(c.Trees(), folder), manifest); err != nil {
		c.discard(folder)
		return "", err
	}
	return folder, nil
}

func (c *Cache) fill(ctx context.Context, dir string, manifest *tree.Manifest) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	outer, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer outer.Close()
	if err := c.owner.MakeFolder(outer, FilesFolder); err != nil {
		return err
	}
	root, err := outer.OpenRoot(FilesFolder)
	if err != nil {
		return err
	}
	defer root.Close()
	return manifest.Unpack(ctx, root, c.owner)
}

// writeRecord needn't wait for the disk: a record that is lost or torn costs only the tree.
func (c *Cache) writeRecord(e *entry) error {
	data, err := json.Marshal(record{Version: recordVersion, Cost: e.recorded, Boot: boot()})
	if err != nil {
		return err
	}
	return os.WriteFile(c.recordPath(e.folder), data, 0o600)
}
