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
	// IsFile says that the task's host will open the tree's tree.OnlyFile, which so must be a plain file.
	// A link there would lead the host to the volunteer's own files.
	IsFile bool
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
	id ID
	// cost is the most that any task has wanted for the tree, since what it has derived stays.
	cost  int64
	users int
	place *list.Element // in Cache.spare, or nil while a task has the tree

	// turn is held by the one task that unpacks or checks the tree. It guards the rest while any task has the tree.
	turn chan struct{}
	// folder is empty until the tree is unpacked. It is never used again, so a sandbox can tell its mounts by their paths.
	folder    string
	isChecked bool
	touched   time.Time
	// recorded is the cost in the tree's record.
	recorded int64
	// hasFile says that its tree.OnlyFile has been found to be a plain file.
	hasFile bool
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

// Refit is for when the chunks' capacity has changed. What tasks are using stays until they end.
func (c *Cache) Refit() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.evict()
	c.wakeWaiting()
}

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
func Cost(wants []Want) int64 { return sum(costsOf(wants)) }

// costsOf has each tree once. One may be wanted twice, and at two costs: as an input, and as a module to compile.
func costsOf(wants []Want) map[ID]int64 {
	costs := make(map[ID]int64, len(wants))
	for _, w := range wants {
		costs[w.ID] = max(costs[w.ID], w.cost())
	}
	return costs
}

func sum(costs map[ID]int64) (total int64) {
	for _, cost := range costs {
		total += cost
	}
	return total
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
	costs   map[ID]int64
	room    int64
}

// Take waits until there is space for some trees and so much room besides. It takes all
// or nothing, so that no two tasks can each hold what the other waits for.
func (c *Cache) Take(ctx context.Context, wants []Want, room int64) (*Lease, error) {
	return c.TakeOrTell(ctx, wants, room, nil)
}

// TakeOrTell is Take, and calls waits, unless that is nil, each time before it waits.
func (c *Cache) TakeOrTell(ctx context.Context, wants []Want, room int64, waits func()) (*Lease, error) {
	lease := &Lease{cache: c, entries: make(map[ID]*entry, len(wants)), costs: costsOf(wants), room: room}
	if needed := sum(lease.costs) + room; needed > c.Capacity() {
		return nil, &TooLarge{needed, c.Capacity()}
	}
	for {
		isTaken, freed := c.tryToTake(lease)
		if isTaken {
			return lease, nil
		}
		if waits != nil {
			waits()
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// tryToTake grants a lease, or else returns a channel that is closed when it is worth trying again.
func (c *Cache) tryToTake(lease *Lease) (isTaken bool, freed <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.fits(lease) {
		c.evictCostlier(lease.costs)
	}
	if !c.fits(lease) {
		if c.freed == nil {
			c.freed = make(chan struct{})
		}
		return false, c.freed
	}
	var more int64
	for id, cost := range lease.costs {
		e := c.entries[id]
		if e == nil {
			e = &entry{id: id, turn: make(chan struct{}, 1)}
		}
		c.use(e)
		more += max(cost-e.cost, 0)
		e.cost = max(cost, e.cost)
		lease.entries[id] = e
	}
	c.size += more
	c.rooms += lease.room
	c.evict()
	c.chunks.Lend(more + lease.room)
	return true, nil
}

// fits reports whether there is space for a lease, once the spare trees that it doesn't want have given way.
func (c *Cache) fits(lease *Lease) bool {
	needed := c.size - c.spareSize + c.rooms + lease.room
	for id, cost := range lease.costs {
		switch e := c.entries[id]; {
		case e == nil:
			needed += cost
		case e.users == 0:
			needed += max(cost, e.cost)
		default:
			needed += max(cost-e.cost, 0)
		}
	}
	return needed <= c.Capacity()
}

// evictCostlier evicts the spare trees that cost more than a task wants for them. It could otherwise wait for ever.
func (c *Cache) evictCostlier(costs map[ID]int64) {
	for id, cost := range costs {
		if e := c.entries[id]; e != nil && e.users == 0 && e.cost > cost {
			c.evictSpare(e)
		}
	}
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
		c.evictSpare(c.spare.Back().Value.(*entry))
	}
}

func (c *Cache) evictSpare(e *entry) {
	c.spare.Remove(e.place)
	c.spareSize -= e.cost
	c.forget(e)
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
	c.wakeWaiting()
}

func (c *Cache) wakeWaiting() {
	if c.freed != nil {
		close(c.freed)
		c.freed = nil
	}
}
