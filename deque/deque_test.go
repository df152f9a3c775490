package deque

import (
	"fmt"
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// Most scheduling tests are in internal/test/sim. These cover what honest children never do, and exact orders.

func TestDeterministicThiefTriesChildrenThenParentThenOutward(t *testing.T) {
	var victims seatSet
	for seat := range 15 {
		victims.set(seat, seat != 4)
	}
	var order []int
	for victims.count() > 0 {
		order = append(order, victims.nearest(4))
		victims.set(order[len(order)-1], false)
	}
	if want := []int{9, 10, 1, 3, 7, 8, 0, 2, 5, 6, 11, 12, 13, 14}; !slices.Equal(order, want) {
		t.Errorf("got %v, want %v", order, want)
	}
}

func TestProbabilisticThiefDrawsEvenly(t *testing.T) {
	l := NewHome(Probabilistic, 1)
	for i := range 40 {
		l.AttachRelay(fmt.Sprint(i))
		l.askable.set(i, i%4 == 1)
	}
	drawn := map[int]int{}
	for range 10_000 {
		drawn[l.victim(&l.askable, l.seats[0]).seat]++
	}
	for seat, n := range drawn {
		if seat%4 != 1 || n < 850 || n > 1150 {
			t.Errorf("seat %d was drawn %d times", seat, n)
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
	return l, send(t, l, "a", lease.Report{Status: &lease.Status{Want: 1}}).Orders[0].Order.Grant.ID
}

func send(t testing.TB, l *Level, child string, r lease.Report) Effects {
	t.Helper()
	if err := l.Report(child, r); err != nil {
		t.Fatal(err)
	}
	return l.Flush(0)
}

func done(piece lease.ID, result string) lease.Report {
	return lease.Report{Update: &lease.Update{ID: piece, Tree: []lease.Node{{ID: lease.ID{Origin: piece.Origin + 1000, Serial: piece.Serial}, State: lease.Done, Data: []byte(result)}}}}
}

func TestOnlyTheHolderReports(t *testing.T) {
	l, root := leasedHome(t)
	if e := send(t, l, "b", done(root, "forged")); e.Result != nil {
		t.Fatal("another child's report counted")
	}
	l.Detach("a")
	l.AttachRelay("b")
	if e := send(t, l, "b", done(root, "forged")); e.Result != nil {
		t.Fatal("a rejoining child claimed a piece that was never its own")
	}
	l.AttachRelay("a")
	if e := send(t, l, "a", done(root, "true")); string(e.Result) != "true" {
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
	if join := send(t, l, "b", done(id(4), "B")).Orders[0].Order.Grant; string(join.Data) != "ABC+innerD+outer" {
		t.Errorf("the join is %q", join.Data)
	}
}

// FuzzReports sends any reports. An honest child must then be able to finish what is left.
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
				u.Tree = append(u.Tree, lease.Node{ID: id(uint64(node[0])), State: lease.State(node[1] % 4), Parts: int(node[1] / 4 % 4), Data: make([]byte, node[1]/16%2)})
			}
			script = script[2+2*nodes:]
			_ = l.Report("a", lease.Report{Update: u, Status: &lease.Status{Want: nodes - 2}})
			l.Flush(0)
		}
		l.Detach("a")
		for l.Stats().Roots > 0 {
			orders := send(t, l, "b", lease.Report{Status: &lease.Status{Want: 1, Got: l.children["b"].granted}}).Orders
			if len(orders) == 0 {
				t.Fatalf("work is lost: %+v", l.Stats())
			}
			for held := l.children["b"]; len(held.held) > 0; {
				send(t, l, "b", done(held.held[0].id, "r"))
			}
		}
		if size := l.Stats().Size; size != 0 {
			t.Fatalf("%d bytes are left", size)
		}
	})
}
