// Package treecache keeps a host's unpacked trees, and has the folders that its tasks write in. Both take their
// room from the host's store of chunks, so that all three together stay within the volunteer's limit.
package treecache

import (
	"container/list"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	// The folder's name carries the format's version.
	treesFolder   = "trees-1"
	scratchFolder = "scratch"
	// leastCost is what even a tiny tree is charged, which bounds the number of trees too.
	leastCost = 64 << 10
)

// ID is the hash of a tree's handle. It depends on nothing that a researcher merely claims, so none can spoil another's tree.
type ID string

// Want is a tree that a task needs.
type Want struct {
	ID   ID
	Tree *task.Tree
	// Derived is the room for what is made from the tree, such as compiled code.
	Derived int64
}

// WantOf refuses a handle that is past the limits.
func WantOf(t *task.Tree) (Want, error) {
	sum := sha256.Sum256(task.Encode(t))
	return Want{ID: ID(hex.EncodeToString(sum[:])), Tree: t}, tree.Check(t)
}

func (w Want) cost() int64 { return max(w.Tree.Disk()+w.Derived, leastCost) }

// Cache is a folder that one process owns. The least recently used trees make room, unless a task has them.
type Cache struct {
	dir    string
	chunks *chunk.Store
	owner  tree.Owner

	mu      sync.Mutex
	entries map[ID]*entry
	// spare lists the entries that no task has, the most recently used first.
	spare list.List
	// size is the cost of all entries, and spareSize that of the spare ones. rooms is what tasks have to write in.
	size, spareSize, rooms int64
	// freed, unless nil, is closed when a task next gives its room back.
	freed chan struct{}
}

type entry struct {
	id    ID
	cost  int64
	users int
	place *list.Element // in Cache.spare, or nil while a task has the tree

	// turn is held by the one task that unpacks or checks the tree. It guards the rest while any task has the tree.
	turn chan struct{}
	// folder is empty until the tree is unpacked. It is never used again, so a sandbox can tell its mounts by their paths.
	folder    string
	isChecked bool
	touched   time.Time
}

// Open returns the cache in dir. It removes what the tasks of an earlier run have left.
func Open(dir string, chunks *chunk.Store, owner tree.Owner) (*Cache, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	c := &Cache{dir: dir, chunks: chunks, owner: owner, entries: map[ID]*entry{}}
	if err := os.MkdirAll(c.Trees(), 0o700); err != nil {
		return nil, err
	}
	if err := c.remove(scratchFolder); err != nil {
		return nil, err
	}
	return c, c.load()
}

// Trees is the folder that has them all.
func (c *Cache) Trees() string { return filepath.Join(c.dir, treesFolder) }

// Capacity is the most that one task can have, with its trees.
func (c *Cache) Capacity() int64 { return c.chunks.Capacity() }

// Has reports whether a tree is here, without checking it.
func (c *Cache) Has(id ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.entries[id] != nil
}

// NewScratch makes a slot's own folder. The caller passes it to RemoveScratch.
func (c *Cache) NewScratch() (string, error) {
	parent := filepath.Join(c.dir, scratchFolder)
	for _, dir := range []string{parent, c.Trees()} { // a cache may be cleared at any time
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return "", err
		}
	}
	return os.MkdirTemp(parent, "")
}

// RemoveScratch leaves to the next start whatever it can't remove.
func (c *Cache) RemoveScratch(dir string) {
	_ = c.remove(filepath.Join(scratchFolder, filepath.Base(dir)))
}

func (c *Cache) remove(name string) error {
	root, err := os.OpenRoot(c.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return tree.Remove(root, name)
}

// Cost is the room that some trees take together.
func Cost(wants []Want) (cost int64) {
	seen := make(map[ID]bool, len(wants))
	for _, w := range wants {
		if !seen[w.ID] {
			cost += w.cost()
		}
		seen[w.ID] = true
	}
	return cost
}

// TooLarge is the refusal of a task that wouldn't fit even alone.
type TooLarge struct{ Needed, Capacity int64 }

func (e *TooLarge) Error() string {
	return fmt.Sprintf("it needs %s of disk with its inputs, and its host has %s for that; use hosts with a larger --disk",
		limit.MiB(e.Needed), limit.MiB(e.Capacity))
}

// Lease is one task's hold on its trees, and on room to write in.
type Lease struct {
	cache   *Cache
	entries map[ID]*entry
	room    int64
}

// Take waits until there is space for some trees and so much room besides. It takes all
// or nothing, so that no two tasks can each hold what the other waits for.
func (c *Cache) Take(ctx context.Context, wants []Want, room int64) (*Lease, error) {
	if needed := Cost(wants) + room; needed > c.Capacity() {
		return nil, &TooLarge{needed, c.Capacity()}
	}
	for {
		lease, freed, err := c.tryToTake(wants, room)
		if lease != nil || err != nil {
			return lease, err
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryToTake returns a lease, or else a channel that is closed when it is worth trying again.
func (c *Cache) tryToTake(wants []Want, room int64) (*Lease, <-chan struct{}, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lease := &Lease{cache: c, entries: make(map[ID]*entry, len(wants)), room: room}
	var more, spared int64
	for _, w := range wants {
		e := c.entries[w.ID]
		switch {
		case lease.entries[w.ID] != nil:
			continue
		case e == nil:
			e = &entry{id: w.ID, cost: w.cost(), turn: make(chan struct{}, 1)}
			more += e.cost
		case e.users == 0:
			spared += e.cost
		}
		lease.entries[w.ID] = e
	}
	if c.size-c.spareSize+spared+more+c.rooms+room > c.Capacity() {
		if c.freed == nil {
			c.freed = make(chan struct{})
		}
		return nil, c.freed, nil
	}
	for _, e := range lease.entries {
		c.use(e)
	}
	c.size += more
	c.rooms += room
	c.evict()
	c.chunks.Lend(more + room)
	return lease, nil, nil
}

func (c *Cache) use(e *entry) {
	c.entries[e.id] = e
	e.users++
	if e.place != nil {
		c.spare.Remove(e.place)
		c.spareSize -= e.cost
		e.place = nil
	}
}

// evict leaves the tasks their room, and chunks a quarter of the space while no task runs, as far as spare trees can give way.
func (c *Cache) evict() { c.evictTo(c.Capacity() - max(c.rooms, c.Capacity()/4)) }

// Trim evicts trees down to so many bytes, as far as no task has them.
func (c *Cache) Trim(most int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evictTo(most)
}

func (c *Cache) evictTo(most int64) {
	for c.size > most && c.spare.Len() > 0 {
		e := c.spare.Remove(c.spare.Back()).(*entry)
		c.spareSize -= e.cost
		c.forget(e)
	}
}

func (c *Cache) forget(e *entry) {
	delete(c.entries, e.id)
	c.size -= e.cost
	c.chunks.Lend(-e.cost)
	if e.folder != "" {
		c.discard(e.folder)
	}
}

// Release ends the lease.
func (l *Lease) Release() {
	c := l.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range l.entries {
		e.users--
		switch {
		case e.users > 0:
		case e.folder == "":
			c.forget(e)
		default:
			e.place = c.spare.PushFront(e)
			c.spareSize += e.cost
		}
	}
	c.rooms -= l.room
	c.chunks.Lend(-l.room)
	if c.freed != nil {
		close(c.freed)
		c.freed = nil
	}
}
