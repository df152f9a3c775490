package tree

import (
	"context"
	"errors"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
)

const (
	// blockSize leaves room in a chunk for the byte that names its form.
	blockSize = limit.Chunk - 1
	// A block of less than worthCompressing bytes would gain nothing.
	worthCompressing = 256

	plainForm = 'p'
	zstdForm  = 'z'
)

// ErrDamaged is for a tree that isn't as its handle says.
var ErrDamaged = errors.New("the list of files, or their contents, can't be read")

// The options of these two are constant, and so can't fail. Chunks have hashes, and need no checksum.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderCRC(false), zstd.WithWindowSize(limit.Chunk))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(2*limit.Chunk), zstd.WithDecoderConcurrency(0))
		return d
	})
)

func packBlock(data []byte, mayCompress bool) []byte {
	if mayCompress && len(data) >= worthCompressing {
		packed := encoder().EncodeAll(data, append(make([]byte, 0, len(data)/2), zstdForm))
		if len(packed) < len(data) {
			return packed
		}
	}
	return append([]byte{plainForm}, data...)
}

// Getter returns a chunk that has this hash.
type Getter func(ctx context.Context, hash task.Hash) ([]byte, error)

// readBlock is for a block whose size has been checked.
func readBlock(ctx context.Context, b task.Block, get Getter) (data []byte, err error) {
	packed := b.Inline
	if len(packed) == 0 {
		packed, err = get(ctx, b.Chunk)
		if err != nil {
			return nil, err
		}
	}
	switch {
	case len(packed) == 0:
	case packed[0] == plainForm:
		data = packed[1:]
	case packed[0] == zstdForm:
		const slack = 64 // lets the decoder copy in whole words
		data, err = decoder().DecodeAll(packed[1:], make([]byte, 0, b.Size+slack))
	}
	if err != nil || len(data) != b.Size {
		return nil, ErrDamaged
	}
	return data, nil
}

// totalSize returns the bytes in some blocks. All but the last must be full, so that a bound on bytes is one on blocks too.
func totalSize(blocks []task.Block) (total int64, err error) {
	for i, b := range blocks {
		isLast := i == len(blocks)-1
		if b.Size < 1 || b.Size > blockSize || b.Size < blockSize && !isLast {
			return 0, ErrDamaged
		}
		total += int64(b.Size)
	}
	return total, nil
}
