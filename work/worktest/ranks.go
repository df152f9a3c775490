package worktest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/slot/ranks"
	"github.com/javelin/javelin/work"
)

// Ranks returns the results of n ranks, or the first error. Just before each checkpoint, and before they
// return, it runs them all again as if their host had died, and fails if one goes another way.
func Ranks[W work.Task[R], R any](ctx context.Context, program W, n int) ([]R, error) {
	if err := ranks.CheckCount(n); err != nil {
		return nil, err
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

// rerun holds back each rank's checkpoint or return, until a second run has come to the same.
type rerun struct {
	ranks map[uint64]int     // by token
	first map[int]ranks.Call // by rank, the call that was held back in the first run
	again bool               // this is the second run
}

func (r *rerun) filter(calls []ranks.Call) (passed []ranks.Call, err error) {
	for _, c := range calls {
		rank := r.ranks[c.Token]
		first, held := r.first[rank]
		switch {
		case c.Kind != ranks.Checkpoint && c.Kind != ranks.Return:
		case !r.again:
			r.first[rank] = c
			continue
		case held && (first.Kind != c.Kind || !bytes.Equal(first.Parts[0], c.Parts[0])):
			return nil, fmt.Errorf("rank %d ran again, and came to another result or checkpoint; it must do the same from the same inputs, "+
				"and have all that changes in its checkpoint", rank)
		}
		passed = append(passed, c)
	}
	return passed, nil
}

func runTwice(ctx context.Context, seat *ranks.Seat, n int) ([][]byte, error) {
	home := exchange.New(exchange.Config{Ranks: n, Log: math.MaxInt32 / 4}, nil)
	open := ranks.Mail{Seat: new(lease.Mint).Next(), Open: &ranks.Open{Host: "worktest"}}
	home.Hear(open, seat.Now())
	r := rerun{ranks: map[uint64]int{}, first: map[int]ranks.Call{}}
	for ctx.Err() == nil {
		e := home.Flush(seat.Now(), func() int { return 1 })
		switch {
		case e.Fatal != nil && e.Fatal.Index >= 0:
			return nil, fmt.Errorf("rank %d failed: %s\n%s", e.Fatal.Index, e.Fatal.Why(), e.Fatal.Stderr)
		case e.Fatal != nil:
			return nil, errors.New(e.Fatal.Cause)
		case e.Results != nil:
			return e.Results, nil
		case e.Save != nil:
			home.Saved()
			r.again = false
			r.first = map[int]ranks.Call{}
		}
		for _, letter := range e.Letters {
			seat.Hear(letter)
			if letter.Start != nil {
				r.ranks[letter.Start.Token] = letter.Start.Rank
			}
		}
		calls, _ := seat.Step()
		if !r.again && len(calls) == 0 && e.Save == nil {
			r.again = true
			home.Hear(open, seat.Now())
		}
		calls, err := r.filter(calls)
		if err != nil {
			return nil, err
		}
		home.Hear(ranks.Mail{Seat: open.Seat, Calls: calls}, seat.Now())
	}
	return nil, context.Cause(ctx)
}
