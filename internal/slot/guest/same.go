//go:build !javelin_guest

package guest

import (
	"bytes"
	"slices"
)

// Comparer returns a test of whether two claims' outputs, or pieces, differ only in results that
// R's own Equal takes for the same. It returns nil if R has none. The data may be anything, and Equal may panic on it.
func (k *Kind[W, R]) Comparer(mode Mode) func(a, b []byte, outputs bool) bool {
	type equaler interface{ Equal(R) bool }
	var equal func(a, b R) bool
	if _, ok := any(*new(R)).(equaler); ok {
		equal = func(a, b R) bool { return any(a).(equaler).Equal(b) }
	} else if _, ok := any(new(R)).(equaler); ok {
		equal = func(a, b R) bool { return any(&a).(equaler).Equal(b) }
	} else {
		return nil
	}
	return func(a, b []byte, outputs bool) (same bool) {
		for same = true; same && len(a) > 0 && len(b) > 0; {
			if outputs {
				a, b, same = k.sameOutput(a, b, mode, equal)
			} else {
				a, b, same = k.sameSegment(a, b, mode, equal)
			}
		}
		return same && len(a)+len(b) == 0
	}
}

func (k *Kind[W, R]) sameOutput(a, b []byte, mode Mode, equal func(a, b R) bool) (restA, restB []byte, same bool) {
	i, x, restA, errA := k.Output(a, mode)
	j, y, restB, errB := k.Output(b, mode)
	return restA, restB, errA == nil && errB == nil && i == j && equal(x, y)
}

func (k *Kind[W, R]) sameSegment(a, b []byte, mode Mode, equal func(a, b R) bool) (restA, restB []byte, same bool) {
	p, x, restA, errA := k.decode(a, mode == Run)
	q, y, restB, errB := k.decode(b, mode == Run)
	if errA != nil || errB != nil {
		return restA, restB, false
	}
	sameHead := slices.Equal(p.Frames, q.Frames) && p.Recipe == q.Recipe && p.Index == q.Index
	nothingSaved := p.SavedSize+q.SavedSize == 0
	sameFrame := func(f, g frame[W, R]) bool {
		return k.samePiece(f.piece, g.piece) &&
			slices.EqualFunc(f.parts, g.parts, k.samePiece) &&
			slices.EqualFunc(f.done, g.done, equal)
	}
	return restA, restB, sameHead && nothingSaved && slices.EqualFunc(x, y, sameFrame)
}

func (k *Kind[W, R]) samePiece(a, b W) bool {
	var x, y bytes.Buffer
	return k.Pieces.Append(&x, &a) == nil && k.Pieces.Append(&y, &b) == nil && bytes.Equal(x.Bytes(), y.Bytes())
}
