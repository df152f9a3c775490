package tree

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/javelin/javelin/internal/protocol/task"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var (
	errNoChunk = errors.New("no such chunk")
	longAgo    = time.Unix(1_000_000_000, 0)
)

// store keeps chunks in memory.
type store struct {
	mu     sync.Mutex
	chunks map[task.Hash][]byte
	// newBytes counts those of the chunks that it didn't have yet, and fetches the calls of get.
	newBytes, fetches int
}

func newStore() *store { return &store{chunks: map[task.Hash][]byte{}} }

func (s *store) put(_ context.Context, chunk Chunk, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.chunks[chunk.Hash] == nil {
		s.newBytes += len(data)
	}
	s.chunks[chunk.Hash] = data
	return nil
}

func (s *store) get(_ context.Context, hash task.Hash) ([]byte, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fetches++
	if s.chunks[hash] == nil {
		return nil, errNoChunk
	}
	return s.chunks[hash], nil
}

func (s *store) pack(t testing.TB, sources ...Source) *Packed {
	t.Helper()
	packed, err := (&Packer{Put: s.put}).Pack(t.Context(), sources)
	must(t, err)
	return packed
}

func (s *store) open(t testing.TB, packed *Packed) *Manifest {
	t.Helper()
	m, err := Open(t.Context(), &packed.Tree, s.get)
	must(t, err)
	return m
}

// noise returns bytes that can't be compressed.
func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = io.ReadFull(rand.NewChaCha8([32]byte{seed}), data) // it never fails
	return data
}

func newRoot(t testing.TB) *os.Root {
	t.Helper()
	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	t.Cleanup(func() { root.Close() })
	return root
}

func write(t testing.TB, folder, name, text string) {
	t.Helper()
	file := filepath.Join(folder, name)
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(text), 0o644))
}

func scan(t testing.TB, s *Scanner, folder string) []Source {
	t.Helper()
	sources, err := s.Folder(folder)
	must(t, err)
	return sources
}
