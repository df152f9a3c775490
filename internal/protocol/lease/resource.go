package lease

// Cell is one value of a job's named resources: the resource's place in the job's list, and an index.
type Cell uint64

// CellOf makes a Cell.
func CellOf(resource, index int) Cell { return Cell(resource)<<32 | Cell(index) }

// Resource is the place in the job's list.
func (c Cell) Resource() int { return int(c >> 32) }

// Index is zero unless the resource is an array.
func (c Cell) Index() int { return int(uint32(c)) }

// Ask travels from a leaf to its job's home, and reads a cell or locks it.
type Ask struct {
	// ID is the same for all the locks of one run of a leaf. Each plain read has its own.
	ID   ID   `cbor:"1,keyasint"`
	Cell Cell `cbor:"2,keyasint,omitempty"`
	Lock bool `cbor:"3,keyasint,omitempty"`
	// Token came with the leaf's earlier locks, if it has any.
	Token uint64 `cbor:"4,keyasint,omitempty"`
	// Release ends all that was asked under ID. It follows the report that has the leaf's Commit.
	Release bool `cbor:"5,keyasint,omitempty"`
}

// Answer travels from the home to the leaf that made an Ask.
type Answer struct {
	ID   ID   `cbor:"1,keyasint"`
	Cell Cell `cbor:"2,keyasint,omitempty"`
	// Value is empty for a cell that was never written.
	Value []byte `cbor:"3,keyasint,omitempty"`
	// Token is good until the leaf loses any of its locks, and never again.
	Token uint64 `cbor:"4,keyasint,omitempty"`
	// Retry says that the leaf must give up its locks and start again.
	Retry bool   `cbor:"5,keyasint,omitempty"`
	Error string `cbor:"6,keyasint,omitempty"`
}

// Write is a cell's new value.
type Write struct {
	_     struct{} `cbor:",toarray"`
	Cell  Cell
	Value []byte
}

// Commit is what one leaf did under its locks.
type Commit struct {
	Token  uint64  `cbor:"1,keyasint"`
	Writes []Write `cbor:"2,keyasint,omitempty"`
	// Growth is by how many bytes the new values are longer than the old.
	Growth int64 `cbor:"3,keyasint,omitempty"`
}

// WritesSize is the memory that writes are charged for.
func WritesSize(writes []Write) (size int) {
	for _, w := range writes {
		size += NodeCost + len(w.Value)
	}
	return size
}

// Offer improves a bound. A lower score is better: a maximum travels negated.
type Offer struct {
	Bound int     `cbor:"1,keyasint,omitempty"`
	Score float64 `cbor:"2,keyasint"`
	// Answer is the researcher's encoded value that has the score. It travels only upward.
	Answer []byte `cbor:"3,keyasint,omitempty"`
}
