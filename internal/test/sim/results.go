package sim

import (
	"cmp"
	"fmt"
	"math"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

// results holds the network to its promises, on behalf of one run of a program.
type results struct {
	program *program
	seen    map[int]bool
	// mayRepeat has the items of a Map that came before its home last went back, and haven't come again.
	mayRepeat map[int]bool
	primes    int
}

func newResults(p *program) results {
	return results{program: p, seen: map[int]bool{}, mayRepeat: map[int]bool{}}
}

// guilty is the leaf that must fail, or zero.
func (r *results) guilty() int { return r.program.Tree.Failing + r.program.Tree.Crashing }

func (r *results) rewind() {
	if r.program.Mode != guest.Map {
		return
	}
	for leaf := range r.seen {
		r.mayRepeat[leaf] = true
	}
}

func (r *results) take(d *wire.Delivery) error {
	for outputs := d.Outputs; len(outputs) > 0; {
		index, leaf, rest, err := r.program.kind.Output(outputs, r.program.Mode)
		if err != nil {
			return err
		}
		if !r.seen[leaf.Lo] {
			r.primes += leaf.Primes
		}
		if err := cmp.Or(r.count(leaf.Lo, index), r.checkPrimes(leaf)); err != nil {
			return err
		}
		outputs = rest
	}
	for failures := d.Failures; len(failures) > 0; {
		failure, rest, err := frame.Next[lease.Failure](failures)
		if err != nil {
			return err
		}
		if err := r.checkFailure(failure); err != nil {
			return err
		}
		failures = rest
	}
	return nil
}

func (r *results) count(leaf, index int) error {
	if r.seen[leaf] && !r.mayRepeat[leaf] {
		return fmt.Errorf("leaf %d counted twice", leaf)
	}
	if r.program.Mode == guest.Map && index != leaf-1 {
		return fmt.Errorf("leaf %d came with the index %d", leaf, index)
	}
	r.seen[leaf] = true
	delete(r.mayRepeat, leaf)
	return nil
}

func (r *results) checkFailure(f lease.Failure) error {
	guilty := Span{Job: r.program.number, Lo: r.guilty(), Hi: r.guilty() + 1}
	if f.Piece != guest.Describe(guilty) || f.Host == "" {
		return fmt.Errorf("the wrong piece failed: %+v", f)
	}
	return r.count(r.guilty(), f.Index)
}

// checkEnd takes the job's last delivery, and the last values of its named resources.
func (r *results) checkEnd(last *wire.Delivery, values []lease.Write) error {
	p, fatal := r.program, last.End.Fatal
	if p.Tree.Shares && fatal == nil {
		if err := checkValues(p, values, r.guilty()); err != nil {
			return err
		}
	}
	switch mark := last.Mark; {
	case fatal != nil && p.Mode == guest.Run:
		return r.checkFailure(*fatal)
	case fatal != nil:
		return fmt.Errorf("the job failed: %+v", *fatal)
	case mark.Leaves != uint64(p.Tree.Leaves) || math.Abs(mark.Share-1) > 1e-6:
		return fmt.Errorf("progress counted %d leaves and a share of %v", mark.Leaves, mark.Share)
	case p.Mode == guest.Run:
		return r.checkResult(last.End.Result)
	case len(r.seen) != p.Tree.Leaves:
		return fmt.Errorf("%d leaves came back", len(r.seen))
	}
	return nil
}

func (r *results) checkResult(encoded []byte) error {
	result, err := r.program.kind.Result(encoded)
	if err != nil {
		return err
	}
	r.primes = result.Primes
	if r.guilty() != 0 || result.Lo != 1 || result.Hi != r.program.Tree.Leaves+1 {
		return fmt.Errorf("the result is %v", result)
	}
	return r.checkPrimes(result)
}

func (r *results) checkPrimes(result Span) error {
	want := 0
	for leaf := result.Lo; r.program.countsPrimes() && leaf < result.Hi; leaf++ {
		want += primesIn(leaf)
	}
	if result.Primes != want {
		return fmt.Errorf("the result is %v, and not %d primes", result, want)
	}
	return nil
}
