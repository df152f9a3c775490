//go:build !javelin_guest

package segment

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func sketch(t Topology) string {
	all, err := t.Neighbours()
	text := fmt.Sprint(len(t.Edges), " edges")
	for i, neighbours := range all {
		text += "; " + t.Nodes[i] + ":"
		for _, n := range neighbours {
			text += " " + strings.Join(append([]string{n.Name}, n.Labels...), "=")
		}
	}
	return fmt.Sprint(text, " ", err)
}

var samples = map[string]string{
	`digraph { a -> "b" -> <a>; "a":p:n -> c:s }`:                                         "3 edges; a: b c; b: a; c:",
	"GRAPH g {\r\n a -- b [label=x] // c -- d\r /* e */\r# f\r}":                          "1 edges; a: b=x; b: a=x",
	`digraph { c -> {a b} -> subgraph s {d; {e}} }`:                                       "6 edges; c: a b; a: d e; b: d e; d:; e:",
	`digraph { subgraph s {a} subgraph s {b} c -> subgraph s {} }`:                        "2 edges; a:; b:; c: a b",
	`digraph { a -> b; a -> b [label=x]; a -> a [label=me] }`:                             "3 edges; a: b=x a=me; b:",
	`strict graph { a -- b [label=x]; b -- a [label=y]; a -- b }`:                         "1 edges; a: b=y; b: a=y",
	`digraph { edge [label=x] a -> b {edge [label=y] a -> c} b -> c; c -> a [label=""] }`: "4 edges; a: b=x c=y; b: c=x; c: a",
	`digraph { label=x; node [label=y]; "say \"hi\"" -> -1.5; é }`:                        `1 edges; say "hi": -1.5; -1.5:; é:`,
	`graph { a -- b -- c [label=on] }`:                                                    "2 edges; a: b=on; b: a c; c: b=on",
	`digraph { a -> b [label=b] }`:                                                        "1 edges; a: b; b:",
	`digraph { a -> b [key=k]; a -> b [key=k label=x]; a -> b }`:                          "2 edges; a: b=x; b:",
	`digraph {}`: "0 edges",
}

func TestDOTAsGraphvizReadsIt(t *testing.T) {
	for text, want := range samples {
		path := filepath.Join(t.TempDir(), "a.gv")
		if err := os.WriteFile(path, []byte("\ufeff"+text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := ReadDOT(path); err != nil || sketch(got) != want+" <nil>" {
			t.Errorf("%s\n got %s, %v\nwant %s", text, sketch(got), err, want)
		}
	}
}

func TestAFileThatDeclaresLatin1(t *testing.T) {
	want, err := parseDOT(`graph { "café" -- b }`)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"graph { charset=latin1; \"caf\xe9\" -- b }",
		"graph { caf\xe9 -- b; graph [charset = \"ISO-8859-1\"] }",
		"graph { charset=latin1; café -- b }",
	} {
		if got, err := parseDOT(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
}

func TestBadDOTIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":      "it is empty",
		" \r\n": "it is empty",
		"graph { charset=\"iso-8859-15\"; \xa4 }":                      "line 1 is not UTF-8",
		"digraph {\r\n a -> b\r\n c -> ;\r\n}":                         "line 3, column 7: syntax error",
		"graph {\n \"->\" // ->\n a -> b }":                            "line 3: syntax error: a digraph's edges are written ->",
		"digraph {\n a -> b\n b -- a }":                                "line 3: syntax error",
		"graph {\n caf\xe9 }":                                          "line 2 is not UTF-8",
		"graph { a, b -- c }":                                          "write a list of nodes as {a b}",
		"graph {};":                                                    "the file's end",
		"graph {} graph {}":                                            "it has 2 graphs",
		"digraph { a -> {b c} [label=x] }":                             `"x" is ambiguous at node "a", which has the edges "a" -> "b" [label="x"] and "a" -> "c" [label="x"]`,
		"digraph { a -> b [label=c] a -> c }":                          `"c" is ambiguous at node "a", which has the edges "a" -> "c" and "a" -> "b" [label="c"]`,
		"graph " + strings.Repeat("{", 200) + strings.Repeat("}", 200): "nested over 100 deep",
	} {
		if _, err := parseDOT(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.50q gave %v, want %s", text, err, want)
		}
	}
}

func TestReadyMadeTopologies(t *testing.T) {
	for want, topology := range map[string]Topology{
		"6 edges; 0: 1=next 2=previous; 1: 0=previous 2=next; 2: 1=previous 0=next":           Ring(3),
		"6 edges; 0: 1=child0 2=child1; 1: 0=parent 3=child0; 2: 0=parent; 3: 1=parent":       Tree(4, 2),
		"8 edges; 0: 1=east 2=south; 1: 0=west 3=south; 2: 0=north 3=east; 3: 1=north 2=west": Mesh(2, 2),
		"6 edges; client: 0 1; 0: 1=east client; 1: 0=west client":                            Mesh(1, 2).WithClient(),
	} {
		if again, err := parseDOT(topology.DOT()); sketch(topology) != want+" <nil>" || !reflect.DeepEqual(again, topology) {
			t.Errorf("got %s, and from its DOT %s, %v\nwant %s", sketch(topology), sketch(again), err, want)
		}
	}
}

// The counts are Graphviz's own, by gc -n -e. Its sample files are not ours to ship.
func TestGraphvizsSamples(t *testing.T) {
	folder := os.Getenv("GRAPHVIZ_SAMPLES")
	if folder == "" {
		t.Skip("set GRAPHVIZ_SAMPLES to a folder of them")
	}
	for name, want := range map[string][2]int{
		"process": {10, 13}, "ER": {12, 12}, "Petersen": {10, 15}, "clust4": {10, 13}, "records": {7, 7}, "tree": {9, 8}, "world": {48, 69}, "fsm": {9, 14},
	} {
		if got, err := ReadDOT(filepath.Join(folder, name+".gv")); [2]int{len(got.Nodes), len(got.Edges)} != want {
			t.Errorf("%s has %d nodes and %d edges, %v; want %v", name, len(got.Nodes), len(got.Edges), err, want)
		}
	}
}

func FuzzParseDOT(f *testing.F) {
	for text := range samples {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// Some names with a backslash have no spelling in DOT.
		if first, err := parseDOT(text); err == nil && !strings.Contains(text, `\`) {
			if again, err := parseDOT(first.DOT()); !reflect.DeepEqual(first, again) {
				t.Errorf("%v came back as %v, %v", first, again, err)
			}
		}
	})
}
