package chunk

import (
	"slices"
	"sync"

	"github.com/javelin/javelin/internal/storage/guestcache"
)

// Recent keeps the chunks that were read last in memory, so that small reads share one load.
type Recent struct {
	// Most is how many chunks are kept.
	Most int

	mu     sync.Mutex
	chunks []recentChunk // the latest last
}

type recentChunk struct {
	hash guestcache.Hash
	data []byte
}

// Get returns a chunk, from load if it isn't here.
func (r *Recent) Get(hash guestcache.Hash, load func() ([]byte, error)) ([]byte, error) {
	if data := r.use(hash, nil); data != nil {
		return data, nil
	}
	data, err := load()
	if err != nil {
		return nil, err
	}
	r.use(hash, data)
	return data, nil
}

// use makes a chunk the latest, and returns it. With no data it only looks for the chunk.
func (r *Recent) use(hash guestcache.Hash, data []byte) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.IndexFunc(r.chunks, func(c recentChunk) bool { return c.hash == hash }); i >= 0 {
		data = r.chunks[i].data
		r.chunks = slices.Delete(r.chunks, i, i+1)
	}
	if data == nil {
		return nil
	}
	if len(r.chunks) >= r.Most {
		r.chunks = slices.Delete(r.chunks, 0, 1)
	}
	r.chunks = append(r.chunks, recentChunk{hash, data})
	return data
}
