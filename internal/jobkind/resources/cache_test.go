package resources

import (
	"testing"
	"time"
)

func TestTheCacheDropsWhatIsOverBudgetOrIdle(t *testing.T) {
	c := NewCache[string](25_000)
	c.Put("old", make([]byte, 10_000), 0)
	c.Put("used", make([]byte, 10_000), 0)
	c.Put("used", make([]byte, 10_000), 0)
	c.Get("old", time.Second)
	c.Put("new", make([]byte, 10_000), idleFor)
	if _, ok := c.Get("used", idleFor); ok || c.Size() < 20_000 {
		t.Errorf("the least recently used must go, and only that: %d bytes", c.Size())
	}
	c.Trim(idleFor + 2*time.Second)
	_, old := c.Get("old", 2*idleFor)
	if _, fresh := c.Get("new", 2*idleFor); old || !fresh {
		t.Errorf("the idle value is kept: %v; the fresh one: %v", old, fresh)
	}
}
