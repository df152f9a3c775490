package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/javelin/javelin/internal/protocol/plain"
)

func seconds(n int64) string { return (time.Duration(n) * time.Second).String() }

func table[T any](rows []T, none, header string, cellsOf func(T) []string) {
	if len(rows) == 0 {
		header = none
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	defer w.Flush()
	fmt.Fprintln(w, header)
	for _, row := range rows {
		cells := cellsOf(row)
		for i := range cells {
			cells[i] = plain.Line(cells[i], 200)
		}
		fmt.Fprintln(w, strings.Join(cells, "\t"))
	}
}

func printJSON[T any](value T) error {
	out := json.NewEncoder(os.Stdout)
	out.SetIndent("", "  ")
	return out.Encode(value)
}
