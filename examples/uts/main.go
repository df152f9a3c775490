// Uts walks a sample tree of the Unbalanced Tree Search benchmark, and prints its
// nodes, depth and leaves. Every node is a piece, and nothing tells how large a
// subtree is before it has been walked, so only stealing can balance the load.
package main

import (
	"context"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"math"
	"strings"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

// shape is a tree: its seed, and how many children a node has, given its depth
// and a number drawn evenly from [0, 1).
type shape struct {
	seed     uint32
	children func(depth int32, u float64) int
}

var trees = map[string]shape{
	"T1":  {19, geometric(10, 4)},
	"T1L": {29, geometric(13, 4)},
	"T3":  {42, binomial(2000, 0.124875, 8)},
	"T3L": {7, binomial(2000, 0.200014, 5)},
}

// tree is set by a flag, and flags travel: each slot sets its own copy.
var tree = trees["T1"]

func geometric(maxDepth int32, mean float64) func(int32, float64) int {
	scale := math.Log(1 - 1/(1+mean))
	return func(depth int32, u float64) int {
		if depth >= maxDepth {
			return 0
		}
		return min(int(math.Log(1-u)/scale), 100)
	}
}

func binomial(atRoot int, chance float64, elsewhere int) func(int32, float64) int {
	return func(depth int32, u float64) int {
		if depth == 0 {
			return atRoot
		} else if u < chance {
			return elsewhere
		}
		return 0
	}
}

// Node is a piece. Its state decides its whole subtree.
type Node struct {
	State [sha1.Size]byte
	Depth int32
}

// Tally describes a subtree.
type Tally struct{ Nodes, Depth, Leaves int64 }

func root() Node {
	return Node{State: sha1.Sum(binary.BigEndian.AppendUint32(make([]byte, 16), tree.seed))}
}

// Split returns the node's children.
func (n Node) Split(context.Context) ([]Node, error) {
	u := float64(binary.BigEndian.Uint32(n.State[16:])&math.MaxInt32) / (1 << 31)
	count := tree.children(n.Depth, u)
	if count == 0 {
		return nil, nil
	}
	children := make([]Node, count)
	var text [sha1.Size + 4]byte
	copy(text[:], n.State[:])
	for i := range children {
		binary.BigEndian.PutUint32(text[sha1.Size:], uint32(i))
		children[i] = Node{sha1.Sum(text[:]), n.Depth + 1}
	}
	return children, nil
}

// Do counts a leaf.
func (n Node) Do(context.Context) (Tally, error) { return Tally{1, int64(n.Depth), 1}, nil }

// Join counts a node above its children's subtrees.
func (Node) Join(_ context.Context, parts []Tally) (Tally, error) {
	sum := Tally{Nodes: 1}
	for _, p := range parts {
		sum = Tally{sum.Nodes + p.Nodes, max(sum.Depth, p.Depth), sum.Leaves + p.Leaves}
	}
	return sum, nil
}

func chooseTree(name string) error {
	chosen, ok := trees[strings.ToUpper(name)]
	if !ok {
		return errors.New("choose T1, T1L, T3 or T3L")
	}
	tree = chosen
	return nil
}

func main() {
	flag.Func("tree", "the `name` of the tree: T1 (the default), T1L, T3 or T3L", chooseTree)
	work.Register[Node]()
	client.Main(func(ctx context.Context, c *client.Client) error {
		t, err := client.Run(ctx, c, root())
		if err == nil {
			fmt.Println(t.Nodes, t.Depth, t.Leaves)
		}
		return err
	})
}
