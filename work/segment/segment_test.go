package segment

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/work/worktest"
)

// call is one of the four. A write's value is its place in the list.
type call struct {
	name, key string
	after     int64
}

func randomCalls(seed uint64) (calls []call) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range random.IntN(80) {
		c := call{name: []string{"Put", "Update", "Peek", "Take"}[random.IntN(4)], key: []string{"a", "b"}[random.IntN(2)]}
		if random.IntN(3) == 0 {
			c.after = random.Int64N(20)
		}
		calls = append(calls, c)
	}
	return calls
}

// model does the calls in the simplest way: after each, it tries every open read in turn. It returns what they get, in order.
func model(calls []call) (answers []string) {
	type entry struct {
		key   string
		value int
		index int64
	}
	var stored []entry
	var open []int
	indexes := map[string]int64{}
	for i, c := range calls {
		if head := slices.IndexFunc(stored, func(e entry) bool { return e.key == c.key }); c.name == "Update" && head >= 0 {
			stored = slices.Delete(stored, head, head+1)
		}
		if c.name == "Put" || c.name == "Update" {
			indexes[c.key]++
			stored = append(stored, entry{c.key, i, indexes[c.key]})
		} else {
			open = append(open, i)
		}
		open = slices.DeleteFunc(open, func(r int) bool {
			at := slices.IndexFunc(stored, func(e entry) bool { return e.key == calls[r].key && e.index > calls[r].after })
			if at < 0 {
				return false
			}
			answers = append(answers, fmt.Sprint(r, stored[at].value, stored[at].index))
			if calls[r].name == "Take" {
				stored = slices.Delete(stored, at, at+1)
			}
			return true
		})
	}
	return answers
}

// Caller makes the calls on both nodes at once, each on its own store or each on the other's.
type Caller struct {
	Seed   uint64
	Remote bool
}

func (c Caller) Do(ctx context.Context) (answers []string, err error) {
	err = Run(ctx, Ring(2), func(n *Node) error {
		m := n.Local()
		n.Finish()
		if c.Remote {
			m = n.Remote("next")
		}
		for i, call := range randomCalls(c.Seed) {
			note := func(d Data[int]) error {
				answers = append(answers, fmt.Sprint(i, d.Value, d.Index))
				return nil
			}
			switch call.name {
			case "Put":
				Put(m, call.key, i)
			case "Update":
				Update(m, call.key, i)
			case "Peek":
				On(Peek[int](m, call.key).After(call.after), note)
			default:
				On(Take[int](m, call.key).After(call.after), note)
			}
		}
		return nil
	})
	return answers, err
}

func TestTheFourCallsFollowTheModel(t *testing.T) {
	for seed := range uint64(1000) {
		want := model(randomCalls(seed))
		if got, err := worktest.Ranks(t.Context(), Caller{seed, seed%2 == 1}, 2); err != nil || !reflect.DeepEqual(got, [][]string{want, want}) {
			t.Fatalf("seed %d, %v:\n got %q, %v\nwant %q", seed, randomCalls(seed), got, err, want)
		}
	}
}

// Scene is what its nodes are to print, or fail with.
type Scene string

func (s Scene) Do(ctx context.Context) (said string, err error) {
	t := Topology{Nodes: []string{"a", "b", "c"}, Edges: []Edge{{0, 1, "on"}, {1, 2, "on"}}, Undirected: true}
	err = Run(ctx, t, func(n *Node) error {
		scenes[s](n, func(values ...any) { said += fmt.Sprint(values...) })
		return nil
	})
	return said, err
}

func ignore[T any](Data[T]) error { return nil }

