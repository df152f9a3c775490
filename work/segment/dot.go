//go:build !javelin_guest

package segment

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"

	"github.com/javelin/javelin/internal/protocol/plain"
)

// The limits on a file: its size in bytes, its edges, and the depth of its subgraphs.
const (
	maxFile    = 16 << 20
	maxEdges   = 1 << 21
	maxNesting = 100
)

// ReadDOT reads a file in Graphviz's language. Its nodes are in the order in which it first names them.
func ReadDOT(path string) (t Topology, err error) {
	f, err := os.Open(path)
	if err != nil {
		return t, err
	}
	defer f.Close()
	t, err = readDOT(f)
	if err != nil {
		return Topology{}, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func readDOT(r io.Reader) (Topology, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(transform.Nop))
	text, err := io.ReadAll(io.LimitReader(decoded, maxFile+1))
	if len(text) > maxFile {
		return Topology{}, errors.New("it is over the limit of 16 MiB; leave out attributes that only serve the drawing")
	}
	if err != nil {
		return Topology{}, err
	}
	return parseDOT(string(text))
}

func parseDOT(text string) (Topology, error) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n"
	if strings.TrimSpace(text) == "" {
		return Topology{}, errors.New("it is empty; write a graph in it, such as digraph { a -> b }")
	}
	text, err := inUTF8(text)
	if err != nil {
		return Topology{}, err
	}
	file, err := dot.ParseString(text)
	if err != nil {
		return Topology{}, syntaxError(text, err)
	}
	if len(file.Graphs) != 1 {
		return Topology{}, fmt.Errorf("it has %d graphs; keep one", len(file.Graphs))
	}
	g := file.Graphs[0]
	b := builder{Topology: Topology{Undirected: !g.Directed}, strict: g.Strict, ranks: map[string]int{}, pairs: map[pair]int{}}
	b.statements(g.Stmts, &scope{})
	if errors.Is(b.err, errWrongEdge) {
		return Topology{}, wrongEdge(text, "--")
	}
	if b.err == nil {
		_, b.err = b.outlooks(-1)
	}
	return b.Topology, b.err
}

// declaresLatin1 matches the attribute charset, with each name that Graphviz has for that encoding.
var declaresLatin1 = regexp.MustCompile(`\bcharset"?\s*=\s*"?(?i:latin-?1|l1|iso[-_]?8859-1|iso-ir-100)\b`)

// inUTF8 converts a file that declares Latin-1. One that is UTF-8 in spite of that has been saved again since.
func inUTF8(text string) (string, error) {
	for i, line := range strings.Split(text, "\n") {
		if utf8.ValidString(line) {
			continue
		}
		if declaresLatin1.MatchString(text) {
			return charmap.ISO8859_1.NewDecoder().String(text)
		}
		return "", fmt.Errorf("line %d is not UTF-8; save the file in that encoding, or declare charset=latin1", i+1)
	}
	return text, nil
}

func syntaxError(text string, err error) error {
	if strings.HasPrefix(err.Error(), "undirected graph") {
		return wrongEdge(text, "->")
	}
	if at := regexp.MustCompile(`(?s)^(\d+):(\d+): error: (.*)`).FindStringSubmatch(err.Error()); at != nil {
		inWords := strings.NewReplacer("graphx", "graph", "␚", "the file's end", `got: ","`, `got ",": write a list of nodes as {a b}`)
		return fmt.Errorf("line %s, column %s: syntax error: %s", at[1], at[2], plain.Line(inWords.Replace(at[3]), 200))
	}
	return err
}

var errWrongEdge = errors.New("a digraph's edges are written ->, and a graph's --")

// wrongEdge returns errWrongEdge with the line of the first such operator, which the parser's tree doesn't record.
func wrongEdge(text, operator string) error {
	// Strings and comments match too, so that the operators inside them don't.
	tokens := regexp.MustCompile(`(?s:"(?:\\.|[^"\\])*"|/\*.*?\*/|<[^<>]*>)|(?://|#).*|--|->`)
	for _, at := range tokens.FindAllStringIndex(text, -1) {
		if text[at[0]:at[1]] == operator {
			return fmt.Errorf("line %d: syntax error: %w", 1+strings.Count(text[:at[0]], "\n"), errWrongEdge)
		}
	}
	return errWrongEdge
}

