package main

import (
	"fmt"
	"testing"

	"github.com/javelin/javelin/work/segment"
	"github.com/javelin/javelin/work/worktest"
)

func TestTheTokenGoesRoundAnyTopology(t *testing.T) {
	for want, topology := range map[string]segment.Topology{
		"[0]": segment.Ring(1), "[0 1]": segment.Ring(2), "[0 1 2 3 4 5]": segment.Ring(6),
		"[0 1 3 1 0 2]": segment.Tree(4, 2), "[0 1 3 2]": segment.Mesh(2, 2),
	} {
		walk, err := route(topology)
		if fmt.Sprint(walk) != want {
			t.Fatalf("the route is %v, %v; want %s", walk, err, want)
		}
		r := Relay{topology, walk, 7, 100}
		tallies, err := worktest.Ranks(t.Context(), r, len(topology.Nodes))
		if err != nil || r.check(tallies) != nil || tallies[0].Seconds <= 0 {
			t.Errorf("%s: %v, %v", want, tallies, err)
		}
	}
}

func TestAOneWayStreetIsNamed(t *testing.T) {
	_, err := route(segment.Topology{Nodes: []string{"a", "b"}, Edges: []segment.Edge{{From: 0, To: 1}}})
	if got := fmt.Sprint(err); got != `no path leads from node "b" to node "a", so the token can't go round; add edges` {
		t.Error(got)
	}
}
