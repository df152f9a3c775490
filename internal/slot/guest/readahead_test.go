package guest

import (
	"bytes"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/port"
)

// reading is a slot whose host has some data, and notes what it is asked for.
type reading struct {
	*server
	data  []byte
	asked []Range
}

func newReading(size int) *reading {
	r := &reading{data: make([]byte, size)}
	_, _ = rand.NewChaCha8([32]byte{}).Read(r.data) // it can't fail
	now := func() time.Duration { return 0 }
	r.server = &server{Host: Host{Exchange: r.answer, Now: now}, view: port.NewView(nil, nil), clock: stopwatch{now: now}}
	return r
}

func (r *reading) answer(c *Call) (Reply, bool) {
	r.asked = append(r.asked, *c.Aside.Read)
	from := int(c.Aside.Read.Offset)
	endOfChunk := from - from%limit.Chunk + limit.Chunk
	to := min(from+c.Aside.Read.Size, endOfChunk, len(r.data))
	return Reply{Answer: &lease.Answer{Value: r.data[from:to]}}, true
}

// check makes one read, and returns where that ended.
func (r *reading) check(t *testing.T, offset, size int) int {
	t.Helper()
	got, err := r.Read(t.Context(), port.Data{Size: int64(len(r.data))}, int64(offset), size)
	if err != nil || len(got) == 0 || len(got) > size || !bytes.HasPrefix(r.data[offset:], got) {
		t.Fatalf("a read of %d at %d got %d bytes, or the wrong ones: %v", size, offset, len(got), err)
	}
	return offset + len(got)
}

func TestSmallReadsInOrderCostACallForEachChunk(t *testing.T) {
	const chunks, whileGrowing = 10, 5
	r := newReading(chunks*limit.Chunk - 7)
	for offset := 0; offset < len(r.data); {
		offset = r.check(t, offset, 5000)
	}
	if last := r.asked[len(r.asked)-1]; len(r.asked) > chunks+whileGrowing || last.Size != maxAhead {
		t.Errorf("%d calls, the last for %d bytes", len(r.asked), last.Size)
	}
}

func TestScatteredReadsAskForNothingAhead(t *testing.T) {
	r := newReading(4 * limit.Chunk)
	for offset := 100; offset < len(r.data); offset += 3 * blockSize {
		r.check(t, offset, 100)
	}
	for _, asked := range r.asked {
		if asked.Size != blockSize {
			t.Errorf("it asked for %d bytes at %d", asked.Size, asked.Offset)
		}
	}
}
