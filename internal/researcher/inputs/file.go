package inputs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/port"
)

// maxHashers bounds the chunks of one file that are read and hashed at once.
const maxHashers = 4

// plainFile is the rest of a file that can be opened again. It takes more than one chunk.
type plainFile struct {
	*os.File
	path        string
	start, size int64
}

// locate returns nil unless r is a plainFile.
func locate(r io.Reader) *plainFile {
	f, ok := r.(*os.File)
	if !ok {
		return nil
	}
	path, pathErr := filepath.Abs(f.Name())
	opened, openedErr := f.Stat()
	named, namedErr := os.Stat(path)
	start, seekErr := f.Seek(0, io.SeekCurrent)
	if errors.Join(pathErr, openedErr, namedErr, seekErr) != nil {
		return nil
	}
	size := opened.Size() - start
	if !opened.Mode().IsRegular() || !os.SameFile(opened, named) || size <= limit.Chunk {
		return nil // a small one is copied too, so that the program may delete it
	}
	return &plainFile{File: f, path: path, start: start, size: size}
}

// cutFile makes the input that port.Cut would, but hashes on several cores.
func (in *Inputs) cutFile(f *plainFile, onward func(read int64) error) (*Input, error) {
	if f.size > limit.Data {
		return nil, port.ErrTooLarge
	}
	chunks, err := f.hashChunks(onward)
	if err != nil {
		return nil, err
	}
	if _, err := f.Seek(f.size, io.SeekCurrent); err != nil {
		return nil, err
	}
	var hashes []byte
	for _, chunk := range chunks {
		hashes = append(hashes, chunk.Hash[:]...)
	}
	list, err := in.keep(hashes)
	if err != nil {
		return nil, err
	}
	return &Input{Data: port.Data{Root: list.Hash, Size: f.size}, Chunks: append(chunks, list)}, nil
}

func (f *plainFile) hashChunks(onward func(read int64) error) ([]*Chunk, error) {
	var chunks []*Chunk
	hashers, failed := errgroup.WithContext(context.Background())
	hashers.SetLimit(min(runtime.GOMAXPROCS(0), maxHashers))
	for read := int64(0); read < f.size && failed.Err() == nil; read += limit.Chunk {
		if err := onward(read); err != nil {
			return nil, errors.Join(err, hashers.Wait())
		}
		chunk := &Chunk{Size: int(min(f.size-read, limit.Chunk)), path: f.path, offset: f.start + read}
		chunks = append(chunks, chunk)
		hashers.Go(func() error { return f.hash(chunk) })
	}
	return chunks, hashers.Wait()
}

// hash fills in a chunk's hash and checksum.
func (f *plainFile) hash(chunk *Chunk) error {
	buf := Borrow()
	defer Return(buf)
	data := buf[:chunk.Size]
	_, err := f.ReadAt(data, chunk.offset)
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s shrank while it was read; run the program again, and leave the file alone meanwhile", f.Name())
	}
	chunk.Hash = sha256.Sum256(data)
	chunk.checksum = crc32.ChecksumIEEE(data)
	return err
}

// Buffer has room for any chunk.
type Buffer [limit.Chunk]byte

// buffers spare a client's small heap a collection for every few chunks.
var buffers = sync.Pool{New: func() any { return new(Buffer) }}

// Borrow returns a buffer, which is to go to Return.
func Borrow() *Buffer { return buffers.Get().(*Buffer) }

// Return takes back a buffer whose bytes nobody has kept.
func Return(buf *Buffer) { buffers.Put(buf) }
