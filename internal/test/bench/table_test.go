//go:build linux

package bench

import (
	"fmt"
	"math"
	"os"
	"strconv"
	"testing"
	"text/tabwriter"
)

// row is one figure of the table that ends a run.
type row struct {
	name    string
	javelin float64
	peers   [len(peerNames)]string
	// The target is one of these. Both are zero if there is none, and NaN if its peer wasn't run.
	atLeast, atMost float64
}

var table []row

func record(b *testing.B, r row) {
	b.ReportMetric(0, "ns/op")
	b.Logf("%s: %s", r.name, digits(r.javelin)) // for a run that is cut short
	table = append(table, r)
}

func (r row) verdict() string {
	bound, sign, met := r.atMost, "<=", r.javelin <= r.atMost
	if r.atLeast != 0 {
		bound = r.atLeast
		sign = ">="
		met = r.javelin >= r.atLeast
	}
	switch {
	case bound == 0 || math.IsNaN(bound):
		return "\t"
	case met:
		return fmt.Sprintf("%s %s\tmet", sign, digits(bound))
	}
	return fmt.Sprintf("%s %s\tMISSED", sign, digits(bound))
}

// digits keeps three of them, without an exponent.
func digits(value float64) string {
	rounded, _ := strconv.ParseFloat(fmt.Sprintf("%.3g", value), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func printTable() {
	if len(table) == 0 {
		return
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nfigure\tJavelin\tMPI\tRay\tDask\ttarget\t")
	for _, r := range table {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\n", r.name, digits(r.javelin), r.peers[0], r.peers[1], r.peers[2], r.verdict())
	}
	_ = w.Flush() // to a terminal
}
