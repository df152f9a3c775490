package sim

import (
	"context"
	"errors"
	"fmt"
	"strings"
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
	// ResultSize is the bytes of padding in each leaf's result.
	ResultSize int
	// These leaves, unless zero, return an error and crash their slot.
	Failing, Crashing int
	// The leaf Large, unless zero, crashes any slot that has less memory than LargeNeeds.
	Large      int
	LargeNeeds int64
}

// Span is a piece: the leaves from Lo up to Hi. It is also a result, so that a
// join can check that it gets its own parts, whole and in order.
type Span struct {
	Job    int `cbor:",omitempty"`
	Lo, Hi int
	// These are only in results. Primes are counted where there is Verify.
	Primes  int    `cbor:",omitempty"`
	Padding string `cbor:",omitempty"`
}

func init() { guest.Register[Span]() }

func (p Span) String() string {
	return fmt.Sprintf("{job %d, %d to %d, %d primes}", p.Job, p.Lo, p.Hi, p.Primes)
}

// Split differs from one call to the next, since only verification may rely on it.
func (p Span) Split(ctx context.Context) ([]Span, error) {
	s := slotOf(ctx)
	program := s.host.programs[p.Job]
	size := p.Hi - p.Lo
	if size == 1 {
		return nil, nil
	}
	draw := program.splitter(p)
	n := min(size, 2+draw.IntN(program.Tree.Width-1))
	parts := make([]Span, n)
	big, lo := draw.IntN(n), p.Lo
	for i := range parts {
		length := size*(i+1)/n - size*i/n
		if program.Tree.Lopsided && i == big {
			length = size - n + 1
		} else if program.Tree.Lopsided {
			length = 1
		}
		parts[i] = Span{Job: p.Job, Lo: lo, Hi: lo + length}
		lo += length
	}
	if s.lies(p, ForgedSplits) {
		parts[0] = Span{Lo: -s.mark(), Hi: 1 - s.mark()}
	}
	return parts, nil
}

// Do spends simulated time.
func (p Span) Do(ctx context.Context) (Span, error) {
	s := slotOf(ctx)
	h, program := s.host, s.host.programs[p.Job]
	tree := &program.Tree
	if s.crashed {
		return p, nil
	}
	if err := p.spend(ctx, s, p.cost(h, tree)); err != nil {
		return Span{}, err
	}
	if p.Job == 0 {
		h.countExecution()
	}

	isOutOfMemory := p.Lo == tree.Large && s.handle.Memory < tree.LargeNeeds
	s.crashed = p.Lo == tree.Crashing || isOutOfMemory || h.place >= h.Hosts-h.Broken
	if p.Lo == tree.Failing {
		return Span{}, errors.New("a failing leaf")
	}
	if tree.ResultSize > 0 {
		p.Padding = strings.Repeat("x", tree.ResultSize)
	}
	if tree.Shares {
		return p, best.Improve(ctx, score(p.Lo), p.Lo)
	}
	if !program.countsPrimes() {
		return p, nil
	}
	p.Primes = primesIn(p.Lo)
	return s.tamper(p)
}

func (h *host) countExecution() {
	h.outcome.Executions++
	if !h.used {
		h.used = true
		h.outcome.HostsUsed++
	}
}

// cost is the time that a leaf takes on a host.
func (p Span) cost(h *host, tree *Tree) time.Duration {
	cost := tree.Leaf
	if tree.Uneven && h.rand.IntN(8) > 0 {
		cost /= 1000
	}
	if tree.Tail > 0 && p.Lo <= tree.Leaves-tree.Tail {
		cost = 300 * time.Nanosecond
	}
	if h.Spread > 0 {
		cost = time.Duration(float64(h.about(cost)) / h.speed(h.place))
	}
	if speed := h.hardware(h.place).Speed; speed > 0 {
		cost = cost * 100 / time.Duration(speed)
	}
	if h.place == 0 && h.Slow > 0 {
		cost *= time.Duration(h.Slow)
	}
	return cost
}

// spend passes a leaf's time in stages, and skips those that an earlier run saved.
func (p Span) spend(ctx context.Context, s *slot, cost time.Duration) error {
	w := s.host.world
	tree := &w.programs[p.Job].Tree
	state := Span{Lo: p.Lo} // Hi counts the stages
	if tree.Saves > 0 {
		_, err := guest.Restore(ctx, &state)
		if err != nil || state.Lo != p.Lo {
			return errors.Join(err, errors.New("another leaf's state was restored"))
		}
	}
	stage := cost / time.Duration(tree.Saves+1)
	for {
		if tree.Shares && state.Hi == tree.Saves {
			if err := count(ctx, w); err != nil {
				return err
			}
		}
		s.clock += stage
		if p.Job == 0 {
			w.outcome.Busy += stage
		}
		state.Hi++
		if state.Hi > tree.Saves {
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
		at = part.Hi
		p.Primes += part.Primes
		parts = parts[1:]
	}
	if s := slotOf(ctx); s.lies(p, WrongJoins) {
		p.Primes += s.mark()
	}
	if at != p.Hi || len(parts) > 0 {
		return Span{}, errors.New("the wrong parts were joined")
	}
	return p, nil
}
