// Package inputs keeps what a client has uploaded within its reach, so that it can
// send any chunk again: after a lost connection, a job's move or damage on a broker.
package inputs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/javelin/javelin/internal/slot/port"
	"github.com/javelin/javelin/internal/storage/guestcache"
)

// Inputs holds a client's uploads, and is ready to use as its zero value.
// A file is read where it is, and any other reader is copied to a temporary one.
type Inputs struct {
	mu     sync.Mutex
	all    []*Input
	byHash map[guestcache.Hash]*Chunk
	copies *os.File // the temporary file, or nil until it is needed
	copied int64    // the size of copies
}

// Input is one upload.
type Input struct {
	port.Data
	Chunks []*Chunk
}

// Chunk says where a part of an input can be read again.
type Chunk struct {
	Hash   guestcache.Hash
	Size   int
	path   string
	copies *os.File // if it has no path
	offset int64
	// checksum shows that a file has changed, at a tenth of the cost of Hash.
	checksum uint32
	// load, unless nil, makes the chunk again in place of all those.
	load func() ([]byte, error)
}

// AddChunk adds an input of one chunk that can be made again. It reports whether that is new.
func (in *Inputs) AddChunk(hash guestcache.Hash, size int, load func() ([]byte, error)) (input *Input, isNew bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if known := in.byHash[hash]; known != nil {
		return &Input{Data: port.Data{Root: hash, Size: int64(size)}, Chunks: []*Chunk{known}}, false
	}
	if in.byHash == nil {
		in.byHash = map[guestcache.Hash]*Chunk{}
	}
	in.byHash[hash] = &Chunk{Hash: hash, Size: size, load: load}
	input = &Input{Data: port.Data{Root: hash, Size: int64(size)}, Chunks: []*Chunk{in.byHash[hash]}}
	in.all = append(in.all, input)
	return input, true
}

// Add reads r to its end. It calls onward with the bytes so far, and stops if that fails.
func (in *Inputs) Add(r io.Reader, onward func(read int64) error) (input *Input, err error) {
	if file := locate(r); file != nil {
		input, err = in.cutFile(file, onward)
	} else {
		input, err = in.cutStream(r, onward)
	}
	if err != nil {
		return nil, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.byHash == nil {
		in.byHash = map[guestcache.Hash]*Chunk{}
	}
	for _, chunk := range input.Chunks {
		in.byHash[chunk.Hash] = chunk
	}
	in.all = append(in.all, input)
	return input, nil
}

// cutStream makes an input of a reader that can't be read again.
func (in *Inputs) cutStream(r io.Reader, onward func(read int64) error) (input *Input, err error) {
	input = &Input{}
	var read int64
	input.Data, err = port.Cut(r, func(data []byte, _ bool) (port.Hash, error) {
		chunk, err := in.keep(data)
		if err != nil {
			return port.Hash{}, err
		}
		input.Chunks = append(input.Chunks, chunk)
		read += int64(len(data))
		return chunk.Hash, onward(read)
	})
	return input, err
}

// keep returns a chunk that has a copy of data in the temporary file.
func (in *Inputs) keep(data []byte) (*Chunk, error) {
	chunk := &Chunk{Hash: sha256.Sum256(data), Size: len(data), checksum: crc32.ChecksumIEEE(data)}
	in.mu.Lock()
	defer in.mu.Unlock()
	if known := in.byHash[chunk.Hash]; known != nil && known.copies != nil {
		return known, nil
	}
	if err := in.writeCopy(data); err != nil {
		return nil, fmt.Errorf("keeping a copy: %w; make room there, or upload a file with resource.UploadFile", err)
	}
	chunk.copies = in.copies
	chunk.offset = in.copied
	in.copied += int64(len(data))
	return chunk, nil
}

// writeCopy writes at the end of the temporary file, which it makes the first time.
func (in *Inputs) writeCopy(data []byte) error {
	if in.copies == nil {
		file, err := os.CreateTemp("", "javelin-inputs-")
		if err != nil {
			return err
		}
		_ = os.Remove(file.Name()) // so that it goes with a killed program, except on Windows
		in.copies = file
	}
	_, err := in.copies.WriteAt(data, in.copied)
	return err
}

// Since returns all inputs but the first n.
func (in *Inputs) Since(n int) []*Input {
	in.mu.Lock()
	defer in.mu.Unlock()
	return slices.Clone(in.all[n:])
}

// Find returns nil if no input has the chunk.
func (in *Inputs) Find(hash guestcache.Hash) *Chunk {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.byHash[hash]
}

// Close removes the copies.
func (in *Inputs) Close() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.copies != nil {
		_ = in.copies.Close()
		_ = os.Remove(in.copies.Name())
	}
}

// Read returns the chunk's bytes, checked.
func (c *Chunk) Read() ([]byte, error) { return c.ReadWith(nil) }

// ReadWith is Read, but may return a part of room, if that is large enough.
func (c *Chunk) ReadWith(room []byte) (data []byte, err error) {
	if c.load != nil {
		return c.load()
	}
	f := c.copies
	if f == nil {
		f, err = os.Open(c.path)
		if err != nil {
			return nil, fmt.Errorf("%w; leave an uploaded file in place while the program runs", err)
		}
		defer f.Close()
	}
	data = slices.Grow(room[:0], c.Size)[:c.Size]
	_, err = f.ReadAt(data, c.offset)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if crc32.ChecksumIEEE(data) != c.checksum {
		return nil, fmt.Errorf("%s has changed since it was uploaded; run the program again, and leave the file alone meanwhile", f.Name())
	}
	return data, nil
}
