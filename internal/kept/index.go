package kept

import "errors"

// firstBits gives a new index 512 rows, and memoryBits bounds its memory to 64 MiB.
const (
	firstBits  = 9
	memoryBits = 21
)

// index has the rows that changed last in memory, and the rest in a file. That is written only in sweeps
// from its start to its end, since a disk takes ten times as long over the same rows in any other order.
type index struct {
	newFile func() (File, error)
	// mostBits is memoryBits, except in tests.
	mostBits      int
	recent, older table
	// count is that of the keys in either table.
	count int
}

func newIndex(newFile func() (File, error), mostBits int) index {
	return index{
		newFile:  newFile,
		mostBits: mostBits,
		recent:   table{file: &memoryFile{}, bits: firstBits},
		older:    table{file: &memoryFile{}, bits: firstBits},
	}
}

// find returns a key's row, which is empty if it has none.
func (x *index) find(key Key) (row, error) {
	found, _, err := x.recent.find(key)
	if found.key == key || err != nil {
		return found, err
	}
	return x.findOlder(key)
}

func (x *index) findOlder(key Key) (row, error) {
	if x.older.count == 0 {
		return row{}, nil
	}
	found, _, err := x.older.find(key)
	return found, err
}

// update has change make the new row of a key from its old one, which may be empty.
func (x *index) update(key Key, change func(row) row) error {
	r, number, err := x.recent.find(key)
	wasRecent := r.key == key
	if !wasRecent && err == nil {
		r, err = x.findOlder(key)
	}
	if err != nil {
		return err
	}
	if r.key != key {
		r.key = key
		x.count++
	}
	r = change(r)
	if err := x.recent.put(&r, number, !wasRecent); err != nil {
		return err
	}
	switch {
	case x.recent.count <= capacity(x.recent.bits):
		return nil
	case x.recent.bits < x.mostBits:
		// The steps are large, since copying the rows costs as much as all their searches.
		bits := min(x.recent.bits+2, x.mostBits)
		return x.recent.moveTo(&memoryFile{data: make([]byte, 0, rowSize<<bits+rowsPerCopy*rowSize)}, bits)
	}
	return x.spill()
}

// spill moves all recent rows to the older ones.
func (x *index) spill() error {
	if err := x.makeRoom(); err != nil {
		return err
	}
	swept := &sweep{File: x.older.file}
	x.older.file = swept
	err := x.recent.eachInOrder(func(r *row) error {
		there, number, err := x.older.find(r.key)
		if err != nil {
			return err
		}
		return x.older.put(r, number, there.key != r.key)
	})
	x.older.file = swept.File
	clear(x.recent.file.(*memoryFile).data)
	x.recent.count = 0
	return errors.Join(err, swept.flush())
}

// makeRoom enlarges the older table for all keys at once. Keys that come in their order would otherwise crowd its first rows.
func (x *index) makeRoom() error {
	bits := x.older.bits
	for x.count > capacity(bits) {
		bits++
	}
	if bits == x.older.bits {
		return nil
	}
	file, err := x.newFile()
	if err != nil {
		return err
	}
	return x.older.moveTo(file, bits)
}

func (x *index) close() error { return x.older.file.Close() }
