package worktest_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/work"
	"github.com/javelin/javelin/work/worktest"
)

// Number is its own result. Three fails, five panics, and one of ten or more splits into the digits.
type Number int

func (n Number) Split(context.Context) ([]Number, error) {
	if n < 10 {
		return nil, nil
	}
	return []Number{n / 10, n % 10}, nil
}

func (n Number) Do(context.Context) (int, error) {
	switch n {
	case 3:
		return 3, errLeaf
	case 5:
		panic("five")
	}
	return int(n), nil
}

func wantPrinted(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestEachAndMapGoOnPastPiecesThatFail(t *testing.T) {
	results, err := worktest.Each(t.Context(), Number(23456))
	wantPrinted(t, results, "[2 4 6]")
	if !errors.Is(err, errLeaf) || !strings.Contains(err.Error(), "piece 5 failed: Do: panic: five") {
		t.Errorf("Each: %v", err)
	}

	results, err = worktest.Map(t.Context(), []Number{2, 3, 4})
	wantPrinted(t, results, "[2 0 4]")
	if failure, _ := errors.AsType[*work.PieceError](err); failure == nil || failure.Index != 1 {
		t.Errorf("Map: %v", err)
	}
}

func TestAPoolRanksCancelsAndTakesMore(t *testing.T) {
	pool, err := worktest.NewPool[Number](t.Context())
	if err != nil {
		t.Fatal(err)
	}
	pool.Submit(1)
	cancelled := pool.Submit(2)
	pool.Submit(3)
	pool.Submit(4, work.Priority(1))
	cancelled.Cancel()
	var order []string
	for f := range pool.Completed(t.Context()) {
		result, err := f.Wait(t.Context())
		order = append(order, fmt.Sprint(f.Index(), ":", result, errors.Is(err, errLeaf)))
		if f.Item() == 1 {
			pool.Submit(7, work.Priority(1))
		}
	}
	wantPrinted(t, order, "[3:4 false 0:1 false 4:7 false 2:0 true]")

	unfinished := pool.Submit(8)
	wantPrinted(t, pool.Close(), "<nil>")
	for _, f := range []*worktest.Future[Number, int]{cancelled, unfinished} {
		if _, err := f.Wait(t.Context()); !errors.Is(err, context.Canceled) {
			t.Errorf("item %d: %v", f.Index(), err)
		}
	}
}

func TestAStreamWithNoEndYieldsFailuresAndCanBeLeft(t *testing.T) {
	endless := func(yield func(Number) bool) {
		for next := Number(2); yield(next); {
			next++
		}
	}
	var got []string
	for done, err := range worktest.Stream(t.Context(), endless) {
		got = append(got, fmt.Sprint(done, err))
		if done.Item == 4 {
			break
		}
	}
	want := []string{"{0 2 2} <nil>", "{1 3 0} item 1, 3, failed: Do: no luck", "{2 4 4} <nil>"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}
