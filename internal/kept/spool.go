package kept

import (
	"bytes"
	"encoding/binary"
)

const (
	// spoolBuffer is how much a spool keeps in memory. One that stays within it never has a file.
	spoolBuffer = 1 << 20
	// readAhead is how much is read of the file at a time. Runs mostly ask for results in the order of their keeping.
	readAhead = 8 << 10
	// Each of a spool's entries follows its length, in lengthSize bytes.
	lengthSize = 4
)

// spool is a list of entries that only grows.
type spool struct {
	newFile func() (File, error)
	file    File  // nil until the buffer has first filled
	written int64 // the bytes in the file
	buffer  []byte
	// blocks are the parts of the file that were read last. Several hosts' results are interleaved there.
	blocks [16]block
}

// block is some of a spool's file.
type block struct {
	offset int64
	data   []byte
}

func (s *spool) size() int64 { return s.written + int64(len(s.buffer)) }

// add enters what encode appends, and returns its offset and size.
func (s *spool) add(encode func([]byte) []byte) (offset int64, size int, err error) {
	start := len(s.buffer) + lengthSize
	s.buffer = encode(append(s.buffer, make([]byte, lengthSize)...))
	size = len(s.buffer) - start
	binary.LittleEndian.PutUint32(s.buffer[start-lengthSize:], uint32(size))
	offset = s.written + int64(start)
	if len(s.buffer) >= spoolBuffer {
		err = s.flush()
	}
	return offset, size, err
}

func (s *spool) flush() error {
	if s.file == nil {
		file, err := s.newFile()
		if err != nil {
			return err
		}
		s.file = file
	}
	if _, err := s.file.WriteAt(s.buffer, s.written); err != nil {
		return err
	}
	s.written += int64(len(s.buffer))
	s.buffer = s.buffer[:0]
	return nil
}

// read returns a copy of some bytes within one entry.
func (s *spool) read(offset int64, size int) ([]byte, error) {
	if offset >= s.written {
		return bytes.Clone(s.buffer[offset-s.written:][:size]), nil
	}
	b := &s.blocks[offset/readAhead%int64(len(s.blocks))]
	if offset < b.offset || offset+int64(size) > b.offset+int64(len(b.data)) {
		start := offset - offset%readAhead
		end := min(max(start+readAhead, offset+int64(size)), s.written)
		data := make([]byte, end-start)
		if err := readPadded(s.file, data, start); err != nil {
			return nil, err
		}
		if len(data) > 2*readAhead {
			return data[offset-start:], nil // too large to keep
		}
		*b = block{start, data}
	}
	return bytes.Clone(b.data[offset-b.offset:][:size]), nil
}

// next returns the entry that starts at an offset with its length, and where the one after it starts.
func (s *spool) next(offset int64) (entry []byte, after int64, err error) {
	length, err := s.read(offset, lengthSize)
	if err != nil {
		return nil, 0, err
	}
	size := int(binary.LittleEndian.Uint32(length))
	entry, err = s.read(offset+lengthSize, size)
	return entry, offset + lengthSize + int64(size), err
}

func (s *spool) close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
