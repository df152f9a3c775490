package main

import (
	"fmt"
	"slices"

	"github.com/javelin/javelin/work/segment"
)

// route returns a closed walk through all nodes: always to the nearest that it has yet to visit, and at last back to the first.
func route(t segment.Topology) ([]int, error) {
	if len(t.Nodes) < 1 || len(t.Nodes) > 1024 {
		return nil, fmt.Errorf("the topology has %d nodes; give it 1 to 1024", len(t.Nodes))
	}
	neighbours, err := t.Neighbours()
	if err != nil {
		return nil, err
	}
	walk := []int{0}
	if len(t.Nodes) == 1 {
		return walk, nil
	}
	visited := make([]bool, len(t.Nodes))
	visited[0] = true
	for {
		missing := slices.Index(visited, false) // negative once only the way back is left
		at := walk[len(walk)-1]
		path := shortestPath(neighbours, at, func(rank int) bool { return !visited[rank] || missing < 0 && rank == 0 })
		if path == nil {
			return nil, fmt.Errorf("no path leads from node %q to node %q, so the token can't go round; add edges", t.Nodes[at], t.Nodes[max(missing, 0)])
		}
		walk = append(walk, path...)
		if missing < 0 {
			return walk[:len(walk)-1], nil
		}
		visited[path[len(path)-1]] = true
	}
}

// shortestPath returns the nodes after from, up to the nearest that is wanted, or nil.
func shortestPath(neighbours [][]segment.Neighbour, from int, wanted func(rank int) bool) []int {
	paths := map[int][]int{}
	for queue := []int{from}; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if paths[next.Rank] != nil {
				continue
			}
			paths[next.Rank] = append(slices.Clip(paths[queue[0]]), next.Rank)
			if wanted(next.Rank) {
				return paths[next.Rank]
			}
			if next.Rank != from {
				queue = append(queue, next.Rank)
			}
		}
	}
	return nil
}
