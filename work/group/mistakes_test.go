package group_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/worktest"
)

// Mistake is the error that its ranks are to cause.
type Mistake string

func (m Mistake) Do(ctx context.Context) (int, error) {
	return 0, mistakes[m](ctx, must(group.World(ctx)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func only[T any](_ T, err error) error { return err }

func receive[T any](g *group.Group, from, tag int) error {
	_, _, err := group.Recv[T](g, from, tag)
	return err
}

var mistakes = map[Mistake]func(context.Context, *group.Group) error{
	"rank 0 calls Barrier, and rank 2 calls Allgather of 1 int;": func(_ context.Context, g *group.Group) error {
		if g.Rank() < 2 {
			return g.Barrier()
		}
		return only(group.Allgather(g, []int{1}))
	},
	"rank 0 calls Bcast of int with root 0, and rank 1 calls Bcast of int with root 1;": func(_ context.Context, g *group.Group) error {
		return only(group.Bcast(g, g.Rank(), []int{1}))
	},
	"rank 0 calls Allreduce of 0 float64, and rank 1 calls Allreduce of 100000 float64;": func(_ context.Context, g *group.Group) error {
		return only(group.Allreduce(g, make([]float64, 100_000*g.Rank()), group.Sum))
	},
	"rank 0 calls ReduceScatter of [0 2 0] int, and rank 1 calls ReduceScatter of [1 1 0] int": func(_ context.Context, g *group.Group) error {
		return only(group.ReduceScatter(g, []int{1, 2}, []int{g.Rank(), 2 - g.Rank(), 0}, group.Sum))
	},
	"group.Gatherv: rank 2 sent 2 values, and rank 0's count for it is 1": func(_ context.Context, g *group.Group) error {
		return group.Gatherv(g, 0, make([]int, g.Rank()), make([]int, 9), group.Layout{Counts: []int{0, 1, 1}})
	},
	"no rank can go on: each of ranks 0 to 1 is in Barrier; rank 2 has returned": func(_ context.Context, g *group.Group) error {
		if g.Rank() == 2 {
			return nil
		}
		return g.Barrier()
	},
	"rank 0 is in Recv from rank 1 with any tag; rank 1 is in Recv from rank 2 with any tag; rank 2 is in Recv from rank 0": func(_ context.Context, g *group.Group) error {
		return receive[int](g, (g.Rank()+1)%3, group.Any)
	},
	"each of ranks 0 to 2 is in Recv from any rank with tag 0 in sub-group 1": func(_ context.Context, g *group.Group) error {
		part := must(g.Split(0, 0))
		return errors.Join(group.Send(g, 0, 0, []int{1}), only(group.Bcast(part, 0, []int{1})), receive[int](part, group.Any, 0))
	},
	"rank 0 is in Send to rank 1 with tag 0, with over 16 MiB of its messages unread": func(_ context.Context, g *group.Group) (err error) {
		for err == nil && g.Rank() == 0 {
			err = group.Send(g, 1, 0, make([]byte, 100_000))
		}
		return err
	},
	"rank 0 sent int with tag 0, and rank 0's Recv takes string": func(_ context.Context, g *group.Group) error {
		return errors.Join(group.Send(g, g.Rank(), 0, []int{1}), receive[string](g, g.Rank(), 0))
	},
	"rank 0 ran again, on worktest, and went another way: it made Allgather of 1 uint64 where its first run had made Allgather with other values": func(_ context.Context, g *group.Group) error {
		return only(group.Allgather(g, []uint64{rand.Uint64()}))
	},
	"it made Barrier where its first run had made Wtime": func(_ context.Context, g *group.Group) error {
		// The loop's counter is not in the checkpoint.
		err := errors.Join(only(group.Restore(g, new(int))), g.Barrier(), group.Save(g, 0))
		g.Wtime()
		return err
	},
	"a receive from Irecv is still open": func(_ context.Context, g *group.Group) error {
		return errors.Join(only(group.Irecv[int](g, 0, 0)), only(group.Restore(g, new(int))))
	},
	"group.Wait: the receive was cancelled": func(_ context.Context, g *group.Group) error {
		request := must(group.Irecv[int](g, 0, 0))
		request.Cancel()
		_, _, err := request.Wait()
		return err
	},
	"each of ranks 0 to 2 is in WaitAny for one of 2 messages": func(_ context.Context, g *group.Group) error {
		return only(group.WaitAny(must(group.Irecv[int](g, 0, 0)), must(group.Irecv[int](g, 1, 0))))
	},
	"each of ranks 0 to 2 is in Probe from rank 1 with tag 4": func(_ context.Context, g *group.Group) error { return only(g.Probe(1, 4)) },
	"this rank has 4096 open receives": func(_ context.Context, g *group.Group) (err error) {
		for err == nil {
			err = only(group.Irecv[int](g, 0, 0))
		}
		return err
	},
	"call it on the group from World, and after Restore": func(_ context.Context, g *group.Group) error { return group.Save(g, 0) },
	"this group ended at a checkpoint": func(_ context.Context, g *group.Group) error {
		must(group.Restore(g, new(int)))
		part := must(g.Split(0, 0))
		return errors.Join(group.Save(g, 0), part.Barrier())
	},
	"group.Reduce: the root is 3, and the group's ranks are 0 to 2": func(_ context.Context, g *group.Group) error {
		return only(group.Reduce(g, 3, []int{1}, group.Sum))
	},
	"group.Send: the receiver is -1":      func(_ context.Context, g *group.Group) error { return group.Send(g, group.Any, 0, []int{1}) },
	"4 values don't divide among 3 ranks": func(_ context.Context, g *group.Group) error { return only(group.Scatter(g, 0, make([]int, 4))) },
	"is not within the slice of 4": func(_ context.Context, g *group.Group) error {
		return only(group.Scatterv(g, 0, make([]int, 4), group.Layout{Counts: []int{1, 1, 1}, Displs: []int{0, 1, math.MaxInt}}))
	},
	"the limit for one call":                 func(_ context.Context, g *group.Group) error { return group.Send(g, 0, 0, make([]byte, 16<<20+1)) },
	"hidden":                                 func(_ context.Context, g *group.Group) error { return receive[struct{ hidden int }](g, 0, 0) },
	"a rank saves its state with group.Save": func(ctx context.Context, _ *group.Group) error { return work.Save(ctx, 1) },
}

func TestMistakesAreNamedAndNothingHangs(t *testing.T) {
	for want := range mistakes {
		if _, err := worktest.Ranks(t.Context(), want, 3); err == nil || !strings.Contains(err.Error(), string(want)) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

// Uneven sums values whose total depends on the order.
type Uneven struct{ Count int }

func unevenValue(rank int) float64 { return []float64{1e17, 1, -1e17, 1, 2, 3, 4, 5, 6}[rank] }

func (u Uneven) Do(ctx context.Context) ([]float64, error) {
	g := must(group.World(ctx))
	return group.Allreduce(g, slices.Repeat([]float64{unevenValue(g.Rank())}, u.Count), group.Sum)
}

func TestFoldingIsInRankOrderAtAnySize(t *testing.T) {
	var forward, backward float64
	for rank := range 9 {
		forward += unevenValue(rank)
		backward += unevenValue(8 - rank)
	}
	for _, count := range []int{1, 10_001} {
		sums, err := worktest.Ranks(t.Context(), Uneven{count}, 9)
		if all := slices.Concat(sums...); err != nil || forward == backward || !slices.Equal(all, slices.Repeat([]float64{forward}, 9*count)) {
			t.Errorf("%d values: %v, %v; want %v, not %v", count, slices.Compact(all), err, forward, backward)
		}
	}
}

// Forgetful leaves its sum out of its checkpoints.
type Forgetful struct{}

func (Forgetful) Do(ctx context.Context) (sum int, err error) {
	g, step := must(group.World(ctx)), 0
	for _, err = group.Restore(g, &step); err == nil && step < 4; err = group.Save(g, step) {
		step++
		sum += step
	}
	return sum, err
}

func TestAStateThatIsNotInTheCheckpointIsCaught(t *testing.T) {
	if sums, err := worktest.Ranks(t.Context(), Forgetful{}, 2); err == nil || !strings.Contains(err.Error(), "came to another result") {
		t.Error(sums, err)
	}
}

// Polling returns its readings of the clock, which worktest compares between two runs.
type Polling struct{}

func (Polling) Do(ctx context.Context) (readings []float64, err error) {
	g := must(group.World(ctx))
	for i := 0; i < 50_000 && err == nil; i++ {
		readings = append(readings, g.Wtime())
		if i%20_000 == 1 {
			err = g.Barrier()
		}
	}
	return readings, err
}

func TestTheClockRepeatsAndNeverGoesBack(t *testing.T) {
	all, err := worktest.Ranks(t.Context(), Polling{}, 2)
	if err != nil || !slices.IsSorted(all[1]) || all[1][0] == slices.Max(all[1]) {
		t.Error(err)
	}
}
