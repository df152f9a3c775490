package sim

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/work/resource"
)

// In a Tree that Shares, each leaf adds one to two of three counters, and offers its score.
const (
	counters = resource.Array[int]("counters")
	best     = resource.Bound[int]("best")
)

func score(leaf int) float64 { return float64(leaf * 7919 % 1009) }

func declare() (port.List, error) {
	return port.Bindings{counters.Bind(make([]int, 3)), best.Min(new(math.Inf(1)), new(int))}.Declare()
}

// count locks in any order, so leaves do deadlock.
func count(ctx context.Context, w *world) error {
	for _, i := range w.rand.Perm(3)[:2] {
		n, err := counters.Lock(ctx, i)
		if err != nil {
			return err
		}
		*n++
	}
	return nil
}

// checkValues requires of a job's resources exactly what its sound leaves have done.
func checkValues(p *program, values []lease.Write, guilty int) error {
	wantSum, wantScore := 0, math.Inf(1)
	for leaf := 1; leaf <= p.Tree.Leaves; leaf++ {
		if leaf != guilty {
			wantSum += 2
			wantScore = min(wantScore, score(leaf))
		}
	}

	isBound := func(r spec.Resource) bool { return r.Kind == spec.Bound }
	bestCell := lease.CellOf(slices.IndexFunc(p.spec.Job.Resources, isBound), 0)
	sum, bestScore := 0, math.Inf(1)
	for _, value := range values {
		if value.Cell == bestCell {
			offer, _, _ := frame.Next[lease.Offer](value.Value) // a value that can't be read fails the check below
			leaf, _, _ := frame.Next[int](offer.Answer)
			bestScore = score(leaf)
		} else {
			n, _, _ := frame.Next[int](value.Value)
			sum += n
		}
	}
	if sum != wantSum || bestScore != wantScore {
		return fmt.Errorf("the counters add up to %d and the best score is %v, not %d and %v", sum, bestScore, wantSum, wantScore)
	}
	return nil
}
