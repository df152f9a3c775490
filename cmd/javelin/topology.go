package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/work/segment"
)

func topologyCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "topology FILE",
		Short: "Check a Graphviz DOT file, and list each node's neighbours",
		Args:  cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			t, err := segment.ReadDOT(args[0])
			if err != nil {
				return err
			}
			all, err := t.Neighbours()
			if err != nil {
				return err
			}
			out := bufio.NewWriter(os.Stdout)
			fmt.Fprintf(out, "%d nodes, %d edges\n", len(t.Nodes), len(t.Edges))
			for i, neighbours := range all {
				fmt.Fprintln(out, strings.TrimSpace(shown(t.Nodes[i])+": "+listed(neighbours)))
			}
			err = out.Flush()
			if doubts := t.Ambiguities(); doubts != nil {
				fmt.Fprintln(os.Stderr, "javelin: an undirected edge's label holds both ways, so these can't be used:\n"+plain.Text(doubts.Error()))
			}
			if len(t.Nodes) < 1 || len(t.Nodes) > limit.Ranks {
				fmt.Fprintf(os.Stderr, "javelin: a job has 1 to %d nodes, so this topology can't run\n", limit.Ranks)
			}
			return err
		},
	}
}

func listed(neighbours []segment.Neighbour) string {
	texts := make([]string, len(neighbours))
	for i, n := range neighbours {
		texts[i] = shown(n.Name)
		for _, label := range n.Labels {
			texts[i] += " as " + shown(label)
		}
	}
	return strings.Join(texts, ", ")
}

// shown quotes a name that could be misread, or could act on a terminal.
func shown(name string) string {
	if quoted := strconv.Quote(name); name == "" || len(quoted) != len(name)+2 || strings.ContainsAny(name, " ,:") {
		return quoted
	}
	return name
}
