package tree

import (
	"context"
	"io"
	"sync"

	"github.com/javelin/javelin/internal/protocol/task"
)

// readAhead is how many of a large file's blocks are on their way at once.
const readAhead = 6

// blockReader gives a group's blocks in order. It fetches nothing until it is asked.
type blockReader struct {
	ctx      context.Context
	cancel   context.CancelFunc
	get      Getter
	fetchers sync.WaitGroup

	unasked []task.Block
	coming  []chan fetched
	// block is the latest, and start its offset in the group.
	block []byte
	start int64
}

type fetched struct {
	data []byte
	err  error
}

func newBlockReader(ctx context.Context, blocks []task.Block, get Getter) *blockReader {
	ctx, cancel := context.WithCancel(ctx)
	return &blockReader{ctx: ctx, cancel: cancel, get: get, unasked: blocks}
}

// from returns the rest of the block that has an offset, which must be in the group and never go back.
func (r *blockReader) from(offset int64) ([]byte, error) {
	for offset >= r.start+int64(len(r.block)) {
		r.askAhead()
		next := <-r.coming[0]
		if next.err != nil {
			r.coming[0] <- next // for any further call
			return nil, next.err
		}
		r.coming = r.coming[1:]
		r.start += int64(len(r.block))
		r.block = next.data
	}
	return r.block[offset-r.start:], nil
}

func (r *blockReader) askAhead() {
	for len(r.coming) < readAhead && len(r.unasked) > 0 {
		block, arrival := r.unasked[0], make(chan fetched, 1)
		r.unasked = r.unasked[1:]
		r.coming = append(r.coming, arrival)
		r.fetchers.Go(func() {
			data, err := readBlock(r.ctx, block, r.get)
			arrival <- fetched{data, err}
		})
	}
}

func (r *blockReader) close() {
	r.cancel()
	r.fetchers.Wait()
}

// fileReader is one file of a group.
type fileReader struct {
	blocks      *blockReader
	offset, end int64
}

func (f *fileReader) next() ([]byte, error) {
	data, err := f.blocks.from(f.offset)
	return data[:min(int64(len(data)), f.end-f.offset)], err
}

func (f *fileReader) Read(p []byte) (int, error) {
	if f.offset == f.end {
		return 0, io.EOF
	}
	data, err := f.next()
	n := copy(p, data)
	f.offset += int64(n)
	return n, err
}

// WriteTo spares io.Copy its buffer.
func (f *fileReader) WriteTo(w io.Writer) (written int64, err error) {
	for f.offset < f.end {
		data, err := f.next()
		if err != nil {
			return written, err
		}
		n, err := w.Write(data)
		f.offset += int64(n)
		written += int64(n)
		if err != nil {
			return written, err
		}
	}
	return written, nil
}
