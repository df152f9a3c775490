// Package segment is for dataflow programs: code segments that run when their data segments have arrived.
//
// Each rank of client.Ranks calls [Run], and is then a node of a [Topology]. A node keeps queues of
// values under keys, and can read and write its neighbours' too. It runs one code segment at a
// time, so they can share variables. Package group's rules for ranks hold.
//
// No call here returns an error. A mistake ends Run with one, once the running segment has returned.
package segment

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/work/group"
)

// Node is the caller's place in a topology. Only its code segments may use it.
type Node struct {
	topology Topology
	rank     int
	outlook  outlook

	queues  map[string]*queue
	awaited map[uint64]awaited // by the read's ID
	reads   uint64             // made so far, which gives them their IDs
	ready   []*code
	outbox  []addressed
	scratch bytes.Buffer

	finished bool  // Finish has been called
	ended    bool  // Run has returned
	err      error // the first mistake
}

type requestKind uint8

const (
	writes requestKind = iota
	reads
	answers
)

// request is what one node asks of another, or of itself.
type request struct {
	_      struct{} `cbor:",toarray"`
	Kind   requestKind
	Key    string
	Update bool
	Item   item
	Read   read
}

type addressed struct {
	to int
	request
}

// Name is the node's name in the topology.
func (n *Node) Name() string { return n.topology.Nodes[n.rank] }

// Rank is the node's place in the topology's Nodes.
func (n *Node) Rank() int { return n.rank }

// Neighbours lists the nodes that this one has an edge to.
func (n *Node) Neighbours() []Neighbour { return n.outlook.usable() }

// Local returns the node's own store.
func (n *Node) Local() Manager { return Manager{n, n.rank} }

// Remote returns a neighbour's store, by the label of the edge to it, or by its own name.
func (n *Node) Remote(name string) Manager {
	m, ok := n.outlook.names[name]
	if !ok {
		var known []string
		for _, neighbour := range n.Neighbours() {
			known = append(known, neighbour.Name)
			known = append(known, neighbour.Labels...)
		}
		n.fail(fmt.Errorf("it has no neighbour %.64q; it knows %s", name, plain.Cut(fmt.Sprintf("%q", known), 400)))
	}
	n.fail(m.ambiguous)
	return Manager{n, m.rank}
}

// Finish says that the work is done once nothing more can happen, even if segments on any node still wait for data.
func (n *Node) Finish() { n.finished = true }

func (n *Node) fail(err error) { n.err = cmp.Or(n.err, err) }

const stale = "a Node, Manager or Input of package segment is used after its Run; take them from the node that this Run gives"

func (n *Node) request(to int, r request) {
	switch {
	case n.ended:
		panic(stale)
	case len(r.Key) > maxKey:
		n.fail(fmt.Errorf("the key %.64q is over the limit of %d bytes", r.Key, maxKey))
	case n.err != nil:
	case to == n.rank:
		n.serve(r)
	default:
		n.outbox = append(n.outbox, addressed{to, r})
	}
}

func (n *Node) serve(r request) {
	if r.Kind == answers {
		n.arrive(r.Read.ID, r.Item)
		return
	}
	q := n.queues[r.Key]
	if q == nil {
		q = &queue{}
		n.queues[r.Key] = q
	}
	if r.Kind == writes {
		q.write(r.Item, r.Update, n.answer)
		return
	}
	it, found := q.read(r.Read)
	if found {
		n.answer(r.Read, it)
	}
}

func (n *Node) answer(r read, it item) {
	n.request(r.Reader, request{Kind: answers, Item: it, Read: r})
}

// Run makes the calling rank a node, with first as its first code segment. All the job's ranks call it.
//
// It returns when no node can do anything more. That is an error, with a list, if segments still wait
// and no node has called [Node.Finish]. The stores end with it. Ranks may make a checkpoint between two Runs.
func Run(ctx context.Context, t Topology, first func(*Node) error) error {
	world, err := group.World(ctx)
	if err != nil {
		return err
	}
	if len(t.Nodes) != world.Size() {
		return fmt.Errorf("the topology has %d nodes, and the job %d ranks; start it with len(topology.Nodes)", len(t.Nodes), world.Size())
	}
	outlooks, err := t.outlooks(world.Rank())
	if err != nil {
		return err
	}
	n := &Node{
		topology: t,
		rank:     world.Rank(),
		outlook:  outlooks[world.Rank()],
		queues:   map[string]*queue{},
		awaited:  map[uint64]awaited{},
	}
	defer func() { n.ended = true }()
	n.Go(func() error { return first(n) })
	if err := (&loop{Node: n, own: ranks.Of(ctx)}).run(); err != nil {
		return fmt.Errorf("node %q: %w", n.Name(), err)
	}
	return n.conclude(world)
}

// conclude tells a finished run from a stuck one.
func (n *Node) conclude(world *group.Group) error {
	const most = 20
	const finished, waiting = 0, 1 // places in counts, which count nodes
	counts := []int{finished: 0, waiting: min(len(n.awaited), 1)}
	if n.finished {
		counts[finished] = 1
	}
	counts, err := group.Allreduce(world, counts, group.Sum)
	if err != nil || counts[finished] > 0 || counts[waiting] == 0 {
		return err
	}
	waits, err := group.Allgather(world, []string{n.waits()})
	if err != nil {
		return err
	}
	waits = slices.DeleteFunc(waits, func(text string) bool { return text == "" })
	if len(waits) > most {
		waits = append(waits[:most], fmt.Sprintf("and %d more nodes", len(waits)-most))
	}
	return fmt.Errorf("no code segment can run, and nothing is on its way: %s. If the work is done, call Finish on any node", strings.Join(waits, "; "))
}

func (n *Node) oldestReads(most int) (ids []uint64) {
	for id := range n.awaited {
		ids = append(ids, id)
		for i := len(ids) - 1; i > 0 && ids[i] < ids[i-1]; i-- {
			ids[i], ids[i-1] = ids[i-1], ids[i]
		}
		ids = ids[:min(len(ids), most)]
	}
	return ids
}

// waits words what the node's segments wait for, if anything.
func (n *Node) waits() string {
	const most = 4
	var reads []string
	for _, id := range n.oldestReads(most) {
		a := n.awaited[id]
		s := a.sources[a.place]
		text := fmt.Sprintf("peek at %.40q", s.key)
		if s.take {
			text = fmt.Sprintf("take %.40q", s.key)
		}
		if s.rank != n.rank {
			text += fmt.Sprintf(" of node %.40q", n.topology.Nodes[s.rank])
		}
		if s.after > 0 {
			text += fmt.Sprint(" after index ", s.after)
		}
		reads = append(reads, text)
	}
	if len(n.awaited) > most {
		reads = append(reads, fmt.Sprintf("make %d more reads", len(n.awaited)-most))
	}
	if reads == nil {
		return ""
	}
	return fmt.Sprintf("node %.40q waits to %s", n.Name(), strings.Join(reads, ", and to "))
}