func unquoted(id string) string {
	switch {
	case strings.HasPrefix(id, `"`):
		return strings.NewReplacer(`\\`, `\\`, `\"`, `"`).Replace(id[1 : len(id)-1])
	case strings.HasPrefix(id, "<"):
		return id[1 : len(id)-1]
	}
	return id
}

// builder walks the parser's tree as Graphviz would.
type builder struct {
	Topology
	strict bool
	ranks  map[string]int
	pairs  map[pair]int // the places of edges that can be named again
	err    error
}

// pair identifies an edge of a strict graph, or one that has a key.
type pair struct {
	from, to int
	key      string
}

// scope is a graph or a subgraph. One with a name can be opened again.
type scope struct {
	parent *scope
	depth  int
	label  *string // for edges that give none
	nodes  []int
	has    map[int]bool
	named  map[string]*scope
}

func (s *scope) defaultLabel() string {
	for ; s != nil; s = s.parent {
		if s.label != nil {
			return *s.label
		}
	}
	return ""
}

// attribute returns nil if there is none of that name.
func attribute(attrs []*ast.Attr, name string) (value *string) {
	for _, a := range attrs {
		if unquoted(a.Key) == name {
			value = new(unquoted(a.Val))
		}
	}
	return value
}

func (b *builder) statements(all []ast.Stmt, in *scope) {
	for i := 0; i < len(all) && b.err == nil; i++ {
		switch s := all[i].(type) {
		case *ast.NodeStmt:
			b.vertex(s.Node, in)
		case *ast.Subgraph:
			b.vertex(s, in)
		case *ast.AttrStmt:
			if label := attribute(s.Attrs, "label"); s.Kind == ast.EdgeKind && label != nil {
				in.label = label
			}
		case *ast.EdgeStmt:
			b.chain(s, in)
		}
	}
}

// vertex returns the nodes that one end of an edge stands for.
func (b *builder) vertex(v ast.Vertex, in *scope) []int {
	sub, isSubgraph := v.(*ast.Subgraph)
	if !isSubgraph {
		return []int{b.node(unquoted(v.(*ast.Node).ID), in)}
	}
	inner := in.named[unquoted(sub.ID)]
	if inner == nil || sub.ID == "" {
		inner = &scope{parent: in, depth: in.depth + 1}
		if in.named == nil {
			in.named = map[string]*scope{}
		}
		in.named[unquoted(sub.ID)] = inner
	}
	if inner.depth > maxNesting {
		b.err = fmt.Errorf("its subgraphs are nested over %d deep; flatten them", maxNesting)
	}
	b.statements(sub.Stmts, inner)
	return slices.Clip(inner.nodes)
}

func (b *builder) node(name string, in *scope) int {
	rank, known := b.ranks[name]
	if !known {
		rank = len(b.Nodes)
		b.Nodes = append(b.Nodes, name)
		b.ranks[name] = rank
	}
	for ; in.parent != nil && !in.has[rank]; in = in.parent {
		if in.has == nil {
			in.has = map[int]bool{}
		}
		in.has[rank] = true
		in.nodes = append(in.nodes, rank)
	}
	return rank
}

func (b *builder) chain(s *ast.EdgeStmt, in *scope) {
	tails := b.vertex(s.From, in)
	for step := s.To; step != nil && b.err == nil; step = step.To {
		heads := b.vertex(step.Vertex, in)
		switch {
		case step.Directed == b.Undirected:
			b.err = errWrongEdge
		case len(heads) > 0 && len(tails) > (maxEdges-len(b.Edges))/len(heads):
			b.err = fmt.Errorf("it has over %d edges, the limit", maxEdges)
		}
		for i := 0; b.err == nil && i < len(tails)*len(heads); i++ {
			b.edge(Edge{tails[i/len(heads)], heads[i%len(heads)], in.defaultLabel()}, s.Attrs)
		}
		tails = heads
	}
}

func (b *builder) edge(e Edge, attrs []*ast.Attr) {
	id, key := pair{from: e.From, to: e.To}, attribute(attrs, "key")
	if b.Undirected {
		id = pair{from: min(e.From, e.To), to: max(e.From, e.To)}
	}
	if key != nil && !b.strict {
		id.key = "=" + *key
	}
	place, repeated := b.pairs[id]
	if !repeated {
		place = len(b.Edges)
		b.Edges = append(b.Edges, e)
		if b.strict || key != nil {
			b.pairs[id] = place
		}
	}
	if label := attribute(attrs, "label"); label != nil {
		b.Edges[place].Label = *label
	}
}
