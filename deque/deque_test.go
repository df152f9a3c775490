package deque

import (
	"fmt"
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// Most scheduling tests are in internal/test/sim. These cover what honest children never do, and exact orders.

func TestDeterministicThiefTriesChildrenThenParentThenOutward(t *testing.T) {
	var victims childSet
	for position := range 15 {
		victims.set(position, position != 4)
	}
	var order []int
	for victims.count() > 0 {
		next := victims.nearest(4)
		order = append(order, next)
		victims.set(next, false)
	}
	if want := []int{9, 10, 1, 3, 7, 8, 0, 2, 5, 6, 11, 12, 13, 14}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestProbabilisticThiefDrawsEvenly(t *testing.T) {
	l := NewHome(Probabilistic, 1)
	for i := range 40 {
		l.AttachRelay(fmt.Sprint(i))
		l.withSpare.set(i, i%4 == 1)
	}
	drawn := map[int]int{}
	for range 10_000 {
		victim := l.victim(&l.withSpare, l.positions[0])
		drawn[victim.position]++
	}
	for position, n := range drawn {
		if position%4 != 1 || n < 850 || n > 1150 {
			t.Errorf("position %d was drawn %d times", position, n)
		}
	}
}

func id(n uint64) lease.ID { return lease.ID{Origin: 99, Serial: n} }

// leasedHome has one root, which the child "a" holds.
func leasedHome(t testing.TB) (*Level, lease.ID) {
	t.Helper()
	l := NewHome(Deterministic, 1)
	l.Add([]byte("root"))
	l.AttachRelay("a")
	l.AttachRelay("b")
	send(t, l, "b", lease.Report{Status: &lease.Status{}})
	effects := send(t, l, "a", lease.Report{Status: &lease.Status{Want: 1}})
	return l, effects.Orders[0].Order.Grant.ID
}

// send passes on a child's report, and flushes.
func send(t testing.TB, l *Level, child string, r lease.Report) Effects {
	t.Helper()
	if err := l.Report(child, r); err != nil {
		t.Fatal(err)
	}
	return l.Flush(0)
}

// done returns a report that piece has finished with this result.
func done(piece lease.ID, result string) lease.Report {
	newID := lease.ID{Origin: piece.Origin + 1000, Serial: piece.Serial}
	tree := []lease.Node{{ID: newID, State: lease.Done, Data: []byte(result)}}
	return lease.Report{Update: &lease.Update{ID: piece, Tree: tree}}
}

func TestOnlyTheHolderReports(t *testing.T) {
	l, root := leasedHome(t)
	e := send(t, l, "b", done(root, "forged"))
	if e.Result != nil {
		t.Fatal("another child's report counted")
	}
	l.Detach("a")
	l.AttachRelay("b")
	e = send(t, l, "b", done(root, "forged"))
	if e.Result != nil {
		t.Fatal("a rejoining child claimed a piece that was never its own")
	}
	l.AttachRelay("a")
	e = send(t, l, "a", done(root, "true"))
	if string(e.Result) != "true" {
		t.Fatalf("the holder's replay gave %q", e.Result)
	}
}

func TestAThiefTakesTheOldestAndAChainJoinsInOneStep(t *testing.T) {
	l, root := leasedHome(t)
	send(t, l, "a", lease.Report{Update: &lease.Update{ID: root, Tree: []lease.Node{
		{ID: id(1), State: lease.Open, Parts: 3, Data: []byte("+outer")},
		{ID: id(2), State: lease.Done, Data: []byte("A")},
		{ID: id(3), State: lease.Open, Parts: 2, Data: []byte("+inner")},
		{ID: id(4), State: lease.Given},
		{ID: id(5), State: lease.Done, Data: []byte("C")},
		{ID: id(6), State: lease.Given},
	}}})
	orders := send(t, l, "b", lease.Report{Status: &lease.Status{Want: 2}}).Orders
	if orders[0].Order.Grant.ID != id(6) || orders[1].Order.Grant.ID != id(4) {
		t.Fatalf("the steals were %+v", orders)
	}
	send(t, l, "b", done(id(6), "D"))
	join := send(t, l, "b", done(id(4), "B")).Orders[0].Order.Grant
	if string(join.Data) != "ABC+innerD+outer" {
		t.Errorf("the join is %q", join.Data)
	}
}

// FuzzReports sends any reports. An honest child must then be able to finish what is left.
// Each update in the script is a byte for its piece, one for its number of nodes, and two for each node.
func FuzzReports(f *testing.F) {
	f.Add([]byte{0, 3, 1, 10, 2, 0, 3, 1})
	f.Add([]byte{0, 2, 1, 22, 1, 3, 1, 1, 2, 3})
	f.Fuzz(func(t *testing.T, script []byte) {
		l, root := leasedHome(t)
		for len(script) >= 2 {
			u := &lease.Update{ID: root}
			if script[0] > 0 {
				u.ID = id(uint64(script[0]))
			}
			nodes := min(int(script[1]%8), (len(script)-2)/2)
			for node := range slices.Chunk(script[2:2+2*nodes], 2) {
				u.Tree = append(u.Tree, lease.Node{
					ID:    id(uint64(node[0])),
					State: lease.State(node[1] % 4),
					Parts: int(node[1] / 4 % 4),
					Data:  make([]byte, node[1]/16%2),
				})
			}
			script = script[2+2*nodes:]
			_ = l.Report("a", lease.Report{Update: u, Status: &lease.Status{Want: nodes - 2}})
			l.Flush(0)
		}
		l.Detach("a")
		for l.Stats().Roots > 0 {
			honest := l.children["b"]
			orders := send(t, l, "b", lease.Report{Status: &lease.Status{Want: 1, Got: honest.granted}}).Orders
			if len(orders) == 0 {
				t.Fatalf("work is lost: %+v", l.Stats())
			}
			for len(honest.held) > 0 {
				send(t, l, "b", done(honest.held[0].id, "r"))
			}
		}
		if size := l.Stats().Size; size != 0 {
			t.Fatalf("%d bytes are left", size)
		}
	})
}
