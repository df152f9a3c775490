package worktest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/exchange"
	"github.com/javelin/javelin/internal/guest"
	"github.com/javelin/javelin/internal/lease"
	"github.com/javelin/javelin/internal/limit"
	"github.com/javelin/javelin/internal/port"
	"github.com/javelin/javelin/internal/ranks"
	"github.com/javelin/javelin/work"
)

// Ranks returns the results of n ranks, or the first error. Just before they return, it
// runs them all again as if their host had died, and fails if one goes another way.
func Ranks[W work.Task[R], R any](ctx context.Context, program W, n int) ([]R, error) {
	if n < 1 || n > limit.Ranks {
		return nil, fmt.Errorf("a job has 1 to %d ranks, and this one asks for %d", limit.Ranks, n)
	}
	kind, err := guest.NewKind[W]()
	if err != nil {
		return nil, err
	}
	encoded, err := kind.Program(program)
	if err != nil {
		return nil, err
	}
	if _, err := port.StoreOf(ctx); err != nil {
		ctx = Context(ctx)
	}
	began := time.Now()
	seat := ranks.Seat{
		Context: guest.ForRanks(ctx), Now: func() time.Duration { return time.Since(began) },
		Run: func(ctx context.Context) ranks.Call { return kind.RunRank(ctx, encoded) },
	}
	defer seat.Close()
	results, err := runTwice(ctx, &seat, n)
	if err != nil {
		return nil, err
	}
	return kind.RankResults(results)
}

func runTwice(ctx context.Context, seat *ranks.Seat, n int) ([][]byte, error) {
	home := exchange.New(exchange.Config{Ranks: n, Log: math.MaxInt32 / 4}, nil)
	open := ranks.Mail{Seat: new(lease.Mint).Next(), Open: &ranks.Open{Host: "worktest"}}
	home.Hear(open, seat.Now())
	for again := false; ctx.Err() == nil; {
		e := home.Flush(seat.Now(), func() int { return 1 })
		switch {
		case e.Fatal != nil && e.Fatal.Index >= 0:
			return nil, fmt.Errorf("rank %d failed: %s\n%s", e.Fatal.Index, e.Fatal.Cause, e.Fatal.Stderr)
		case e.Fatal != nil:
			return nil, errors.New(e.Fatal.Cause)
		case e.Results != nil:
			return e.Results, nil
		case e.Save != nil:
			home.Saved()
		}
		for _, letter := range e.Letters {
			seat.Hear(letter)
		}
		calls, _ := seat.Step()
		if !again && len(calls) == 0 && e.Save == nil {
			again = true
			home.Hear(open, seat.Now())
		} else if !again {
			calls = slices.DeleteFunc(calls, func(c ranks.Call) bool { return c.Kind == ranks.Return })
		}
		home.Hear(ranks.Mail{Seat: open.Seat, Calls: calls}, seat.Now())
	}
	return nil, context.Cause(ctx)
}
