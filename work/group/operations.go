package group

import "cmp"

type integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

type number interface {
	integer | ~float32 | ~float64 | ~complex64 | ~complex128
}

// Max is an operation for Reduce, as are the others here. It is NaN if either value is.
func Max[T cmp.Ordered](a, b T) T { return max(a, b) }

// Min returns the lesser value. It is NaN if either value is.
func Min[T cmp.Ordered](a, b T) T { return min(a, b) }

// Sum adds.
func Sum[T number](a, b T) T { return a + b }

// Product multiplies.
func Product[T number](a, b T) T { return a * b }

// And is true if both are.
func And(a, b bool) bool { return a && b }

// Or is true if either is.
func Or(a, b bool) bool { return a || b }

// Xor is true if just one is.
func Xor(a, b bool) bool { return a != b }

// BitAnd is And for each bit.
func BitAnd[T integer](a, b T) T { return a & b }

// BitOr is Or for each bit.
func BitOr[T integer](a, b T) T { return a | b }

// BitXor is Xor for each bit.
func BitXor[T integer](a, b T) T { return a ^ b }

// Loc is a value, and where it was found.
type Loc[T cmp.Ordered] struct {
	Value T
	Index int
}

// MaxLoc keeps the greater value or, of equal ones, the lower index.
func MaxLoc[T cmp.Ordered](a, b Loc[T]) Loc[T] {
	if b.Value > a.Value || b.Value == a.Value && b.Index < a.Index {
		return b
	}
	return a
}

// MinLoc keeps the lesser value or, of equal ones, the lower index.
func MinLoc[T cmp.Ordered](a, b Loc[T]) Loc[T] {
	if b.Value < a.Value || b.Value == a.Value && b.Index < a.Index {
		return b
	}
	return a
}
