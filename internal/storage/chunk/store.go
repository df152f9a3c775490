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

const (
	// The folders' names carry the format's version.
	chunksFolder = "chunks-1"
	holdsFolder  = "holds-1"
	// arriving starts the name of a chunk that is still being written.
	arriving = "arriving-"
	// leastCost is what even a tiny chunk is charged, which bounds the number of chunks too.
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

	mu      sync.Mutex
	entries map[guestcache.Hash]*entry
	// spare lists the entries that nobody holds, the most recently used first.
	spare list.List
	// size is the cost of all entries, and of the chunks that are arriving.
	size int64
	// holds is each holder's chunks, and heldSize is their cost.
	holds    map[string]map[guestcache.Hash]bool
	heldSize map[string]int64
	// holdCount is how many holders each chunk has.
	holdCount map[guestcache.Hash]int
}

type entry struct {
	hash  guestcache.Hash
	cost  int64
	place *list.Element // in Store.spare, or nil while the chunk is held
	// Once the hash has been checked, a checksum guards each further read at a tenth of the cost.
	checked  bool
	checksum uint32
}

// Open returns the store in dir, with the holds of its last run.
func Open(dir string, capacity int64) (*Store, error) {
	s := &Store{
		dir:       dir,
		capacity:  capacity,
		entries:   map[guestcache.Hash]*entry{},
		holds:     map[string]map[guestcache.Hash]bool{},
		heldSize:  map[string]int64{},
		holdCount: map[guestcache.Hash]int{},
	}
	if err := s.readChunks(); err != nil {
		return nil, err
	}
	holds, err := readHolds(dir)
	if err != nil {
		return nil, err
	}
	for holder, hashes := range holds {
		s.holds[holder] = map[guestcache.Hash]bool{}
		for _, hash := range hashes {
			s.noteHold(holder, hash)
		}
	}
	_ = s.makeRoom(0) // the limit may have been lowered, and what is held stays
	return s, nil
}

func (s *Store) readChunks() error {
	folder := filepath.Join(s.dir, chunksFolder)
	files, err := listFolder(folder)
	if err != nil {
		return err
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	for _, f := range files {
		if hash, _ := hex.DecodeString(f.Name()); len(hash) == sha256.Size {
			cost := max(f.Size(), leastCost)
			s.size += cost
			s.add(&entry{hash: guestcache.Hash(hash), cost: cost})
		} else if strings.HasPrefix(f.Name(), arriving) {
			_ = os.Remove(filepath.Join(folder, f.Name())) // the next start tries again
		}
	}
	return nil
}

// listFolder takes a missing folder for an empty one.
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
		e.place = nil
	}
	if s.holdCount[hash] == 0 {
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

// evictOldest reports whether there was a chunk that nobody holds.
func (s *Store) evictOldest() bool {
	if s.spare.Len() == 0 {
		return false
	}
	s.evict(s.spare.Back().Value.(*entry))
	return true
}

// makeRoom evicts until cost fits, and then charges it.
func (s *Store) makeRoom(cost int64) error {
	for s.size+cost > s.capacity {
		evicted := s.evictOldest()
		if !evicted {
			return ErrFull
		}
	}
	s.size += cost
	return nil
}

// Capacity is the space that the store was given.
func (s *Store) Capacity() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.capacity
}

// SetCapacity changes that space. What is held or lent stays.
func (s *Store) SetCapacity(capacity int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity = capacity
	_ = s.makeRoom(0)
}

// Lend takes some of the store's space for other files, and evicts chunks to free it. A negative amount gives space back.
func (s *Store) Lend(bytes int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.size += bytes
	_ = s.makeRoom(0) // only chunks that are arriving can be in the way, and the next to arrive evict those
}

// Shed deletes from disk, at once, every chunk that no holder holds. It is for a disk that has filled.
func (s *Store) Shed() {
	for evicted := true; evicted; {
		// The lock is taken for each chunk, so that others needn't wait for all the deletions.
		s.mu.Lock()
		evicted = s.evictOldest()
		s.mu.Unlock()
	}
}

// Get returns a chunk, checked. One that fails the check is removed.
func (s *Store) Get(hash guestcache.Hash) ([]byte, error) {
	s.mu.Lock()
	e := s.entries[hash]
	if e == nil {
		s.mu.Unlock()
		return nil, ErrMissing
	}
	s.rank(hash)
	known := *e
	s.mu.Unlock()

	data, checksum, err := s.read(known)

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		e.checked = true
		e.checksum = checksum
		return data, nil
	}
	// Any other error, such as too many open files, says nothing of the chunk.
	isLost := errors.Is(err, ErrMissing) || errors.Is(err, ErrDamaged)
	if isLost && s.entries[hash] == e {
		s.evict(e)
	}
	return nil, err
}

func (s *Store) read(e entry) (data []byte, checksum uint32, err error) {
	data, err = os.ReadFile(s.path(e.hash))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, 0, ErrMissing
	}
	if err != nil {
		return nil, 0, err
	}
	checksum = crc32.ChecksumIEEE(data)
	isIntact := checksum == e.checksum
	if !e.checked {
		isIntact = sha256.Sum256(data) == e.hash
	}
	if !isIntact {
		return nil, 0, fmt.Errorf("%s: %w", s.path(e.hash), ErrDamaged)
	}
	return data, checksum, nil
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
	if err := s.write(e, data, durable); err != nil {
		s.mu.Lock()
		s.size -= e.cost
		s.mu.Unlock()
		return err
	}
	if !durable {
		return nil
	}
	return statedir.SyncFolder(filepath.Join(s.dir, chunksFolder))
}

// write adds an entry once its file is whole.
func (s *Store) write(e *entry, data []byte, durable bool) (err error) {
	folder := filepath.Join(s.dir, chunksFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil { // a cache may be cleared at any time
		return err
	}
	f, err := os.CreateTemp(folder, arriving)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(f.Name())
		}
	}()
	_, err = f.Write(data)
	if err == nil && durable {
		err = f.Sync()
	}
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	// The rename is under the lock, so that an eviction of the same chunk can't delete the new file.
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := os.Rename(f.Name(), s.path(e.hash)); err != nil {
		return err
	}
	s.add(e)
	return nil
}
