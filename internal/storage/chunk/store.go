// Package chunk keeps the chunks of researchers' data on disk under their hashes, within a size limit.
package chunk

import (
	"container/list"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/statedir"
)

// The folders' names carry the format's version.
const (
	chunksFolder, holdsFolder = "chunks-1", "holds-1"
	// leastCost bounds the number of tiny chunks too.
	leastCost = 64 << 10
)

// The reasons why a chunk can't be had, or stored.
var (
	ErrMissing = errors.New("the chunk is not here")
	ErrDamaged = errors.New("the chunk is damaged: its hash is wrong")
	ErrFull    = errors.New("the space for data is full")
)

// Store is a folder that one process owns. The least recently used chunks make room, unless they are held.
type Store struct {
	dir      string
	capacity int64

	mu       sync.Mutex
	entries  map[guestcache.Hash]*entry
	spare    list.List // of the entries that nobody holds, the latest first
	size     int64     // with the chunks that are arriving
	holds    map[string]map[guestcache.Hash]bool
	holdsFor map[guestcache.Hash]int
	heldSize map[string]int64
}

type entry struct {
	hash  guestcache.Hash
	cost  int64
	place *list.Element // in spare
	// Once the hash has been checked, a checksum guards each further read at a tenth of the cost.
	checked  bool
	checksum uint32
}

// Open returns the store in dir, with the holds of its last run.
func Open(dir string, capacity int64) (*Store, error) {
	s := &Store{dir: dir, capacity: capacity, entries: map[guestcache.Hash]*entry{}, holds: map[string]map[guestcache.Hash]bool{}, holdsFor: map[guestcache.Hash]int{}, heldSize: map[string]int64{}}
	if err := s.readHolds(); err != nil {
		return nil, err
	}
	files, err := listFolder(filepath.Join(dir, chunksFolder))
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, f := range files {
		if hash, _ := hex.DecodeString(f.Name()); len(hash) == sha256.Size {
			s.size += max(f.Size(), leastCost)
			s.add(&entry{hash: guestcache.Hash(hash), cost: max(f.Size(), leastCost)})
		} else if strings.HasPrefix(f.Name(), arriving) {
			_ = os.Remove(filepath.Join(dir, chunksFolder, f.Name())) // the next start tries again
		}
	}
	for holder, hashes := range s.holds {
		for hash := range hashes {
			if e := s.entries[hash]; e != nil {
				s.heldSize[holder] += e.cost
			}
		}
	}
	_ = s.makeRoom(0) // the limit may have been lowered, and what is held stays
	return s, err
}

func listFolder(dir string) (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			files = append(files, info)
		}
	}
	return files, err
}

func (s *Store) path(hash guestcache.Hash) string {
	return filepath.Join(s.dir, chunksFolder, hash.String())
}

// Size is the space that the chunks are charged for.
func (s *Store) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Has reports whether a chunk is here, without checking it.
func (s *Store) Has(hash guestcache.Hash) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.entries[hash] != nil
}

func (s *Store) add(e *entry) {
	if old := s.entries[e.hash]; old != nil {
		s.forget(old)
	}
	s.entries[e.hash] = e
	s.rank(e.hash)
}

// rank notes that a chunk has just been used, held or let go.
func (s *Store) rank(hash guestcache.Hash) {
	e := s.entries[hash]
	if e == nil {
		return
	}
	if e.place != nil {
		s.spare.Remove(e.place)
	}
	if e.place = nil; s.holdsFor[hash] == 0 {
		e.place = s.spare.PushFront(e)
	}
}

func (s *Store) forget(e *entry) {
	if e.place != nil {
		s.spare.Remove(e.place)
	}
	delete(s.entries, e.hash)
	s.size -= e.cost
}

func (s *Store) evict(e *entry) {
	s.forget(e)
	_ = os.Remove(s.path(e.hash)) // the next start counts what stays
}

func (s *Store) makeRoom(cost int64) error {
	for s.size+cost > s.capacity {
		if s.spare.Len() == 0 {
			return ErrFull
		}
		s.evict(s.spare.Back().Value.(*entry))
	}
	s.size += cost
	return nil
}

// Get returns a chunk, checked. One that fails the check is removed.
func (s *Store) Get(hash guestcache.Hash) ([]byte, error) {
	s.mu.Lock()
	e := s.entries[hash]
	s.rank(hash)
	var known entry
	if e != nil {
		known = *e
	}
	s.mu.Unlock()
	if e == nil {
		return nil, ErrMissing
	}
	data, err := os.ReadFile(s.path(hash))
	checksum := crc32.ChecksumIEEE(data)
	if errors.Is(err, fs.ErrNotExist) {
		err = ErrMissing
	} else if err == nil && (known.checked && checksum != known.checksum || !known.checked && sha256.Sum256(data) != hash) {
		err = fmt.Errorf("%s: %w", s.path(hash), ErrDamaged)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		e.checked, e.checksum = true, checksum
		return data, nil
	}
	// Any other error, such as too many open files, says nothing of the chunk.
	if s.entries[hash] == e && (errors.Is(err, ErrMissing) || errors.Is(err, ErrDamaged)) {
		s.evict(e)
	}
	return nil, err
}

// Put stores a chunk whose hash the caller has checked. A durable one survives a power cut.
func (s *Store) Put(hash guestcache.Hash, data []byte, durable bool) error {
	e := &entry{hash: hash, cost: max(int64(len(data)), leastCost), checked: true, checksum: crc32.ChecksumIEEE(data)}
	s.mu.Lock()
	err := s.makeRoom(e.cost)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	name, err := s.write(data, durable)
	s.mu.Lock()
	// Under the lock, so that an eviction of the same chunk can't come between.
	if err == nil {
		err = os.Rename(name, s.path(hash))
	}
	if err == nil {
		s.add(e)
	} else {
		s.size -= e.cost
		_ = os.Remove(name)
	}
	s.mu.Unlock()
	if err == nil && durable {
		err = statedir.SyncFolder(filepath.Dir(name))
	}
	return err
}

const arriving = "arriving-"

func (s *Store) write(data []byte, durable bool) (name string, err error) {
	folder := filepath.Join(s.dir, chunksFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil { // a cache may be cleared at any time
		return "", err
	}
	f, err := os.CreateTemp(folder, arriving)
	if err != nil {
		return "", err
	}
	if _, err = f.Write(data); err == nil && durable {
		err = f.Sync()
	}
	return f.Name(), errors.Join(err, f.Close())
}
