package sim

import (
	"context"
	"errors"
	"time"

	"github.com/javelin/javelin/internal/slot/guest"
)

// Tree is a simulated job, over the leaves 1 to Leaves.
type Tree struct {
	Leaves   int
	Width    int  // the most parts of a piece
	Lopsided bool // one part takes nearly all, which makes the tree deep
	Leaf     time.Duration
	Uneven   bool // one leaf in eight is long, and the rest are trivial
	Tail     int  // unless zero, only this many leaves at the end are long
	Saves    int  // how often each leaf saves its state
	Shares   bool // leaves use named resources
	// These leaves, unless zero, return an error and crash their slot.
	Failing, Crashing int
}

// Span is a piece: the leaves from Lo up to Hi. It is also a result, so that a
// join can check that it gets its own parts, whole and in order.
type Span struct {
	Lo, Hi int
	Primes int `cbor:",omitempty"` // of a result, where there is Verify
}

func init() { guest.Register[Span]() }

func slotOf(ctx context.Context) *slot {
	s, _ := ctx.Value(slotKey{}).(*slot)
	return s
}

// Split differs from one call to the next, since only verification may rely on it.
func (p Span) Split(ctx context.Context) ([]Span, error) {
	w := slotOf(ctx).host.world
	size := p.Hi - p.Lo
	if size == 1 {
		return nil, nil
	}
	draw := w.splitter(p)
	n := min(size, 2+draw.IntN(w.Tree.Width-1))
	parts := make([]Span, n)
	big, lo := draw.IntN(n), p.Lo
	for i := range parts {
		length := size*(i+1)/n - size*i/n
		if w.Tree.Lopsided && i == big {
			length = size - n + 1
		} else if w.Tree.Lopsided {
			length = 1
		}
		parts[i] = Span{Lo: lo, Hi: lo + length}
		lo += length
	}
	if s := slotOf(ctx); s.lies(ForgedSplits) {
		parts[0] = Span{Lo: -s.mark(), Hi: 1 - s.mark()}
	}
	return parts, nil
}

// Do spends simulated time.
func (p Span) Do(ctx context.Context) (Span, error) {
	s := slotOf(ctx)
	w := s.host.world
	if s.crashed {
		return p, nil
	}
	cost := w.Tree.Leaf
	if w.Tree.Uneven && w.rand.IntN(8) > 0 {
		cost /= 1000
	}
	if w.Tree.Tail > 0 && p.Lo <= w.Tree.Leaves-w.Tree.Tail {
		cost = 300 * time.Nanosecond
	}
	host := s.host.place
	if w.Spread > 0 {
		cost = time.Duration(float64(w.about(cost)) / w.speed(host))
	}
	if host == 0 && w.Slow > 0 {
		cost *= time.Duration(w.Slow)
	}
	if err := p.spend(ctx, s, cost); err != nil {
		return Span{}, err
	}
	w.outcome.Executions++
	if !s.host.used {
		s.host.used = true
		w.outcome.HostsUsed++
	}
	s.crashed = p.Lo == w.Tree.Crashing || host >= w.Hosts-w.Broken
	if p.Lo == w.Tree.Failing {
		return Span{}, errors.New("a failing leaf")
	}
	if w.Tree.Shares {
		return p, best.Improve(ctx, score(p.Lo), p.Lo)
	}
	if w.Verify == (Verify{}) {
		return p, nil
	}
	p.Primes = primesIn(p.Lo)
	return s.tamper(p)
}

// spend passes a leaf's time in stages, and skips those that an earlier run saved.
func (p Span) spend(ctx context.Context, s *slot, cost time.Duration) error {
	w := s.host.world
	state := Span{Lo: p.Lo} // Hi counts the stages
	if w.Tree.Saves > 0 {
		if _, err := guest.Restore(ctx, &state); err != nil || state.Lo != p.Lo {
			return errors.Join(err, errors.New("another leaf's state was restored"))
		}
	}
	for {
		if w.Tree.Shares && state.Hi == w.Tree.Saves {
			if err := count(ctx, w); err != nil {
				return err
			}
		}
		stage := cost / time.Duration(w.Tree.Saves+1)
		s.clock, w.outcome.Busy = s.clock+stage, w.outcome.Busy+stage
		if state.Hi++; state.Hi > w.Tree.Saves {
			return nil
		}
		if err := guest.Save(ctx, state); err != nil {
			return err
		}
	}
}

// Join fails the job if a result is missing, doubled or out of place.
func (p Span) Join(ctx context.Context, parts []Span) (Span, error) {
	at := p.Lo
	for _, part := range parts {
		if part.Lo != at {
			break
		}
		at, parts, p.Primes = part.Hi, parts[1:], p.Primes+part.Primes
	}
	if s := slotOf(ctx); s.lies(WrongJoins) {
		p.Primes += s.mark()
	}
	if at != p.Hi || len(parts) > 0 {
		return Span{}, errors.New("the wrong parts were joined")
	}
	return p, nil
}
