package worktest

import (
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/work"
)

// panicked is a panic in one of the researcher's methods. A test prints only the error, so that has the stack.
type panicked struct{ cause, stack string }

func (p *panicked) Error() string { return "panic: " + p.cause + "\n" + p.stack }

func recovering[T any](method func() (T, error)) (value T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &panicked{cause: fmt.Sprint(cause), stack: guest.OwnStack(debug.Stack())}
		}
	}()
	return method()
}

func failed[W any](method string, piece W, err error) error {
	failure := &work.PieceError{Piece: guest.Describe(piece), Index: -1, Cause: method + ": " + err.Error(), Err: err}
	if p, isPanic := errors.AsType[*panicked](err); isPanic {
		failure.Stderr = p.stack
		failure.Err = nil
	}
	return failure
}
