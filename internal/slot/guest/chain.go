package guest

import (
	"slices"

	"github.com/javelin/javelin/internal/protocol/lease"
)

// chain is the state of a postfix program of results and recipes. It runs in
// one go: it has no parts to publish.
type chain[W, R any] struct {
	values []R
	piece  *lease.Node
	joins  int
	last   []W // the piece that made the last value, if a Join did
}

// joinChain runs the rest of a program whose first result was values.
func (w *walk[W, R]) joinChain(values []R, program []byte, piece *lease.Node) {
	c := &chain[W, R]{values: values, piece: piece}
	for len(program) > 0 {
		head, frames, rest, err := w.decode(program, true)
		switch {
		case err != nil:
			w.giveUp(err)
			return
		case !head.Recipe:
			c.values = append(c.values, frames[0].done...)
		default:
			followed := w.follow(c, head, frames)
			if !followed {
				return
			}
		}
		program = rest
	}
	w.begin(w.Now(), 0, 0)
	w.stack = []frame[W, R]{{done: c.values, parts: c.last, next: len(c.last)}}
	if len(c.values) != 1 {
		w.stack[0].next = 0
	}
	w.finish(c.values)
}

// follow replaces a recipe's inputs by its results, and reports whether it could.
func (w *walk[W, R]) follow(c *chain[W, R], head segment, frames []frame[W, R]) bool {
	first := len(c.values)
	for _, s := range head.Frames {
		first -= s.Parts
		if first < 0 || s.Parts < 0 {
			w.giveUp(errDamaged)
			return false
		}
	}
	inputs := c.values[first:]
	var joined []R // the result of the frame above
	for i, s := range head.Frames {
		parts := slices.Concat(frames[i].done, joined, inputs[:s.Parts])
		inputs = inputs[s.Parts:]
		if i == len(frames)-1 {
			c.values = append(c.values[:first], parts...)
			break
		}
		result, ok := w.joinOne(c, frames[i].piece, parts)
		if !ok {
			return false
		}
		joined = []R{result}
		c.last = []W{frames[i].piece}
	}
	return true
}

// joinOne runs a chain's next Join. Under suspicion it calls the host first, so that a crash can be pinned on one Join.
func (w *walk[W, R]) joinOne(c *chain[W, R], piece W, parts []R) (result R, ok bool) {
	var failure lease.Failure
	level := suspicion(c.piece)
	if level >= suspectGuilty(w.settings.Tries) && c.joins == c.piece.Trouble.Survived {
		failure = c.piece.Trouble.Last
	} else {
		if level > 0 {
			goOn := w.tell(&Call{Exact: true})
			if !goOn {
				return result, false
			}
		}
		result, failure = w.tryJoin(piece, parts)
	}
	w.method = ""
	c.joins++
	if failure.Cause != "" {
		w.abort(w.blame(failure, piece, 0))
	}
	return result, failure.Cause == ""
}

func (w *walk[W, R]) tryJoin(piece W, parts []R) (result R, failure lease.Failure) {
	defer w.catch(&failure)
	w.method = "Join"
	result, err := w.Join(piece, w.ctx, parts)
	if err != nil {
		failure = w.returned(err)
	}
	return result, failure
}
