// Package port is what stands behind package resource: the same calls serve a
// slot, a client and a test, each of which puts its own end in the context.
package port

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/javelin/javelin/internal/protocol/limit"
)

const hashSize = 32

// Hash is a chunk's SHA-256.
type Hash = [hashSize]byte

// Data names some bytes. Root is their only chunk or, if they take several, the chunk that lists those.
type Data struct {
	Root Hash
	Size int64
}

// Store keeps data.
type Store interface {
	Upload(ctx context.Context, r io.Reader) (Data, error)
	// Read returns bytes from offset on: at least one, and at most size. The caller doesn't change them.
	Read(ctx context.Context, d Data, offset int64, size int) ([]byte, error)
}

type storeKey struct{}

// WithStore returns a context in which data is kept by s.
func WithStore(ctx context.Context, s Store) context.Context {
	return context.WithValue(ctx, storeKey{}, s)
}

// StoreOf returns the context's store.
func StoreOf(ctx context.Context) (Store, error) {
	if s, ok := ctx.Value(storeKey{}).(Store); ok {
		return s, nil
	}
	return nil, errors.New("this context has no network; use the one that client.Main or a piece's method was given, or wrap yours with Client.Context or worktest.Context")
}

// ErrTooLarge is the refusal of data over the limit.
var ErrTooLarge = fmt.Errorf("the data is over the limit of %s; upload it in parts", limit.MiB(limit.Data))

// Cut passes r to put in chunks, and last their list. put returns a chunk's hash, and doesn't keep the chunk.
func Cut(r io.Reader, put func(chunk []byte, isList bool) (Hash, error)) (d Data, err error) {
	var list []byte
	buf := make([]byte, limit.Chunk)
	for ended := false; !ended; {
		var n int
		n, ended, err = fill(buf, r)
		if err != nil {
			return Data{}, err
		}
		d.Size += int64(n)
		if d.Size > limit.Data {
			return Data{}, ErrTooLarge
		}
		if n > 0 {
			d.Root, err = put(buf[:n], false)
			if err != nil {
				return Data{}, err
			}
			list = append(list, d.Root[:]...)
		}
	}
	if d.Size > limit.Chunk {
		d.Root, err = put(list, true)
	}
	return d, err
}

// fill reads until buf is full or r has ended. With io.ReadFull, the io.ErrUnexpectedEOF of a cut-off archive
// would look like the end.
func fill(buf []byte, r io.Reader) (n int, ended bool, err error) {
	for n < len(buf) && err == nil {
		var more int
		more, err = r.Read(buf[n:])
		n += more
	}
	if err == io.EOF {
		return n, true, nil
	}
	return n, false, err
}

// ErrHandle is a Data whose size is not that of its chunks.
var ErrHandle = errors.New("the data's handle is damaged; use it as resource.Upload returned it")

// Chunks returns the hashes of the chunks that hold size bytes of d from offset on.
func Chunks(d Data, offset int64, size int, get func(Hash) ([]byte, error)) ([]Hash, error) {
	switch {
	case offset < 0 || size < 1 || offset >= d.Size || d.Size > limit.Data:
		return nil, ErrHandle
	case d.Size <= limit.Chunk:
		return []Hash{d.Root}, nil
	}
	list, err := get(d.Root)
	if err != nil {
		return nil, err
	}
	if int64(len(list)) != (d.Size+limit.Chunk-1)/limit.Chunk*hashSize {
		return nil, ErrHandle
	}
	var hashes []Hash
	last := offset + min(int64(size), d.Size-offset) - 1
	for i := offset / limit.Chunk; i <= last/limit.Chunk; i++ {
		hashes = append(hashes, Hash(list[i*hashSize:]))
	}
	return hashes, nil
}

// Read does the work of Store.Read for a store that can get chunks by their hashes.
func Read(d Data, offset int64, size int, get func(Hash) ([]byte, error)) ([]byte, error) {
	hashes, err := Chunks(d, offset, min(size, 1), get)
	if err != nil {
		return nil, err
	}
	chunk, err := get(hashes[0])
	if err != nil {
		return nil, err
	}
	within := offset % limit.Chunk
	if int64(len(chunk)) != min(limit.Chunk, d.Size-(offset-within)) {
		return nil, ErrHandle
	}
	chunk = chunk[within:]
	return chunk[:min(size, len(chunk))], nil
}
