package work

import (
	"fmt"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/guest"
)

// PieceError is the failure of one piece: an error, a panic, a crash or a limit.
type PieceError struct {
	Piece  string // the piece, printed
	Index  int    // its place among the items of a Map, a Stream or a pool; -1 otherwise
	Host   string
	Cause  string
	Stderr string
	// Err is the error from [RegisterError] that the piece returned or wrapped, if any.
	Err error `json:"-"`
}

// Error is safe to print on a terminal. It leaves out Stderr.
func (e *PieceError) Error() string {
	what := "piece " + e.Piece
	if e.Index >= 0 {
		what = fmt.Sprintf("item %d, %s,", e.Index, e.Piece)
	}
	if e.Host != "" {
		return plain.Text(fmt.Sprintf("%s failed on host %s: %s", what, e.Host, e.Cause))
	}
	return plain.Text(fmt.Sprintf("%s failed: %s", what, e.Cause))
}

// Unwrap returns Err.
func (e *PieceError) Unwrap() error { return e.Err }

// RegisterError lets errors.Is find a sentinel in the [PieceError] of a piece that returned
// or wrapped it. Of other errors only the text travels. Call it before client.Main.
func RegisterError(sentinel error) { guest.RegisterError(sentinel) }
