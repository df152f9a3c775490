package segment

import (
	"fmt"
	"strings"
)

// Topology is a graph with a node on each vertex. Nodes[i] runs as rank i.
type Topology struct {
	Nodes      []string
	Edges      []Edge
	Undirected bool
}

// Edge makes To a neighbour of From, which may also call it by Label. From and To are places in Nodes.
type Edge struct {
	From, To int
	Label    string
}

func numbered(nodes int) (t Topology) {
	for i := range nodes {
		t.Nodes = append(t.Nodes, fmt.Sprint(i))
	}
	return t
}

func (t *Topology) link(a, b int, forth, back string) {
	t.Edges = append(t.Edges, Edge{a, b, forth}, Edge{b, a, back})
}

// Ring has the nodes "0", "1" and so on, each with a "next" and a "previous".
func Ring(nodes int) Topology {
	t := numbered(nodes)
	for i := range nodes {
		t.link(i, (i+1)%nodes, "next", "previous")
	}
	return t
}

// Tree is filled level by level from its root, "0". A node has a "parent", and up to fanout of "child0", "child1" and so on.
func Tree(nodes, fanout int) Topology {
	fanout = max(fanout, 1)
	t := numbered(nodes)
	for i := 1; i < nodes; i++ {
		t.link((i-1)/fanout, i, fmt.Sprint("child", (i-1)%fanout), "parent")
	}
	return t
}

// Mesh is numbered row by row. A node has a "north", "east", "south" and "west", unless it is at that edge.
func Mesh(rows, columns int) Topology {
	t := numbered(max(rows, 0) * max(columns, 0))
	for i := range t.Nodes {
		if (i+1)%columns != 0 {
			t.link(i, i+1, "east", "west")
		}
		if i+columns < len(t.Nodes) {
			t.link(i, i+columns, "south", "north")
		}
	}
	return t
}

// WithClient returns t with one more node, "client", which is rank 0 and the neighbour of all. It is for client.Member.
func (t Topology) WithClient() Topology {
	with := Topology{Nodes: append([]string{"client"}, t.Nodes...), Undirected: t.Undirected}
	for _, e := range t.Edges {
		with.Edges = append(with.Edges, Edge{e.From + 1, e.To + 1, e.Label})
	}
	for i := range t.Nodes {
		with.Edges = append(with.Edges, Edge{From: 0, To: i + 1})
		if !t.Undirected {
			with.Edges = append(with.Edges, Edge{From: i + 1, To: 0})
		}
	}
	return with
}

func quoted(name string) string {
	// DOT has no way to quote a backslash before a quote, but takes that in angle brackets.
	if strings.Contains(name+`"`, `\"`) || strings.Contains(name, "\\\n") {
		return "<" + name + ">"
	}
	return `"` + strings.ReplaceAll(name, `"`, `\"`) + `"`
}

func (t Topology) edgeText(e Edge) string {
	text := quoted(t.Nodes[e.From]) + " -> " + quoted(t.Nodes[e.To])
	if t.Undirected {
		text = quoted(t.Nodes[e.From]) + " -- " + quoted(t.Nodes[e.To])
	}
	if e.Label != "" {
		text += " [label=" + quoted(e.Label) + "]"
	}
	return text
}

// DOT returns t in Graphviz's language.
func (t Topology) DOT() string {
	var text strings.Builder
	if !t.Undirected {
		text.WriteString("di")
	}
	text.WriteString("graph {\n")
	for _, name := range t.Nodes {
		text.WriteString("\t" + quoted(name) + "\n")
	}
	for _, e := range t.Edges {
		text.WriteString("\t" + t.edgeText(e) + "\n")
	}
	return text.String() + "}\n"
}
