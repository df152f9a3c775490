package guest

import (
	"context"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/port"
)

// maxAhead bounds what a slot asks for beyond a read. It gets one chunk at most, and its host fetches the others meanwhile.
const maxAhead = 8 * limit.Chunk

// Read returns at least one of the bytes that are asked for.
//
// While each call to the host starts where the last one ended, it asks for twice as much. So a leaf that reads
// straight through in small steps costs one call for each chunk, and seldom waits for the network.
func (s *server) Read(_ context.Context, d port.Data, offset int64, size int) ([]byte, error) {
	latest := s.latest.Load()
	if latest == nil || latest.Data != d || offset < latest.Offset || offset > latest.end() {
		return s.readAnywhere(d, offset, size)
	}
	if offset < latest.end() {
		rest := latest.bytes[offset-latest.Offset:]
		return rest[:min(size, len(rest))], nil
	}
	ahead := 2 * min(latest.Size, maxAhead/2)
	bytes, err := s.read(Range{Data: d, Offset: offset, Size: max(size, ahead)})
	return bytes[:min(size, len(bytes))], err
}

func (b *block) end() int64 { return b.Offset + int64(len(b.bytes)) }
