//go:build linux

package group_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/test/ranksim"
	"github.com/javelin/javelin/work/group"
	"github.com/javelin/javelin/work/worktest"
)

// Package worktest gives every call to one home. These tests show that the offices of real jobs do the same.

func TestOfficesAgreeOnEveryOperation(t *testing.T) {
	for seed, size := range []int{1, 2, 5, 8, 11} { // the last is large enough for a tree
		program := Operations{Seed: uint64(seed)}
		var want []string
		for _, lines := range must(worktest.Ranks(t.Context(), program, size)) {
			want = append(want, strings.Join(lines, ""))
		}
		got, err := ranksim.Run(ranksim.Config{Seed: uint64(seed), Ranks: size, Hosts: 3, Program: func(ctx context.Context) (string, error) {
			lines, err := program.Do(ctx)
			return strings.Join(lines, ""), err
		}})
		if err != nil || !slices.Equal(got.Results, want) {
			t.Errorf("%d ranks: got %q, %v; want %q", size, got.Results, err, want)
		}
	}
}

func TestOfficesNameMistakesToo(t *testing.T) {
	for mistake, run := range mistakes {
		want := string(mistake)
		switch {
		case strings.Contains(want, "its first run") || strings.Contains(want, "group.Save"):
			continue // these need worktest's second run, or a slot's context
		case strings.Contains(want, " calls "):
			want = "the ranks disagree: rank " // whichever two meet first
		case strings.Contains(want, "'s Recv takes"):
			want = "'s Recv takes string"
		}
		_, err := ranksim.Run(ranksim.Config{Ranks: 3, Hosts: 2, Program: func(ctx context.Context) (string, error) {
			return "", run(ctx, must(group.World(ctx)))
		}})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v\nwant %s", err, want)
		}
	}
}

func TestALargeGroupsDisagreementIsNamed(t *testing.T) {
	for _, odd := range []func(*group.Group) error{
		func(g *group.Group) error { return only(group.Bcast(g, 1, []int{1})) },
		func(g *group.Group) error { return only(group.Alltoall(g, make([]int, g.Size()))) },
		func(g *group.Group) error { return group.Save(g, 0) },
	} {
		_, err := ranksim.Run(ranksim.Config{Ranks: 70, Hosts: 3, Program: func(ctx context.Context) (string, error) {
			g := must(group.World(ctx))
			must(group.Restore(g, new(int)))
			if g.Rank() == 66 {
				return "", odd(g)
			}
			return "", only(group.Bcast(g, 0, []int{1}))
		}})
		if err == nil || !strings.Contains(err.Error(), "calls Bcast of int with root 0, and rank 66 calls") {
			t.Error(err)
		}
	}
}

func TestPostedReceivesLetLargeSendsCross(t *testing.T) {
	got, err := ranksim.Run(ranksim.Config{Ranks: 2, Hosts: 2, Program: func(ctx context.Context) (string, error) {
		g := must(group.World(ctx))
		other := 1 - g.Rank()
		numbers, word := must(group.Irecv[byte](g, other, 0)), must(group.Irecv[string](g, other, 1))
		more, never := must(group.Irecv[byte](g, other, 0)), must(group.Irecv[int](g, other, 2))
		large := make([]byte, 10<<20)
		err := errors.Join(group.Send(g, other, 0, large), group.Send(g, other, 0, large), group.Send(g, other, 1, []string{"done"}),
			g.Barrier(), group.WaitAll[group.Pending](word, more, numbers))
		words, _, _ := word.Wait()

		return fmt.Sprint(words, must(never.Test()), never.Cancel(), word.Cancel()), err
	}})
	if err != nil || got.Results[0] != "[done] false true false" {
		t.Error(got, err)
	}
}

func TestAnOpenReceiveLetsItsRankGetOnlyOneMessageFurtherAhead(t *testing.T) {
	flood := func(ctx context.Context) (string, error) {
		g := must(group.World(ctx))
		var err error
		if g.Rank() == 0 {
			must(group.Irecv[int](g, 1, 0))
			for i := 0; i < 5 && err == nil; i++ {
				err = group.Send(g, 1, 0, make([]byte, 8<<20))
			}
		}
		return "", errors.Join(err, g.Barrier())
	}
	_, err := ranksim.Run(ranksim.Config{Ranks: 2, Hosts: 2, Program: flood})
	if err == nil || !strings.Contains(err.Error(), "with over 32 MiB of its messages unread (have their receiver call") {
		t.Error(err)
	}
}

func TestManyOpenReceivesEachGetTheirOwnMessage(t *testing.T) {
	const count = 1000
	got, err := ranksim.Run(ranksim.Config{Ranks: 2, Hosts: 2, Program: func(ctx context.Context) (string, error) {
		g := must(group.World(ctx))
		other := 1 - g.Rank()
		var requests []*group.Request[int]
		for tag := range count {
			requests = append(requests, must(group.Irecv[int](g, other, count-1-tag)))
			must(0, group.Send(g, other, tag, []int{tag}))
		}
		err := group.WaitAll(requests...)
		for i, r := range requests {
			if values, _, _ := r.Wait(); len(values) != 1 || values[0] != count-1-i {
				return fmt.Sprint("request ", i, " got ", values), err
			}
		}
		return "all", err
	}})
	if err != nil || got.Results[0] != "all" || got.Results[1] != "all" {
		t.Error(got, err)
	}
}
