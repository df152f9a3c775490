//go:build linux

package group_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/testnet"
	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/worktest"
)

// mpirun listens on every address, so it gets a network namespace with only loopback. Each rank's output has a file of its own.
const mpirun = `ip link set lo up && mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca pml ob1 --mca btl tcp,self --mca osc pt2pt \
	--mca btl_tcp_if_include lo --mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1 -n $1 sh -c "./operations $2 >rank\$OMPI_COMM_WORLD_RANK" && cat rank* && rm rank*`

func TestEveryOperationAgreesWithOpenMPI(t *testing.T) {
	dir := t.TempDir()
	if _, err := exec.LookPath("mpicc"); err != nil || exec.Command("unshare", "-n", "ip", "link").Run() != nil {
		testnet.Skip(t, "comparing with Open MPI needs root, iproute2, openmpi-bin and libopenmpi-dev")
	}
	if out, err := exec.Command("mpicc", "-o", filepath.Join(dir, "operations"), "testdata/operations.c").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for seed, ranks := range []int{1, 2, 5, 8, 2, 5, 8} {
		cmd := exec.Command("unshare", "-n", "sh", "-c", mpirun, "sh", fmt.Sprint(ranks), fmt.Sprint(seed))
		cmd.Dir = dir
		cmd.Stderr = os.Stderr
		theirs, theirErr := cmd.Output()
		ours, err := worktest.Ranks(t.Context(), Operations{Seed: uint64(seed)}, ranks)
		got := slices.Concat(ours...)
		want := slices.Collect(strings.Lines(string(theirs)))
		if err != nil || theirErr != nil || len(got) != len(want) {
			t.Fatalf("%d ranks: %d results and %v; Open MPI has %d and %v", ranks, len(got), err, len(want), theirErr)
		}
		for i := range got {
			if got[i] != want[i] {
				t.Errorf("%d ranks, seed %d:\n    ours %sOpen MPI %s", ranks, seed, got[i], want[i])
			}
		}
	}
}

// Operations is testdata/operations.c.
type Operations struct{ Seed uint64 }

type script struct {
	Operations
	*group.Group
	in    []int64
	lines []string
}

func (s *script) pick(n, a, b int) int {
	x := (s.Seed*1000003 + uint64(a*1009+b)) * 0x9E3779B97F4A7C15
	return int((x ^ x>>29) * 0xBF58476D1CE4E5B9 >> 33 % uint64(n))
}

func (s *script) show(name string, values []int64) {
	line, sum := fmt.Sprint(name, " ", s.Rank()), uint64(0)
	for _, v := range values {
		sum = sum*31 + uint64(v)
		if len(values) <= 256 {
			line += fmt.Sprint(" ", v)
		}
	}
	s.lines = append(s.lines, fmt.Sprintln(line, sum))
}

func (s *script) layout(count func(i int) int) group.Layout {
	l := group.Layout{Counts: make([]int, s.Size()), Displs: make([]int, s.Size())}
	for i, at := s.Size()-1, 0; i >= 0; i-- {
		l.Counts[i] = count(i)
		l.Displs[i] = at + s.pick(3, 200, i)
		at = l.Displs[i] + l.Counts[i]
	}
	return l
}

// filled returns what a call makes of a slice of -99s.
func filled(size int, call func(into []int64) error) []int64 {
	into := slices.Repeat([]int64{-99}, size)
	return must(into, call(into))
}

func (s *script) messages() {
	g, in, rank := s.Group, s.in, s.Rank()
	got, status, err := group.Sendrecv(g, (rank+1)%g.Size(), rank, in[:1+rank], group.Any, group.Any)
	s.show("Sendrecv", append([]int64{int64(status.From), int64(status.Tag)}, must(got, err)...))
	// Or a later Send could reach the wildcards above, in either program.
	must(0, g.Barrier())
	var all []int64
	if rank > 0 {
		must(0, group.Send(g, 0, 1, in[:2]))
		must(0, group.Send(g, 0, 1, in[2:3]))
	}
	for i := 1; rank == 0 && i < 2*g.Size()-1; i++ {
		got, _, err := group.Recv[int64](g, (i+1)/2, 1)
		all = append(all, append(must(got, err), -99)[:2]...)
	}
	s.show("Recv", all)
}

func (s *script) moves(root int) {
	g, in, rank, size := s.Group, s.in, s.Rank(), s.Size()
	s.show("Bcast", must(group.Bcast(g, root, in[:3])))
	s.show("Gather", must(group.Gather(g, root, in[:3])))
	s.show("Scatter", must(group.Scatter(g, root, in[:3*size])))
	s.show("Allgather", must(group.Allgather(g, in[:2])))
	s.show("Alltoall", must(group.Alltoall(g, in[:2*size])))
	l, total := s.layout(func(i int) int { return s.pick(4, 150, i) }), 0
	for _, count := range l.Counts {
		total += count
	}
	s.show("Gatherv", filled(50, func(into []int64) error { return group.Gatherv(g, root, in[:l.Counts[rank]], into, l) }))
	s.show("Scatterv", must(group.Scatterv(g, root, in, l)))
	s.show("Allgatherv", filled(50, func(into []int64) error { return group.Allgatherv(g, in[:l.Counts[rank]], into, l) }))
	s.show("ReduceScatter", must(group.ReduceScatter(g, in[:total], l.Counts, group.Sum)))
	from := s.layout(func(i int) int { return s.pick(4, 100+rank, i) })
	to := s.layout(func(i int) int { return s.pick(4, 100+i, rank) })
	s.show("Alltoallv", filled(50, func(into []int64) error { return group.Alltoallv(g, in, from, into, to) }))
	if size == 5 {
		l = group.Layout{Counts: []int{10, 8, 6, 4, 2}, Displs: []int{0, 12, 24, 36, 48}}
		all := filled(60, func(into []int64) error { return group.Gatherv(g, 3, in[:10-2*rank], into, l) })
		s.show("Gatherv12", all)
		s.show("Scatterv12", must(group.Scatterv(g, 3, all, l)))
	}
}

