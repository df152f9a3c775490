package ranksim_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/test/ranksim"
	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/segment"
	"github.com/javelin/javelin/work/worktest"
)

var (
	seeds     = flag.Uint64("seeds", 150, "how many seeds TestFaults runs")
	firstSeed = flag.Uint64("first", 0, "the first of them")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func recv[T any](g *group.Group, from, tag int) ([]T, group.Status) {
	values, status, err := group.Recv[T](g, from, tag)
	return must(values, err), status
}

// Mixer mixes all that it receives into its result. It has a prelude with a sub-group, and messages that are
// under way at each checkpoint. Its ranks also make choices, which differ between runs, and check that they agree on them.
type Mixer struct{ SaveEvery int }

type mixed struct{ Step, Hash, Chosen int }

func (m Mixer) Do(ctx context.Context) (string, error) {
	g := must(group.World(ctx))
	rank, size := g.Rank(), g.Size()
	half := must(g.Split(rank%2, -rank))
	s := mixed{Hash: must(group.Bcast(g, size-1, []int{7}))[0] + rank}
	must(0, group.Send(g, (rank+1)%size, 0, []int{rank}))
	must(group.Restore(g, &s))
	for s.Step < 6 {
		got, _ := recv[int](g, (rank+size-1)%size, 0)
		s.Hash = s.Hash*31 + got[0] + must(group.Scan(half, []int{s.Hash}, group.BitXor))[0]
		must(0, errors.Join(group.Send(g, (rank+1)%size, 0, []int{s.Hash}), group.Send(g, 0, 1, []int{s.Hash})))
		for i := 0; rank == 0 && i < size; i++ {
			got, status := recv[int](g, group.Any, 1)
			s.Hash += got[0] * (status.From + 1)
		}
		// The client must get the same values after the home's restart, so only the others pass their choices round.
		if others := must(g.Split(min(rank, 1)-1, 0)); others != nil {
			s.choose(others)
		}
		s.Hash += slices.Max(must(group.Bcast(g, s.Step%size, slices.Repeat([]int{s.Hash}, 1+s.Step%3*20_000))))
		s.Step++
		if s.Step%m.SaveEvery == 0 {
			must(0, group.Save(g, s))
		}
	}
	return fmt.Sprint(s.Hash), nil
}

// choose has one rank note the order of the others' messages, and the time. That goes from rank to rank, and none may forget it.
func (s *mixed) choose(g *group.Group) {
	rank, size := g.Rank(), g.Size()
	chooser := s.Step % size
	must(0, group.Send(g, chooser, 0, []int{rank}))
	if rank == chooser {
		_, hasCome, err := g.Iprobe((rank+1)%size, 0)
		if must(hasCome, err) {
			s.Chosen++
		}
		var requests []*group.Request[int]
		for sender := range size {
			requests = append(requests, must(group.Irecv[int](g, sender, 0)))
		}
		for range size {
			s.Chosen = s.Chosen*31 + must(group.WaitAny(requests...))
		}
		s.Chosen += int(g.Wtime() * 1e6)
	} else {
		got, _ := recv[int](g, (rank+size-1)%size, 1)
		s.Chosen = got[0]
	}
	if (rank+1)%size != chooser {
		must(0, group.Send(g, (rank+1)%size, 1, []int{s.Chosen}))
	}
	if all := must(group.Allgather(g, []int{s.Chosen})); len(slices.Compact(all)) != 1 {
		panic("the ranks remember different choices")
	}
}

func randomFaults(r *rand.Rand, most int) (faults []ranksim.Fault) {
	for range r.IntN(most) {
		faults = append(faults, ranksim.Fault(r.IntN(int(ranksim.LosePackets))))
	}
	return faults
}

func TestFaults(t *testing.T) {
	var total ranksim.Outcome
	wants := map[int][]string{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		r := rand.New(rand.NewPCG(seed, 1))
		size := []int{1, 2, 3, 4, 5, 6, 11, 19}[r.IntN(8)]
		if wants[size] == nil {
			wants[size] = must(worktest.Ranks(t.Context(), Mixer{100}, size)) // by the home of release 1
		}
		got, err := ranksim.Run(ranksim.Config{
			Seed: seed, Ranks: size, Member: r.IntN(3) == 0, Log: []int{0, 0, 60_000}[r.IntN(3)],
			Hosts: []int{1, 2, 3, 5, 18}[r.IntN(5)], Mixed: r.IntN(2) == 0,
			Faults: randomFaults(r, 14), FaultEvery: 15 * size, BrokerDelay: time.Duration(r.IntN(3)) * time.Millisecond,
			Program: Mixer{[]int{1, 4, 100}[r.IntN(3)]}.Do,
		})
		if err != nil || !slices.Equal(got.Results, wants[size]) || got.Unread != size && got.Unread != 0 {
			t.Fatalf("seed %d: got %+v, %v; want %s", seed, got, err, wants[size])
		}
		total.Restarts += got.Restarts
		total.Direct += got.Direct
	}
	if total.Restarts == 0 || total.Direct == 0 {
		t.Errorf("no fault struck, or no link was used: %+v", total)
	}
}

// solve is many small collectives, with a reading of the clock before each.
func solve(ctx context.Context) (string, error) {
	g := must(group.World(ctx))
	sum := g.Rank()
	for range 500 {
		g.Wtime()
		sum = must(group.Allreduce(g, []int{sum}, group.Sum))[0] % 1000
	}
	return fmt.Sprint(sum), nil
}

func TestALinksFaultCostsLittleTime(t *testing.T) {
	const far = 20 * time.Millisecond
	byBroker := 500 * 2 * far
	for name, c := range map[string]struct {
		faults    []ranksim.Fault
		linkDelay time.Duration
		most      time.Duration
	}{
		"none":                   {nil, time.Millisecond, 2 * time.Second},
		"cut":                    {[]ranksim.Fault{ranksim.CutLink}, time.Millisecond, 5 * time.Second},
		"works one way":          {[]ranksim.Fault{ranksim.MuteLink}, time.Millisecond, 6 * time.Second},
		"slower than the broker": {nil, 10 * far, byBroker * 5 / 4},
	} {
		got, err := ranksim.Run(ranksim.Config{Seed: 1, Ranks: 4, Hosts: 2, Faults: c.faults, FaultEvery: 500, BrokerDelay: far, LinkDelay: c.linkDelay, Program: solve})
		if err != nil || got.Took > c.most || got.Restarts > 0 {
			t.Errorf("%s: %+v, %v; want at most %v", name, got, err, c.most)
		}
	}
}

func TestOnlyADeadHostsRanksRunAgain(t *testing.T) {
	for log, want := range map[int]int{0: 2, 1000: 6} { // unless the senders' logs are gone
		got, err := ranksim.Run(ranksim.Config{Seed: 2, Ranks: 6, Hosts: 3, Log: log, Faults: []ranksim.Fault{ranksim.KillOne}, FaultEvery: 1500, Program: solve})
		if err != nil || got.Restarts != want {
			t.Errorf("with a log of %d: %+v, %v", log, got, err)
		}
	}
}

func TestHostsHangUpOnOneThatTheHomeHasDropped(t *testing.T) {
	got, err := ranksim.Run(ranksim.Config{Seed: 2, Ranks: 6, Hosts: 3, Faults: []ranksim.Fault{ranksim.CutOffHost}, FaultEvery: 1500, Program: solve})
	if err != nil || got.Restarts == 0 || got.LinksToOutcasts > 0 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestANeighbourThatLosesPacketsDoesNotStallTheJob(t *testing.T) {
	want := must(ranksim.Run(ranksim.Config{Ranks: 4, Hosts: 2, Program: solve}))
	got, err := ranksim.Run(ranksim.Config{Ranks: 4, Hosts: 2, Faults: []ranksim.Fault{ranksim.LosePackets}, FaultEvery: 200, Program: solve})
	if err != nil || !slices.Equal(got.Results, want.Results) || got.Restarts != 4 || got.Took > 2*time.Minute {
		t.Errorf("got %+v, %v; want %v", got, err, want.Results)
	}
}

func TestARankThatRunsAgainIsFedAsFastAsItReads(t *testing.T) {
	flood := func(ctx context.Context) (string, error) {
		g := must(group.World(ctx))
		total := 0
		for i := range 40 {
			if g.Rank() == 0 {
				must(0, group.Send(g, 1, 0, make([]byte, 1<<20+i)))
			} else {
				got, _ := recv[byte](g, 0, 0)
				total += len(got)
			}
		}
		return fmt.Sprint(total), g.Barrier()
	}
	restarts := 0
	for seed := range uint64(4) {
		got, err := ranksim.Run(ranksim.Config{Seed: seed, Ranks: 2, Hosts: 2, Faults: []ranksim.Fault{ranksim.KillOne, ranksim.KillOne}, FaultEvery: 200, Program: flood})
		if err != nil || got.Results[1] != fmt.Sprint(40<<20+780) {
			t.Fatalf("seed %d: %+v, %v", seed, got, err)
		}
		restarts += got.Restarts
	}
	if restarts == 0 {
		t.Error("no fault struck")
	}
}

func TestSegmentsEndWhenAllAreIdleThroughAnyFault(t *testing.T) {
	relay := func(ctx context.Context) (string, error) {
		visits := 0
		ring := segment.Ring(4)
		err := segment.Run(ctx, ring, func(n *segment.Node) error {
			var pass func(segment.Data[int]) error
			pass = func(hops segment.Data[int]) error {
				visits++
				if hops.Value < 39 {
					segment.Put(n.Remote(ring.Nodes[(n.Rank()+1)%4]), "token", hops.Value+1)
				}
				if visits < 10 {
					segment.On(segment.Take[int](n.Local(), "token"), pass)
				}
				return nil
			}
			if n.Rank() == 0 {
				segment.Put(n.Local(), "token", 0)
			}
			segment.On(segment.Take[int](n.Local(), "token"), pass)
			return nil
		})
		return fmt.Sprint(visits), errors.Join(err, must(group.World(ctx)).Barrier())
	}
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 2))
		got, err := ranksim.Run(ranksim.Config{Seed: seed, Ranks: 4, Hosts: 3, Faults: randomFaults(r, 8), FaultEvery: 100, Program: relay})
		if err != nil || strings.Join(got.Results, " ") != "10 10 10 10" {
			t.Fatalf("seed %d: %+v, %v", seed, got, err)
		}
	}
}

func TestARankThatGoesAnotherWayIsNamed(t *testing.T) {
	runs := 0
	forgetful := func(ctx context.Context) (string, error) {
		g := must(group.World(ctx))
		runs++
		for own := runs; ; {
			must(group.Allreduce(g, []int{own}, group.Sum))
		}
	}
	_, err := ranksim.Run(ranksim.Config{Seed: 2, Ranks: 2, Hosts: 2, Faults: []ranksim.Fault{ranksim.KillOne}, FaultEvery: 500, Program: forgetful})
	if err == nil || !strings.Contains(err.Error(), "ran again, on host3, and went another way: it made Allreduce of 1 int") {
		t.Error(err)
	}
}
