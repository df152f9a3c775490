package guest

import (
	"context"
	"fmt"
	"testing"
)

// resultOf is a piece whose result has the type R.
type resultOf[R any] struct{}

func (resultOf[R]) Do(context.Context) (result R, err error) { return result, nil }

// listsForTwoJoins returns what a walk would give to the Joins of two neighbours, each of which has one result.
func listsForTwoJoins[R any](first, second R) (lists [2][]R) {
	s := &server{Host: Host{Context: context.Background()}}
	w := newWalk(s, &Kind[resultOf[R], R]{}, &Job{Mode: Run})
	w.stack = []frame[resultOf[R], R]{{parts: make([]resultOf[R], 2)}}
	for i, result := range []R{first, second} {
		w.push(w.top(), make([]resultOf[R], 1))
		w.top().done = append(w.top().done, result)
		lists[i] = w.top().done
		w.pop()
	}
	return lists
}

func TestAJoinsListIsReusedOnlyIfNoResultCanHoldIt(t *testing.T) {
	type tree struct {
		Size  int
		Parts []tree
	}
	if got := fmt.Sprint(listsForTwoJoins(tree{Size: 1}, tree{Size: 2})); got != "[[{1 []}] [{2 []}]]" {
		t.Errorf("the lists of results that may hold them are %s", got)
	}
	type tally struct{ Counts [2]int }
	lists := listsForTwoJoins(tally{}, tally{})
	if len(lists[1]) != 1 || &lists[0][0] != &lists[1][0] {
		t.Errorf("results of numbers alone got a new list, or a wrong one: %v", lists)
	}
}
