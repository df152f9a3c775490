package jobkind

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/jobkind/resources"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/storage/journal"
)

// cellValue is what the journal has of one cell of a named resource.
type cellValue struct {
	Value []byte `cbor:"1,keyasint"`
	// Changed says that the value isn't the one that the client sent.
	Changed bool `cbor:"2,keyasint,omitempty"`
}

func keyOf(cell lease.Cell) journal.Key { return journal.Key{Kind: kindValue, Seq: uint64(cell)} }

// decodeCell takes the outcome of a read from the journal.
func decodeCell(stored []byte, readErr error) (cellValue, error) {
	if readErr != nil {
		return cellValue{}, readErr
	}
	value, _, err := frame.Next[cellValue](stored)
	return value, err
}

// Encode returns a value as the journal stores it. The value must be of a type that CBOR can always encode.
func Encode(value any) []byte {
	data, err := cbor.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}

// ValueCache keeps values of all a broker's jobs in memory, within one budget.
type ValueCache = resources.Cache[cacheKey]

type cacheKey struct {
	job  *resourceHome
	cell lease.Cell
}

// NewValueCache returns an empty cache of so many bytes.
func NewValueCache(budget int64) *ValueCache { return resources.NewCache[cacheKey](budget) }

// ValueStore is the part of the journal that ChangedValues reads.
type ValueStore interface {
	Get(job string, key journal.Key) ([]byte, error)
	Seqs(job string, from journal.Key, most int) ([]uint64, error)
}

// ChangedValues reads one page of the cells that a job has changed, and returns the cell at which the next starts.
// It needs no lock, since the values of a job that has ended stay as they are.
func ChangedValues(store ValueStore, job wire.JobID, from lease.Cell) (page wire.Values, next lease.Cell, err error) {
	cells, err := store.Seqs(string(job), keyOf(from), wire.MaxRoots)
	if err != nil {
		return wire.Values{}, 0, err
	}
	page.Last = len(cells) == 0
	for size := 0; len(cells) > 0 && size < limit.Chunk; cells = cells[1:] {
		cell := lease.Cell(cells[0])
		stored, err := decodeCell(store.Get(string(job), keyOf(cell)))
		if err != nil {
			return wire.Values{}, 0, err
		}
		if stored.Changed {
			page.Writes = append(page.Writes, lease.Write{Cell: cell, Value: stored.Value})
			size += lease.NodeCost + len(stored.Value)
		}
		next = cell + 1
	}
	return page, next, nil
}
