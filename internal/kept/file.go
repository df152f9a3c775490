package kept

import (
	"errors"
	"io"
	"slices"
)

// File is scratch space, which starts empty and is gone once it is closed.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
}

// memoryFile is a File for what is small.
type memoryFile struct{ data []byte }

func (m *memoryFile) ReadAt(p []byte, offset int64) (int, error) {
	n := copy(p, m.data[min(offset, int64(len(m.data))):])
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (m *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	if more := int(offset) + len(p) - len(m.data); more > 0 {
		m.data = append(m.data, make([]byte, more)...)
	}
	return copy(m.data[offset:], p), nil
}

func (*memoryFile) Close() error { return nil }

// InMemory makes a File that is never on a disk.
func InMemory() (File, error) { return &memoryFile{}, nil }

// readPadded fills p, with zeros past the file's end.
func readPadded(f File, p []byte, offset int64) error {
	n, err := f.ReadAt(p, offset)
	clear(p[n:])
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// sweepBlock is how much of a file a sweep has in memory.
const sweepBlock = 64 << 10

// sweep is a File for many small changes, in about the order of their offsets. It must be flushed.
type sweep struct {
	File
	offset int64
	block  []byte // nil before the first use
}

// reach returns some bytes of the block, which it first moves on if they are outside it.
func (s *sweep) reach(offset int64, size int) ([]byte, error) {
	if s.block == nil || offset < s.offset || offset+int64(size) > s.offset+sweepBlock {
		if err := s.flush(); err != nil {
			return nil, err
		}
		// The next offsets may be a little lower.
		s.offset = max(offset-sweepBlock/16, 0)
		s.block = slices.Grow(s.block[:0], sweepBlock)[:sweepBlock]
		if err := readPadded(s.File, s.block, s.offset); err != nil {
			return nil, err
		}
	}
	return s.block[offset-s.offset:][:size], nil
}

func (s *sweep) ReadAt(p []byte, offset int64) (int, error) {
	data, err := s.reach(offset, len(p))
	return copy(p, data), err
}

func (s *sweep) WriteAt(p []byte, offset int64) (int, error) {
	data, err := s.reach(offset, len(p))
	return copy(data, p), err
}

func (s *sweep) flush() error {
	_, err := s.File.WriteAt(s.block, s.offset)
	return err
}
