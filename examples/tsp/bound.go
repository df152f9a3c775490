package main

import (
	"cmp"
	"math"
	"slices"
)

// This is Held and Karp's lower bound. A 1-tree spans all cities but the first, and joins that
// one by two edges. Every tour is a 1-tree, so none is shorter than the shortest of those. A
// penalty on a city's edges changes all tours alike, and pushes the tree toward being one.

// relaxation has the edges that a branch's choices require and forbid.
type relaxation struct {
	distances
	// bias is -Inf for a required edge, and +Inf for a forbidden one.
	bias     [][]float64
	required []int // for each city
}

func relax(d distances, choices []Choice) *relaxation {
	n := len(d)
	r := &relaxation{d, slices.Collect(slices.Chunk(make([]float64, n*n), n)), make([]int, n)}
	for _, c := range choices {
		bias := math.Inf(1)
		if c.Has {
			bias = -bias
			r.required[c.A]++
			r.required[c.B]++
		}
		r.bias[c.A][c.B] = bias
		r.bias[c.B][c.A] = bias
	}
	for a, row := range r.bias {
		for b := range row {
			if a == b || row[b] == 0 && max(r.required[a], r.required[b]) == 2 {
				row[b] = math.Inf(1)
			}
		}
	}
	return r
}

type oneTree struct {
	edges     [][2]int
	degrees   []int
	penalties []float64
	bound     float64 // +Inf if the choices leave no tree
}

// shortestTree is Prim's algorithm.
func (r *relaxation) shortestTree(penalties []float64) oneTree {
	n := len(penalties)
	t := oneTree{edges: make([][2]int, 0, n), degrees: make([]int, n), penalties: penalties}
	cost := func(a, b int) float64 { return float64(r.distances[a][b]) + penalties[a] + penalties[b] + r.bias[a][b] }
	add := func(a, b int) {
		t.edges = append(t.edges, [2]int{a, b})
		t.degrees[a]++
		t.degrees[b]++
		t.bound += float64(r.distances[a][b]) + max(r.bias[a][b], 0)
	}

	type outsider struct {
		city, nearest int
		cost          float64
	}
	outside := make([]outsider, n-2)
	for i := range outside {
		outside[i] = outsider{i + 2, 1, math.Inf(1)}
	}
	for latest := 1; len(outside) > 0; outside = outside[1:] {
		for i := range outside {
			if c := cost(latest, outside[i].city); c < outside[i].cost {
				outside[i].nearest = latest
				outside[i].cost = c
			}
			if outside[i].cost < outside[0].cost {
				outside[0], outside[i] = outside[i], outside[0]
			}
		}
		latest = outside[0].city
		add(latest, outside[0].nearest)
	}

	first, second := 0, 0
	for city := 1; city < n; city++ {
		if c := cost(0, city); c < cost(0, first) {
			first, second = city, first
		} else if c < cost(0, second) {
			second = city
		}
	}
	add(0, first)
	add(0, second)
	for city, degree := range t.degrees {
		t.bound += penalties[city] * float64(degree-2)
	}
	return t
}

// ascend tunes the penalties, and returns the tree with the highest bound, or one that is a tour.
func (r *relaxation) ascend(penalties []float64, toBeat float64) (best oneTree, hopeful bool) {
	n, clusters := len(r.distances), r.clusters()
	steps, stride, decay := 100, 1.0, 0.95
	if penalties == nil {
		penalties = make([]float64, n)
		steps = 2000
		stride = 2
		decay = 0.996
	}
	best.bound = math.Inf(-1)
	surplus := make([]float64, len(clusters))
	for range steps {
		t := r.shortestTree(penalties)
		// Lengths are whole numbers, and a tenth is far more than the rounding error.
		hopeful = t.bound <= toBeat-0.9
		if !hopeful || slices.Max(t.degrees) == 2 {
			return t, hopeful
		}
		if t.bound > best.bound {
			best = t
		}
		norm := 0.0
		for i, c := range clusters {
			edges := 0
			for _, city := range c.cities {
				edges += t.degrees[city] - 2
			}
			surplus[i] = 0.7*surplus[i] + 0.3*float64(edges) // single trees zigzag
			norm += c.moat * float64(edges*edges)
		}
		penalties = slices.Clone(penalties)
		stride *= decay
		for i, c := range clusters {
			for _, city := range c.cities {
				// Within limits, or rounding could swamp the bound.
				penalties[city] = max(min(penalties[city]+stride*(toBeat-best.bound)/norm*c.moat*surplus[i], 10*maxDistance), -10*maxDistance)
			}
		}
	}
	return best, true
}

func (t oneTree) neighbours(city int) (others []int) {
	for _, e := range t.edges {
		if e[0] == city || e[1] == city {
			others = append(others, e[0]+e[1]-city)
		}
	}
	return others
}

// tour returns nil unless the tree is one.
func (t oneTree) tour() []int {
	if slices.Max(t.degrees) > 2 {
		return nil
	}
	tour := []int{0, t.neighbours(0)[0]}
	for len(tour) < len(t.degrees) {
		both := t.neighbours(tour[len(tour)-1])
		tour = append(tour, both[0]+both[1]-tour[len(tour)-2])
	}
	return tour
}

// fork returns the city with the longest open edge among those that have too many, with the far ends of its open edges, the farthest first.
func (r *relaxation) fork(t oneTree) (city int, others []int) {
	for c, degree := range t.degrees {
		if degree <= 2 {
			continue
		}
		open := slices.DeleteFunc(t.neighbours(c), func(other int) bool { return r.bias[c][other] != 0 })
		slices.SortFunc(open, func(a, b int) int { return cmp.Compare(r.distances[c][b], r.distances[c][a]) })
		if others == nil || r.distances[c][open[0]] > r.distances[city][others[0]] {
			city, others = c, open
		}
	}
	return city, others
}
