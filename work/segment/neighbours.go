package segment

import (
	"cmp"
	"errors"
	"fmt"
)

// Neighbour is a node that another has an edge to.
type Neighbour struct {
	Name string
	// Labels are the labels of the edges that lead to it.
	Labels []string
	// Rank is its place in the topology's Nodes.
	Rank int
}

// outlook is what one node calls its neighbours.
type outlook struct {
	neighbours []Neighbour
	places     map[int]int // in neighbours, by rank
	names      map[string]meaning
}

// meaning is the neighbour that a name or a label stands for, and the edge that makes it so.
type meaning struct {
	rank      int
	edge      Edge
	ambiguous error
}

// outlooks returns the outlook of each node. Unless only is negative, it fills in just that node's.
// Two edges that are written from
// a node with one label are an error. A clash that comes only from the way back just spoils the label there.
func (t Topology) outlooks(only int) (all []outlook, err error) {
	all = make([]outlook, len(t.Nodes))
	seen := make(map[string]bool, len(t.Nodes))
	for _, name := range t.Nodes {
		if seen[name] {
			return nil, fmt.Errorf("the topology has two nodes named %q; rename one", name)
		}
		seen[name] = true
	}
	// Own names come first, since they always work, and then the labels as they are written.
	for pass := range 3 {
		for _, e := range t.Edges {
			if min(e.From, e.To) < 0 || max(e.From, e.To) >= len(all) {
				return nil, fmt.Errorf("the topology has an edge from node %d to node %d, and only %d nodes", e.From, e.To, len(all))
			}
			forth := only < 0 || e.From == only
			back := t.Undirected && (only < 0 || e.To == only)
			if forth && pass == 0 {
				all[e.From].meet(t, e, e.To)
			} else if forth && pass == 1 {
				err = cmp.Or(err, all[e.From].label(t, meaning{rank: e.To, edge: e}))
			}
			if back && pass == 0 {
				all[e.To].meet(t, e, e.From)
			} else if back && pass == 2 {
				_ = all[e.To].label(t, meaning{rank: e.From, edge: e}) // it is kept for whoever uses the label
			}
		}
	}
	return all, err
}

// meet adds a neighbour under its own name, unless it is known.
func (o *outlook) meet(t Topology, e Edge, rank int) {
	if o.places == nil {
		o.places = map[int]int{}
		o.names = map[string]meaning{}
	}
	if _, known := o.places[rank]; !known {
		o.places[rank] = len(o.neighbours)
		o.names[t.Nodes[rank]] = meaning{rank: rank, edge: e}
		o.neighbours = append(o.neighbours, Neighbour{Name: t.Nodes[rank], Rank: rank})
	}
}

// label adds an edge's label as a name for a neighbour. If the name is taken, it returns the clash.
func (o *outlook) label(t Topology, m meaning) error {
	label := m.edge.Label
	old, taken := o.names[label]
	switch {
	case label == "" || taken && old.rank == m.rank:
		return nil
	case !taken:
		n := &o.neighbours[o.places[m.rank]]
		o.names[label] = m
		n.Labels = append(n.Labels, label)
		return nil
	}
	err := fmt.Errorf("%q is ambiguous at node %q, which has the edges %s and %s; change a label",
		label, t.Nodes[m.edge.From+m.edge.To-m.rank], t.edgeText(old.edge), t.edgeText(m.edge))
	if label != t.Nodes[old.rank] && old.ambiguous == nil {
		old.ambiguous = err
		o.names[label] = old
	}
	return err
}

// Neighbours returns each node's neighbours, in the order of its edges. It fails if the topology can't run.
func (t Topology) Neighbours() ([][]Neighbour, error) {
	outlooks, err := t.outlooks(-1)
	if err != nil {
		return nil, err
	}
	all := make([][]Neighbour, len(outlooks))
	for i, o := range outlooks {
		all[i] = o.usable()
	}
	return all, nil
}

// usable returns the neighbours, without the labels that are ambiguous.
func (o outlook) usable() (neighbours []Neighbour) {
	for _, n := range o.neighbours {
		kept := Neighbour{Name: n.Name, Rank: n.Rank}
		for _, label := range n.Labels {
			if o.names[label].ambiguous == nil {
				kept.Labels = append(kept.Labels, label)
			}
		}
		neighbours = append(neighbours, kept)
	}
	return neighbours
}

// Ambiguities returns, joined, the errors that nodes would get from labels of undirected edges that clash on the way back.
func (t Topology) Ambiguities() error {
	outlooks, _ := t.outlooks(-1)
	var errs []error
	for _, o := range outlooks {
		for _, n := range o.neighbours {
			for _, label := range n.Labels {
				errs = append(errs, o.names[label].ambiguous)
			}
		}
	}
	return errors.Join(errs...)
}