func first(values []int64, _ group.Status, err error) int64 { return must(values, err)[0] }

func (s *script) postedInOrder() {
	g := s.Group
	next, before := (s.Rank()+1)%s.Size(), (s.Rank()+s.Size()-1)%s.Size()
	anyTag, anySender := must(group.Irecv[int64](g, before, group.Any)), must(group.Irecv[int64](g, group.Any, 5))
	for i, tag := range []int{5, 5, 5, 6} {
		must(0, group.Send(g, next, tag, s.in[i:i+1]))
	}
	out := make([]int64, 9)
	out[2] = first(group.Recv[int64](g, before, 5))
	out[1] = first(anySender.Wait())
	values, status, err := anyTag.Wait()
	out[0], out[3] = must(values, err)[0], int64(status.Tag)
	status = must(g.Probe(group.Any, group.Any))
	out[4], out[5] = int64(status.From), int64(status.Tag)
	for i, tag := range []int{5, 6} {
		if _, found, err := g.Iprobe(before, tag); must(found, err) {
			out[6+i] = 1
		}
	}
	out[8] = first(group.Recv[int64](g, before, 6))
	s.show("Irecv", out)
	must(0, g.Barrier())
}

func (s *script) postedForAll() {
	exchange := func(tag, stride int) (requests []*group.Request[int64]) {
		for other := range s.Size() {
			requests = append(requests, must(group.Irecv[int64](s.Group, other, tag)))
		}
		for other := range s.Size() {
			must(0, group.Send(s.Group, other, tag, s.in[stride*other:][:1]))
		}
		return requests
	}
	values := func(requests []*group.Request[int64]) (all []int64) {
		for _, r := range requests {
			all = append(all, first(r.Wait()))
		}
		return all
	}
	requests, seen := exchange(7, 1), int64(0)
	for range requests {
		seen += 1 << must(group.WaitAny(requests...))
	}
	last := must(group.WaitAny(requests...))
	s.show("Waitany", append(values(requests), seen, int64(last)))
	requests = exchange(8, 2)
	must(0, group.WaitAll(requests...))
	s.show("Waitall", values(requests))
}

func (s *script) reductions(name string, op func(a, b int64) int64, count, root int) {
	s.show("Reduce"+name, must(group.Reduce(s.Group, root, s.in[:count], op)))
	s.show("Allreduce"+name, must(group.Allreduce(s.Group, s.in[:count], op)))
	s.show("Scan"+name, must(group.Scan(s.Group, s.in[:count], op)))
}

func lastOdd(a, b int64) int64 {
	if b%2 == 0 {
		return a
	}
	return b
}

// converted does an Allreduce on values of another type.
func converted[T any](s *script, name string, count int, op func(a, b T) T, to func(i int) T, back func(T) []int64) {
	values := make([]T, count)
	for i := range values {
		values[i] = to(i)
	}
	var out []int64
	for _, v := range must(group.Allreduce(s.Group, values, op)) {
		out = append(out, back(v)...)
	}
	s.show(name, out)
}

func (s *script) others() {
	for k, op := range []func(a, b bool) bool{group.And, group.Or, group.Xor} {
		converted(s, []string{"And", "Or", "Xor"}[k], 20, op,
			func(i int) bool { return s.in[i] > int64(i%15-8) }, func(b bool) []int64 { return []int64{map[bool]int64{true: 1}[b]} })
	}
	type loc = group.Loc[float64]
	for k, op := range []func(a, b loc) loc{group.MaxLoc[float64], group.MinLoc[float64]} {
		converted(s, []string{"MaxLoc", "MinLoc"}[k], 10, op,
			func(i int) loc { return loc{Value: float64(s.in[i] % 2), Index: int(s.in[10+i])} }, func(l loc) []int64 { return []int64{int64(l.Value), int64(l.Index)} })
	}
	converted(s, "Floats", 5, group.Sum, func(i int) float64 { return float64(s.in[i]) / 4 }, func(x float64) []int64 { return []int64{int64(4 * x)} })

	var members []int64
	if part := must(s.Split(s.pick(3, 300, s.Rank())-1, s.pick(2, 301, s.Rank()))); part != nil {
		members = must(group.Allgather(part, []int64{int64(s.Rank())}))
	}
	s.show("Split", members)
}

func (o Operations) Do(ctx context.Context) ([]string, error) {
	s := &script{Operations: o, Group: must(group.World(ctx)), in: make([]int64, 40000)}
	for i := range s.in {
		s.in[i] = int64(s.pick(15, s.Rank(), i) - 7)
	}
	root := s.pick(s.Size(), 400, 0)
	s.messages()
	s.moves(root)
	for k, op := range []func(a, b int64) int64{
		group.Max[int64], group.Min[int64], group.Sum[int64], group.Product[int64], group.BitAnd[int64], group.BitOr[int64], group.BitXor[int64], lastOdd,
	} {
		s.reductions([]string{"Max", "Min", "Sum", "Product", "BitAnd", "BitOr", "BitXor", "Own"}[k], op, 6, root)
	}
	s.reductions("Empty", group.Sum, 0, root)
	s.reductions("Long", lastOdd, len(s.in)-1, root)
	s.others()
	s.postedInOrder()
	s.postedForAll()
	return s.lines, nil
}
