// Tsp finds the shortest tour of the cities in a TSPLIB file, and prints its length
// and then its order. It shows a shared bound, and an input that each slot decodes once.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/client"
	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/resource"
)

var picture = flag.String("o", "", "an SVG `file` to draw the tour in")

// solve returns the shortest tour. search runs the job, so that a test can do that with no network.
func solve(ctx context.Context, d distances, search func(Branch, resource.Binding) error) (tour []int, err error) {
	tour = goodTour(d)
	if len(d) > 3 {
		input, err := resource.Upload(ctx, d.reader())
		if err != nil {
			return nil, err
		}
		if err := search(Branch{Distances: input}, shortest.Min(new(float64(d.length(tour))), &tour)); err != nil {
			return nil, err
		}
	}
	// One form for each tour: from the first city, toward the lower of its neighbours.
	first := slices.Index(tour, 0)
	tour = slices.Concat(tour[first:], tour[:first])
	if len(tour) > 2 && tour[1] > tour[len(tour)-1] {
		slices.Reverse(tour[1:])
	}
	return tour, nil
}

func run(ctx context.Context, c *client.Client) error {
	if flag.NArg() != 1 {
		return errors.New("give one TSPLIB file, after any flags: tsp [-o tour.svg] FILE")
	}
	p, err := readFile(flag.Arg(0))
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(*picture)); err != nil {
		return fmt.Errorf("-o: %w", err) // before a search that may be long
	}
	tour, err := solve(ctx, p.distances, func(root Branch, bound resource.Binding) error {
		_, err := client.Run(ctx, c, root, client.Share(bound))
		return err
	})
	if err != nil {
		return err
	}
	names := make([]string, len(tour))
	for i, city := range tour {
		names[i] = fmt.Sprint(city + 1)
	}
	fmt.Printf("%d\n%s\n", p.distances.length(tour), strings.Join(names, " "))
	if *picture == "" {
		return nil
	}
	return os.WriteFile(*picture, draw(p.places, tour), 0o666)
}

func main() {
	work.Register[Branch]()
	client.Main(run)
}
