package kept

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	rowSize = 32
	// rowsPerRead covers nearly every search in one read, and rowsPerCopy is for going through all.
	rowsPerRead = 8
	rowsPerCopy = 1 << 13
)

// row is what is known of one key. A row with a zero key is free.
type row struct {
	key Key
	// Place is that of the key's best result, if it has one.
	Place
	// claims counts the items of this run whose first key this is.
	claims uint32
}

// Place says where a catalogue has a result. Results that were kept earlier have lower offsets.
type Place struct {
	Offset int64
	size   uint32
	// Grade is zero if there is no result.
	Grade Grade
}

func (r *row) encode(to []byte) {
	copy(to, r.key[:])
	binary.LittleEndian.PutUint64(to[16:], uint64(r.Offset)<<8|uint64(r.Grade))
	binary.LittleEndian.PutUint32(to[24:], r.size)
	binary.LittleEndian.PutUint32(to[28:], r.claims)
}

func decodeRow(data []byte) row {
	packed := binary.LittleEndian.Uint64(data[16:])
	return row{
		key:    Key(data),
		Place:  Place{Offset: int64(packed >> 8), Grade: Grade(packed), size: binary.LittleEndian.Uint32(data[24:])},
		claims: binary.LittleEndian.Uint32(data[28:]),
	}
}

// table is a hash table with linear probing. A key's first bits give its row, and searches run on past the last row and
// don't wrap. So the rows are in the keys' order but for each run of neighbours, and the table can be enlarged in one pass.
type table struct {
	file    File
	bits    int
	count   int
	scratch [rowsPerRead * rowSize]byte
}

// capacity is how many keys a table of so many bits takes before its searches get long.
func capacity(bits int) int { return 3 << (bits - 2) }

func homeRow(key Key, bits int) int64 { return int64(binary.BigEndian.Uint64(key[:]) >> (64 - bits)) }

// find returns a key's row and its number or, if there is none, an empty row and the number that it is to have.
func (t *table) find(key Key) (found row, number int64, err error) {
	for number = homeRow(key, t.bits); ; {
		rows, err := t.rowsFrom(number)
		if err != nil {
			return row{}, 0, err
		}
		for data := rows; len(data) > 0; data = data[rowSize:] {
			if there := Key(data); there == key || there == (Key{}) {
				return decodeRow(data), number, nil
			}
			number++
		}
	}
}

// rowsFrom returns at least one row. It copies none that is in memory, since each costs a miss of the processor's cache.
func (t *table) rowsFrom(number int64) ([]byte, error) {
	if m, isInMemory := t.file.(*memoryFile); isInMemory && number*rowSize < int64(len(m.data)) {
		return m.data[number*rowSize:], nil
	}
	return t.scratch[:], readPadded(t.file, t.scratch[:], number*rowSize)
}

// put writes a row at the number that find has given for its key.
func (t *table) put(r *row, number int64, isNew bool) error {
	if isNew {
		t.count++
	}
	r.encode(t.scratch[:])
	_, err := t.file.WriteAt(t.scratch[:rowSize], number*rowSize)
	return err
}

// moveTo enlarges the table into an empty file, which it then owns.
func (t *table) moveTo(file File, bits int) error {
	larger := rowWriter{file: file, bits: bits}
	if err := t.eachInOrder(larger.add); err != nil {
		return errors.Join(err, file.Close())
	}
	smaller := t.file
	t.file = file
	t.bits = bits
	return errors.Join(larger.flush(), smaller.Close())
}

// eachInOrder passes on all rows in the order of their keys.
func (t *table) eachInOrder(take func(*row) error) error {
	block := make([]byte, min(rowsPerCopy, 1<<t.bits)*rowSize)
	var neighbours []row
	for offset, left := int64(0), t.count; left > 0; offset += int64(len(block)) {
		if err := readPadded(t.file, block, offset); err != nil {
			return err
		}
		for data := block; len(data) > 0; data = data[rowSize:] {
			if Key(data) != (Key{}) {
				neighbours = append(neighbours, decodeRow(data))
				continue
			}
			slices.SortFunc(neighbours, func(a, b row) int { return bytes.Compare(a.key[:], b.key[:]) })
			for i := range neighbours {
				if err := take(&neighbours[i]); err != nil {
					return err
				}
			}
			left -= len(neighbours)
			neighbours = neighbours[:0]
		}
	}
	return nil
}

// rowWriter fills a new table from its first row to its last.
type rowWriter struct {
	file    File
	bits    int
	written int64 // rows that the file has
	pending []byte
}

func (w *rowWriter) add(r *row) error {
	next := w.written + int64(len(w.pending)/rowSize)
	free := max(homeRow(r.key, w.bits)-next, 0)
	w.pending = append(w.pending, make([]byte, (free+1)*rowSize)...)
	r.encode(w.pending[len(w.pending)-rowSize:])
	if len(w.pending) < rowsPerCopy*rowSize {
		return nil
	}
	return w.flush()
}

func (w *rowWriter) flush() error {
	_, err := w.file.WriteAt(w.pending, w.written*rowSize)
	w.written += int64(len(w.pending) / rowSize)
	w.pending = w.pending[:0]
	return err
}
