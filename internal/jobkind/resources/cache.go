package resources

import (
	"container/list"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// idleFor is how long a value stays in memory without use.
const idleFor = time.Minute

// Cache keeps values that are also on disk, within a budget.
type Cache[K comparable] struct {
	budget, size int64
	byKey        map[K]*list.Element
	byUse        list.List // of *cached[K], the latest first
}

type cached[K comparable] struct {
	key   K
	value []byte
	used  time.Duration
}

func (c *cached[K]) size() int64 { return lease.NodeCost + int64(cap(c.value)) }

// NewCache returns an empty cache.
func NewCache[K comparable](budget int64) *Cache[K] {
	return &Cache[K]{budget: budget, byKey: map[K]*list.Element{}}
}

// Size is the memory that the values are charged for.
func (c *Cache[K]) Size() int64 { return c.size }

// Get returns a value that the caller must not change.
func (c *Cache[K]) Get(key K, now time.Duration) (value []byte, ok bool) {
	e := c.byKey[key]
	if e == nil {
		return nil, false
	}
	c.byUse.MoveToFront(e)
	entry := e.Value.(*cached[K])
	entry.used = now
	return entry.value, true
}

// Put adds or replaces a value.
func (c *Cache[K]) Put(key K, value []byte, now time.Duration) {
	if e := c.byKey[key]; e != nil {
		c.remove(e)
	}
	entry := &cached[K]{key, value, now}
	c.byKey[key] = c.byUse.PushFront(entry)
	c.size += entry.size()
	c.Trim(now)
}

// Trim drops the values that are idle or over the budget.
func (c *Cache[K]) Trim(now time.Duration) {
	for c.byUse.Len() > 0 {
		oldest := c.byUse.Back()
		idle := now-oldest.Value.(*cached[K]).used > idleFor
		if c.size <= c.budget && !idle {
			return
		}
		c.remove(oldest)
	}
}

func (c *Cache[K]) remove(e *list.Element) {
	entry := c.byUse.Remove(e).(*cached[K])
	delete(c.byKey, entry.key)
	c.size -= entry.size()
}