var scenes = map[Scene]func(n *Node, say func(...any)){
	"{1 1 a} {two 1 b} {[3] 1 c}": func(n *Node, say func(...any)) {
		switch n.Name() {
		case "a":
			Put(n.Local(), "x", 1)
		case "c":
			Put(n.Remote("b"), "z", []int{3})
		default:
			On3(Peek[int](n.Remote("a"), "x"), Take[string](n.Local(), "y"), Take[[]int](n.Local(), "z"), func(x Data[int], y Data[string], z Data[[]int]) error {
				say(x, y, z)
				return nil
			})
			n.Go(func() error { Put(n.Local(), "y", "two"); return nil })
		}
	},
	"[]int[1] <nil>": func(n *Node, say func(...any)) {
		original := []int{1}
		Put(n.Local(), "first", original)
		original[0] = 2
		On2(Peek[Value](n.Local(), "first"), Peek[Value](n.Local(), "first"), func(v, _ Data[Value]) error {
			say(v.Value.Type())
			Put(n.Local(), "second", v.Value)
			return nil
		})
		On(Take[Value](n.Local(), "second"), func(v Data[Value]) error {
			say(As[[]int](v.Value))
			return nil
		})
	},
	"a busy node heard": func(n *Node, say func(...any)) {
		if n.Name() != "a" {
			Put(n.Remote(n.Neighbours()[0].Name), "stop", true)
			return
		}
		var stopped bool
		var spin func() error
		spin = func() error {
			if !stopped {
				n.Go(spin)
			}
			return nil
		}
		n.Go(spin)
		On(Take[bool](n.Local(), "stop"), func(Data[bool]) error { stopped = true; say("a busy node heard"); return nil })
	},
	"flooded": func(n *Node, say func(...any)) {
		for range 40 {
			Put(n.Remote(n.Neighbours()[0].Name), "flood", make([]byte, 1<<19))
		}
		say("flooded")
	},
	`node "a" waits to take "x" of node "b", and to peek at "y" after index 1; node "b" waits to take "x" of node "a"`: func(n *Node, _ func(...any)) {
		Put(n.Local(), "y", 0)
		On(Take[int](n.Remote(n.Neighbours()[0].Name), "x"), ignore)
		On(Peek[int](n.Local(), "y").After(1), ignore)
	},
	`reading the key "x" of node "a", which node "a" wrote: the value is of type string, not int`: func(n *Node, _ func(...any)) {
		Put(n.Local(), "x", "1")
		On(Take[int](n.Local(), "x"), ignore)
	},
	"another type that is also named segment.length": func(n *Node, _ func(...any)) {
		type length struct{ Metres int }
		Put(n.Local(), "x", length{5})
		{
			type length struct{ Feet int }
			On(Take[length](n.Local(), "x"), ignore)
		}
	},
	`node "a": it has no neighbour "c"; it knows ["b" "on"]`: func(n *Node, _ func(...any)) { Put(n.Remote("c"), "x", 1) },
	`"on" is ambiguous at node "b", which has the edges "b" -- "c" [label="on"] and "a" -- "b" [label="on"]`: func(n *Node, _ func(...any)) {
		Put(n.Remote("on"), "x", 1)
	},
	`writing the key "x": the value is over the limit of 8 MiB`: func(n *Node, _ func(...any)) { Put(n.Local(), "x", make([]byte, maxValue)) },
	`writing the key "f": func()`:                               func(n *Node, _ func(...any)) { Put(n.Local(), "f", func() {}) },
}

func TestScenes(t *testing.T) {
	for want := range scenes {
		if said, err := worktest.Ranks(t.Context(), want, 3); !strings.Contains(fmt.Sprint(said, err), string(want)) {
			t.Errorf("got %q, %v\nwant %s", said, err, want)
		}
	}
}

// Stale keeps a store from one run for the next.
type Stale struct{}

func (Stale) Do(ctx context.Context) (_ int, err error) {
	var kept Manager
	for i := 0; i < 2 && err == nil; i++ {
		err = Run(ctx, Ring(1), func(n *Node) error {
			if i == 0 {
				kept = n.Local()
			}
			Put(kept, "x", 1)
			return nil
		})
	}
	return 0, err
}

func TestAStoreEndsWithItsRun(t *testing.T) {
	if _, err := worktest.Ranks(t.Context(), Stale{}, 1); err == nil || !strings.Contains(err.Error(), "used after its Run") {
		t.Error(err)
	}
}
