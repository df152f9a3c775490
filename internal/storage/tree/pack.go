package tree

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
)

// blocksAtOnce is how many of one tree's blocks are compressed and sent, or fetched and written, at a time.
const blocksAtOnce = 8

// Chunk is one that a tree needs. Load makes it again from its files.
type Chunk struct {
	Hash task.Hash
	Size int
	Load func() ([]byte, error)
}

// Packer makes trees.
type Packer struct {
	// Inline is the size up to which a tree travels in its own handle, and needs no chunk.
	Inline int64
	// Plain leaves out compression, whose bytes may differ between releases.
	Plain bool
	// Put stores a chunk that has just been made. It is called from several goroutines.
	Put func(ctx context.Context, chunk Chunk, data []byte) error
	// Memo, unless nil, spares the reading of files that haven't changed.
	Memo *Memo
}

// Packed is a tree that has been made.
type Packed struct {
	task.Tree
	// Digest depends on the files alone.
	Digest task.Hash
	// Unsent are the chunks that the memo knew, and that so haven't been through Put.
	Unsent []Chunk
}

// packing is the making of one tree.
type packing struct {
	*Packer
	ctx     context.Context
	workers *errgroup.Group

	mu         sync.Mutex
	chunkSizes map[task.Hash]int
}

// Pack reads the sources once, in order.
func (p *Packer) Pack(ctx context.Context, sources []Source) (*Packed, error) {
	if err := checkSources(sources); err != nil {
		return nil, err
	}
	packed := &Packed{Tree: task.Tree{Bytes: Total(sources), Entries: len(sources)}}
	isInline := packed.Bytes <= p.Inline
	parts := cut(sources)
	groups := make([]*group, len(parts))
	pk := p.begin(ctx)
	var err error
	for i := 0; i < len(parts) && err == nil; i++ {
		if known, sizes := p.Memo.find(parts[i]); known != nil {
			groups[i] = known
			packed.Unsent = append(packed.Unsent, p.chunksOf(parts[i], known, sizes)...)
		} else {
			groups[i], err = pk.packGroup(parts[i], isInline)
		}
	}
	if err := cmp.Or(pk.workers.Wait(), err); err != nil {
		return nil, err
	}
	p.Memo.keep(parts, groups, pk.chunkSizes)
	packed.Digest = digestOf(groups)
	packed.Manifest, err = p.packManifest(ctx, groups)
	return packed, err
}

func (p *Packer) begin(ctx context.Context) *packing {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(blocksAtOnce)
	return &packing{Packer: p, ctx: ctx, workers: workers, chunkSizes: map[task.Hash]int{}}
}

func (p *Packer) packManifest(ctx context.Context, groups []*group) ([]task.Block, error) {
	var manifest []byte
	for _, g := range groups {
		manifest = append(manifest, task.Encode(g)...)
	}
	if len(manifest) > limit.Manifest {
		return nil, errTooManyEntries
	}
	const usualEntries = 512 // the room that the entries of a small tree take
	isInline := int64(len(manifest)) <= p.Inline+usualEntries
	pk := p.begin(ctx)
	g, err := pk.packGroup([]Source{FromBytes(OnlyFile, manifest)}, isInline)
	if err := cmp.Or(pk.workers.Wait(), err); err != nil {
		return nil, err
	}
	return g.Blocks, nil
}

// packGroup reads the files. The group's blocks are whole once the workers have ended.
func (pk *packing) packGroup(sources []Source, isInline bool) (*group, error) {
	size := Total(sources)
	g := &group{Blocks: make([]task.Block, (size+blockSize-1)/blockSize)}
	blocks := &blockWriter{left: size}
	blocks.full = func(index int, data []byte) error {
		pk.workers.Go(func() error { return pk.packBlock(&g.Blocks[index], data, isInline, pk.loader(sources, index)) })
		return context.Cause(pk.ctx)
	}
	for _, s := range sources {
		if s.IsFile() {
			sum := sha256.New()
			if err := copyFile(s, 0, s.Size, func(r io.Reader) (int64, error) { return blocks.readFrom(io.TeeReader(r, sum), s.Size) }); err != nil {
				return nil, err
			}
			s.Hash = task.Hash(sum.Sum(nil))
		}
		g.Entries = append(g.Entries, s.Entry)
	}
	return g, nil
}

func (pk *packing) packBlock(block *task.Block, data []byte, isInline bool, load func() ([]byte, error)) error {
	block.Size = len(data)
	packed := packBlock(data, !pk.Plain)
	if isInline {
		block.Inline = packed
		return nil
	}
	block.Chunk = sha256.Sum256(packed)
	pk.mu.Lock()
	pk.chunkSizes[block.Chunk] = len(packed)
	pk.mu.Unlock()
	return pk.Put(pk.ctx, checkedChunk(block.Chunk, len(packed), load), packed)
}

func (p *Packer) chunksOf(sources []Source, g *group, sizes []int) (chunks []Chunk) {
	for i, block := range g.Blocks {
		chunks = append(chunks, checkedChunk(block.Chunk, sizes[i], p.loader(sources, i)))
	}
	return chunks
}

// ErrChanged is for a file that isn't as it was when it was first looked at.
var ErrChanged = errors.New("has changed while it was being read; leave it alone, and run the command again")

func checkedChunk(hash task.Hash, size int, load func() ([]byte, error)) Chunk {
	return Chunk{Hash: hash, Size: size, Load: func() ([]byte, error) {
		packed, err := load()
		if err == nil && sha256.Sum256(packed) != hash {
			return nil, fmt.Errorf("an input %w", ErrChanged)
		}
		return packed, err
	}}
}

// loader returns a function that makes one of a group's blocks again.
func (p *Packer) loader(sources []Source, index int) func() ([]byte, error) {
	return func() ([]byte, error) {
		var block bytes.Buffer
		skip := int64(index) * blockSize
		for _, s := range sources {
			size := min(s.Size-skip, int64(blockSize-block.Len()))
			if size > 0 {
				if err := copyFile(s, skip, size, func(r io.Reader) (int64, error) { return io.CopyN(&block, r, size) }); err != nil {
					return nil, err
				}
			}
			skip = max(skip-s.Size, 0)
		}
		return packBlock(block.Bytes(), !p.Plain), nil
	}
}

// copyFile has read take so many bytes of a file, from an offset on.
func copyFile(s Source, offset, size int64, read func(io.Reader) (int64, error)) error {
	file, err := s.Open()
	if err != nil {
		return err
	}
	copied, err := read(io.NewSectionReader(file, offset, size))
	if copied < size && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		err = fmt.Errorf("%s %w", s.Path, ErrChanged)
	}
	return cmp.Or(file.Close(), err)
}

// blockWriter cuts a known number of bytes into blocks.
type blockWriter struct {
	full func(index int, data []byte) error
	// left counts the bytes that are yet to come, and index the blocks so far.
	left  int64
	index int
	block []byte
}

// readFrom reads just so many bytes, straight into the blocks.
func (w *blockWriter) readFrom(r io.Reader, size int64) (copied int64, err error) {
	for copied < size && err == nil {
		if w.block == nil {
			w.block = make([]byte, 0, min(w.left, blockSize))
		}
		room := w.block[len(w.block):cap(w.block)]
		var n int
		n, err = io.ReadFull(r, room[:min(int64(len(room)), size-copied)])
		w.block = w.block[:len(w.block)+n]
		w.left -= int64(n)
		copied += int64(n)
		if len(w.block) == cap(w.block) {
			err = w.full(w.index, w.block)
			w.index++
			w.block = nil
		}
	}
	return copied, err
}
