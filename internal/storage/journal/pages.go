package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"os"
)

// bbolt maps its file into memory and trusts what it finds there, so damage is a fault, a panic
// or an endless loop, and its own Check is no safer. pageFile reads the same format with plain
// reads, and tests each number before it uses it. The layout is that of bbolt's internal/common.
const (
	pageHeaderSize   = 16 // id (8 bytes), kind (2), count of elements (2), count of further pages (4)
	elementSize      = 16
	bucketHeaderSize = 16 // root page (8 bytes), sequence (8)
	metaSize         = 64 // its last 8 bytes are the checksum of the others
	metaPages        = 2

	branchPage   = 0x01
	leafPage     = 0x02
	metaPage     = 0x04
	freelistPage = 0x10

	bucketElement = 0x01
	// longFreelist in a header says that the true count comes first among the ids.
	longFreelist = 0xFFFF
)

var native = binary.NativeEndian

// page is the bytes of one page, with the further pages that belong to it.
type page []byte

func (p page) id() uint64      { return native.Uint64(p) }
func (p page) kind() uint16    { return native.Uint16(p[8:]) }
func (p page) count() int      { return int(native.Uint16(p[10:])) }
func (p page) further() uint64 { return uint64(native.Uint32(p[12:])) }

// meta describes the database as of one transaction.
type meta struct {
	pageSize    int64
	root        uint64
	freelist    uint64
	pageCount   uint64
	transaction uint64
}

// pageFile is a bbolt file that nobody writes at the moment.
type pageFile struct {
	file *os.File
	meta
	// claimed marks the pages that have been read or found free. No page may be met twice.
	claimed []bool
}

func readPageFile(file *os.File) (*pageFile, error) {
	// bbolt passes over a bad meta page, and so would silently undo the last commit.
	// A power cut doesn't explain a bad one, since all that it holds fits in one sector.
	first, err := readMeta(file, 0, 0)
	if err != nil {
		return nil, err
	}
	second, err := readMeta(file, 1, first.pageSize)
	if err != nil {
		return nil, err
	}
	latest := first
	if second.transaction > first.transaction {
		latest = second
	}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if present := uint64(info.Size() / latest.pageSize); present < latest.pageCount {
		return nil, fmt.Errorf("it is cut off after %d of %d pages", present, latest.pageCount)
	}
	return &pageFile{file: file, meta: latest, claimed: make([]bool, latest.pageCount)}, nil
}

func readMeta(file *os.File, id uint64, offset int64) (meta, error) {
	p := make(page, pageHeaderSize+metaSize)
	_, err := file.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		return meta{}, errors.New("it is cut off in its first pages")
	}
	if err != nil {
		return meta{}, err
	}
	fields := p[pageHeaderSize:]
	m := meta{
		pageSize:    int64(native.Uint32(fields[8:])),
		root:        native.Uint64(fields[16:]),
		freelist:    native.Uint64(fields[32:]),
		pageCount:   native.Uint64(fields[40:]),
		transaction: native.Uint64(fields[48:]),
	}
	checksum := fnv.New64a()
	_, _ = checksum.Write(fields[:metaSize-8])
	if checksum.Sum64() != native.Uint64(fields[metaSize-8:]) {
		return meta{}, fmt.Errorf("page %d fails its checksum", id)
	}
	if p.id() != id || p.kind() != metaPage || p.count() != 0 || p.further() != 0 || m.pageSize < int64(len(p)) {
		return meta{}, fmt.Errorf("page %d has a wrong header", id)
	}
	return m, nil
}

func (f *pageFile) claim(id uint64) error {
	if id < metaPages || id >= f.pageCount {
		return fmt.Errorf("it refers to page %d, which it doesn't have", id)
	}
	if f.claimed[id] {
		return fmt.Errorf("page %d has two uses", id)
	}
	f.claimed[id] = true
	return nil
}

func (f *pageFile) read(id uint64) (page, error) {
	if err := f.claim(id); err != nil {
		return nil, err
	}
	offset := int64(id) * f.pageSize
	p := make(page, f.pageSize)
	if _, err := f.file.ReadAt(p, offset); err != nil {
		return nil, err
	}
	if p.id() != id {
		return nil, fmt.Errorf("page %d has a wrong header", id)
	}
	for i := range p.further() {
		if err := f.claim(id + 1 + i); err != nil {
			return nil, err
		}
	}
	p = append(p, make(page, int64(p.further())*f.pageSize)...)
	_, err := f.file.ReadAt(p[f.pageSize:], offset+f.pageSize)
	return p, err
}

