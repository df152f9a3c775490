// Kmeans clusters the points of a CSV file, or random ones, and prints each cluster's
// size and centre. It shows many short jobs over one large input, which is uploaded once.
package main

import (
	"context"
	"encoding/csv"
	"errors"
	"flag"
	"fmt"
	"os"
	"strconv"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
)

var (
	k          = flag.Int("k", 8, "the number of clusters")
	iterations = flag.Int("iterations", 50, "the most passes over the points")
	tolerance  = flag.Float64("tolerance", 1e-6, "stop when a pass lowers the squared error by less than this share; 0 never does")
	count      = flag.Int64("points", 1_000_000, "with no file, how many random points to make")
	dimensions = flag.Int("dimensions", 8, "with no file, the coordinates of each")
	headings   = flag.String("headings", "", "yes or no: whether the file's first row has headings, where that can't be told")
)

// cluster is Lloyd's algorithm. run runs a job, so that a test can do that with no network.
func cluster(pass Pass, run func(Pass) (Totals, error)) (totals Totals, passes int, err error) {
	for settled := false; passes < *iterations && !settled; passes++ {
		last := totals.Error
		totals, err = run(pass)
		if err != nil {
			return totals, passes, err
		}
		pass.Centres = totals.centres(pass.Centres)
		settled = passes > 0 && *tolerance > 0 && last-totals.Error <= *tolerance*last
	}
	return totals, passes, nil
}

func run(ctx context.Context, c *client.Client) error {
	if *k < 1 || *k > maxClusters || *iterations < 1 || *count < 1 || *dimensions < 1 || *dimensions > maxDimensions {
		return fmt.Errorf("-k must be 1 to %d, -dimensions 1 to %d, and -iterations and -points at least 1", maxClusters, maxDimensions)
	}
	if *headings != "" && *headings != "yes" && *headings != "no" {
		return errors.New("-headings must be yes or no")
	}
	file := table{headings: *headings}
	source := randomPoints(*count, *dimensions, *k)
	if flag.NArg() > 1 {
		return errors.New("give at most one file, after any flags: kmeans [-k 8] [FILE]")
	} else if flag.NArg() == 1 {
		source = file.filePoints(flag.Arg(0))
	}
	first, err := upload(ctx, source, *k)
	if err != nil {
		return err
	}
	for _, note := range file.notes {
		fmt.Fprintln(os.Stderr, note)
	}
	totals, passes, err := cluster(first, func(p Pass) (Totals, error) { return client.Run(ctx, c, p) })
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "passes: %d; mean squared distance: %.6g\n", passes, totals.Error/float64(first.Hi))

	names := file.names
	for len(names) < len(first.Centres[0]) { // random points have none
		names = append(names, nameOf("", len(names)+1))
	}
	rows := [][]string{append([]string{"size"}, names...)}
	for i, centre := range totals.centres(first.Centres) {
		row := []string{fmt.Sprint(totals.Sizes[i])}
		for _, x := range centre {
			row = append(row, strconv.FormatFloat(x, 'g', 7, 64))
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(os.Stdout).WriteAll(rows)
}

func main() {
	work.Register[Pass]()
	client.Main(run)
}
