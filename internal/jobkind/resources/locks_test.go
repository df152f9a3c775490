package resources

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// table plays leaves, named by letters, against one Locks.
type table struct {
	*Locks
	t      *testing.T
	now    time.Duration
	mint   lease.Mint
	ids    map[string]lease.ID
	tokens map[string]uint64
}

func newTable(t *testing.T) *table {
	return &table{Locks: NewLocks(2), t: t, ids: map[string]lease.ID{}, tokens: map[string]uint64{}}
}

func (b *table) lock(leaf string, cell lease.Cell, answers string) {
	b.t.Helper()
	if b.ids[leaf] == (lease.ID{}) {
		b.ids[leaf] = b.mint.Next()
	}
	b.Ask(lease.Ask{ID: b.ids[leaf], Cell: cell, Lock: true, Token: b.tokens[leaf]}, b.now)
	b.want(answers)
}

func (b *table) want(answers string) {
	b.t.Helper()
	var got []string
	for _, a := range b.Flush() {
		for leaf, id := range b.ids {
			if id == a.ID && a.Retry {
				got = append(got, leaf+" retries")
			} else if id == a.ID {
				got = append(got, fmt.Sprint(leaf, " gets ", a.Cell))
				b.tokens[leaf] = a.Token
			}
		}
	}
	if strings.Join(got, ", ") != answers {
		b.t.Fatalf("got %q, want %q", got, answers)
	}
}

// write reports whether the leaf's write counts.
func (b *table) write(leaf string, cell lease.Cell) bool {
	c := lease.Commit{Token: b.tokens[leaf], Writes: []lease.Write{{Cell: cell}}}
	allowed := b.Allow([]lease.Commit{c})
	if allowed {
		b.Committed(c, b.now)
	}
	return allowed
}

func (b *table) wait(d time.Duration, answers string) {
	b.t.Helper()
	b.now += d
	b.Expire(b.now)
	b.want(answers)
}

func TestLeavesTakeTurnsAndWriteOnce(t *testing.T) {
	b := newTable(t)
	b.lock("a", 1, "a gets 1")
	b.lock("b", 1, "")
	b.lock("c", 1, "")
	if b.write("a", 2) || !b.write("a", 1) || b.write("a", 1) {
		t.Error("a must write what it locked, and once")
	}
	b.want("b gets 1")
	b.Ask(lease.Ask{ID: b.ids["b"], Release: true}, b.now)
	b.want("c gets 1")
	if b.write("b", 1) || !b.write("c", 1) || len(b.locks)+len(b.holders)+len(b.byToken) > 0 {
		t.Errorf("only c may write, and then nothing is left: %+v", b.Locks)
	}
}

func TestTheYoungestInACycleRunsAgain(t *testing.T) {
	b := newTable(t)
	b.lock("a", 1, "a gets 1")
	b.lock("b", 2, "b gets 2")
	b.lock("c", 3, "c gets 3")
	b.lock("c", 1, "")
	b.lock("b", 3, "")
	b.lock("a", 2, "c retries, b gets 3")
	if b.write("c", 3) || !b.write("b", 2) {
		t.Error("b may write, and c may not")
	}
	b.want("a gets 2")
}

func TestAStalledHolderLosesItsLocksOnlyToAWaiter(t *testing.T) {
	b := newTable(t)
	b.lock("a", 1, "a gets 1")
	b.wait(time.Hour, "")
	b.lock("b", 1, "")
	b.lock("c", 1, "")
	b.wait(minPatience, "")
	b.wait(time.Second, "b gets 1")
	b.lock("a", 2, "a retries")
	if b.write("a", 1) {
		t.Error("a late write counted")
	}

	t.Log("the next holder gets twice as long, so a leaf that is merely slow does finish")
	b.wait(2*minPatience, "")
	if !b.write("b", 1) {
		t.Error("b's write was refused")
	}
	b.want("c gets 1")
	b.lock("d", 1, "")
	b.wait(4*minPatience, "")
}

func TestNoTokenOutlastsItsHome(t *testing.T) {
	b := newTable(t)
	b.lock("a", 1, "a gets 1")
	b.Locks = NewLocks(1 << 40)
	b.lock("b", 1, "b gets 1")
	if b.write("a", 1) {
		t.Error("a write from before the restart counted")
	}
}