// freePages lists, in order, the pages that hold nothing.
func (f *pageFile) freePages() ([]uint64, error) {
	p, err := f.read(f.freelist)
	if err != nil {
		return nil, err
	}
	list := p[pageHeaderSize:]
	count := uint64(p.count())
	if count == longFreelist {
		count = native.Uint64(list)
		list = list[8:]
	}
	if p.kind() != freelistPage || count > uint64(len(list)/8) {
		return nil, fmt.Errorf("page %d has a wrong header", f.freelist)
	}
	ids := make([]uint64, count)
	for i := range ids {
		ids[i] = native.Uint64(list[8*i:])
		if err := f.claim(ids[i]); err != nil {
			return nil, err
		}
		if i > 0 && ids[i] < ids[i-1] {
			return nil, errors.New("its list of free pages is out of order")
		}
	}
	return ids, nil
}

// element is one key of a page. In a branch it leads to a child, and in a leaf it has a value or a bucket.
type element struct {
	key      []byte
	child    uint64
	value    []byte
	isBucket bool
}

// elements requires what bbolt always writes: keys and values follow the table of elements with no gaps.
func (p page) elements() (elements []element, end int, err error) {
	end = pageHeaderSize + p.count()*elementSize
	if p.kind() != branchPage && p.kind() != leafPage || end > len(p) {
		return nil, 0, errors.New("has a wrong header")
	}
	elements = make([]element, p.count())
	for i := range elements {
		at := pageHeaderSize + i*elementSize
		word := func(n int) uint64 { return uint64(native.Uint32(p[at+4*n:])) }
		var flags, distance, keySize, valueSize uint64
		if p.kind() == leafPage {
			flags, distance, keySize, valueSize = word(0), word(1), word(2), word(3)
		} else {
			distance, keySize = word(0), word(1)
			elements[i].child = native.Uint64(p[at+8:])
		}
		if flags > bucketElement || distance != uint64(end-at) || keySize == 0 || keySize+valueSize > uint64(len(p)-end) {
			return nil, 0, errors.New("has a wrong table of keys")
		}
		keyEnd := end + int(keySize)
		elements[i].key = p[end:keyEnd]
		end = keyEnd + int(valueSize)
		elements[i].value = p[keyEnd:end]
		elements[i].isBucket = flags == bucketElement
	}
	return elements, end, nil
}

// visitor is given each key of one bucket, in order.
type visitor func(element) error

// walkRoot visits the database's top-level buckets.
func (f *pageFile) walkRoot(visit visitor) error {
	_, err := f.walkPage(f.root, inOrder(visit))
	return err
}

// walkBucket visits the keys of the bucket that an element holds.
func (f *pageFile) walkBucket(bucket element, visit visitor) error {
	if !bucket.isBucket || len(bucket.value) < bucketHeaderSize {
		return fmt.Errorf("%q is not a bucket", bucket.key)
	}
	root := native.Uint64(bucket.value)
	inline := page(bucket.value[bucketHeaderSize:])
	visit = inOrder(visit)
	if root != 0 && len(inline) == 0 {
		_, err := f.walkPage(root, visit)
		return err
	}
	// A small bucket has no root, and carries its one leaf with it.
	if root != 0 || len(inline) < pageHeaderSize || inline.id() != 0 || inline.kind() != leafPage || inline.further() != 0 {
		return fmt.Errorf("bucket %q has a wrong header", bucket.key)
	}
	elements, end, err := inline.elements()
	if err != nil || end != len(inline) {
		return fmt.Errorf("bucket %q has a wrong table of keys", bucket.key)
	}
	return visitAll(elements, visit)
}

func (f *pageFile) walkPage(id uint64, visit visitor) (firstKey []byte, err error) {
	p, err := f.read(id)
	if err != nil {
		return nil, err
	}
	elements, _, err := p.elements()
	if err != nil {
		return nil, fmt.Errorf("page %d %w", id, err)
	}
	if len(elements) == 0 {
		return nil, fmt.Errorf("page %d is empty", id)
	}
	if p.kind() == leafPage {
		return elements[0].key, visitAll(elements, visit)
	}
	for _, e := range elements {
		childKey, err := f.walkPage(e.child, visit)
		if err != nil {
			return nil, err
		}
		if !bytes.Equal(childKey, e.key) {
			return nil, fmt.Errorf("page %d disagrees with page %d", id, e.child)
		}
	}
	return elements[0].key, nil
}

func visitAll(elements []element, visit visitor) error {
	for _, e := range elements {
		if err := visit(e); err != nil {
			return err
		}
	}
	return nil
}

func inOrder(visit visitor) visitor {
	var previous []byte
	return func(e element) error {
		if bytes.Compare(previous, e.key) >= 0 {
			return errors.New("its keys are out of order")
		}
		previous = e.key
		return visit(e)
	}
}
