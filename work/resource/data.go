package resource

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/javelin/javelin/internal/slot/port"
)

// Data is a handle on bytes of any size, small enough to put in pieces and results.
// Equal bytes have equal handles. The zero Data is empty.
type Data struct {
	Hash [32]byte
	Size int64
}

// Upload stores all that r has on the network, but for the parts that are there already.
// A client calls it for a large input, and a piece for a large output.
func Upload(ctx context.Context, r io.Reader) (Data, error) {
	store, err := port.StoreOf(ctx)
	if err != nil {
		return Data{}, fmt.Errorf("uploading data: %w", err)
	}
	d, err := store.Upload(ctx, r)
	if err != nil {
		return Data{}, fmt.Errorf("uploading data: %w", err)
	}
	return Data{d.Root, d.Size}, nil
}

// UploadFile is Upload for a file of the client, which must not change while the program runs.
func UploadFile(ctx context.Context, path string) (Data, error) {
	f, err := os.Open(path)
	if err != nil {
		return Data{}, err
	}
	defer f.Close()
	return Upload(ctx, f)
}

// Open returns a reader that fetches the data as it is read.
func (d Data) Open(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(reader{ctx, d}, 0, d.Size)
}

func (d Data) String() string { return fmt.Sprintf("data %x (%d bytes)", d.Hash[:4], d.Size) }

// reader is only asked for bytes that the data has.
type reader struct {
	ctx context.Context
	Data
}

func (r reader) ReadAt(p []byte, offset int64) (n int, err error) {
	store, err := port.StoreOf(r.ctx)
	for n < len(p) && err == nil {
		var some []byte
		some, err = store.Read(r.ctx, port.Data{Root: r.Hash, Size: r.Size}, offset+int64(n), len(p)-n)
		n += copy(p[n:], some)
	}
	if err != nil {
		return n, fmt.Errorf("reading %v: %w", r.Data, err)
	}
	return n, nil
}
