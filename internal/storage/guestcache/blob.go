// Package guestcache caches programs on disk under their hashes, within a size limit.
package guestcache

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const blobName = "blob"

// Hash is a blob's SHA-256.
type Hash = wire.Hash

// Store is a folder that one process owns. Each blob has a folder of its own in
// it, where its user may keep what it derives from the blob.
type Store struct {
	dir      string
	capacity int64

	mu       sync.Mutex
	pins     map[string]int // by folder name
	checked  map[string]bool
	arriving int64
}

// Pin keeps a blob from eviction until Release.
type Pin struct {
	Path    string
	Derived string // a folder that is evicted with the blob
	store   *Store
	name    string
}

// Open returns the store in dir.
func Open(dir string, capacity int64) (*Store, error) {
	s := &Store{dir: dir, capacity: capacity, pins: map[string]int{}, checked: map[string]bool{}}
	if err := os.RemoveAll(s.incoming()); err != nil {
		return nil, err
	}
	return s, os.MkdirAll(s.incoming(), 0o700)
}

// SetCapacity changes the store's space, from the next blob on.
func (s *Store) SetCapacity(capacity int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capacity = capacity
}

func (s *Store) incoming() string { return filepath.Join(s.dir, "incoming") }

func (s *Store) pin(name string) *Pin {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pins[name]++
	return &Pin{Path: filepath.Join(s.dir, name, blobName), Derived: filepath.Join(s.dir, name, "derived"), store: s, name: name}
}

// Again returns another pin on the same blob.
func (p *Pin) Again() *Pin { return p.store.pin(p.name) }

// Release ends the pin.
func (p *Pin) Release() {
	p.store.mu.Lock()
	defer p.store.mu.Unlock()
	p.store.pins[p.name]--
	if p.store.pins[p.name] == 0 {
		delete(p.store.pins, p.name)
	}
}

// Get returns nil if the blob is missing, or was damaged since an earlier run stored it.
func (s *Store) Get(hash Hash) *Pin {
	p := s.pin(hash.String())
	s.mu.Lock()
	checked := s.checked[p.name]
	s.mu.Unlock()
	// The time of last use orders evictions, and setting it shows that the file is there.
	err := os.Chtimes(p.Path, time.Time{}, time.Now())
	if err != nil || !checked && !matches(p.Path, hash) {
		p.Release()
		return nil
	}
	s.trust(p.name)
	return p
}

func (s *Store) trust(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.checked[name] = true
}

func matches(path string, hash Hash) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, f)
	return err == nil && Hash(sum.Sum(nil)) == hash
}

// Put stores the next size bytes of r. Nothing is kept unless they have this hash.
func (s *Store) Put(hash Hash, size int64, r io.Reader) (*Pin, error) {
	if size < 0 || size > limit.Guest {
		return nil, fmt.Errorf("the program takes %s, over the limit of %s; embed less data in it", limit.MiB(size), limit.MiB(limit.Guest))
	}
	if err := s.reserve(size); err != nil {
		return nil, err
	}
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.arriving -= size
	}()
	p := s.pin(hash.String())
	if err := s.receive(p.Path, hash, size, r); err != nil {
		p.Release()
		return nil, err
	}
	s.trust(p.name)
	return p, nil
}

func (s *Store) receive(path string, hash Hash, size int64, r io.Reader) error {
	if err := os.MkdirAll(s.incoming(), 0o700); err != nil { // a cache may be cleared at any time
		return err
	}
	f, err := os.CreateTemp(s.incoming(), "")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	sum := sha256.New()
	n, err := io.CopyN(io.MultiWriter(f, sum), r, size)
	err = errors.Join(err, f.Close())
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the program was cut off after %d of %d bytes", n, size)
	case err != nil:
		return err
	case Hash(sum.Sum(nil)) != hash:
		return errors.New("the program arrived damaged: its hash is wrong")
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

type entry struct {
	name string
	size int64
	used time.Time
}

// reserve evicts the least recently used blobs until size more bytes fit.
func (s *Store) reserve(size int64) error {
	entries := s.list()
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.arriving + size
	for _, e := range entries {
		total += e.size
	}
	for _, e := range entries {
		if total <= s.capacity || s.pins[e.name] > 0 {
			continue
		}
		if err := os.RemoveAll(filepath.Join(s.dir, e.name)); err == nil {
			total -= e.size
			delete(s.checked, e.name)
		}
	}
	if total > s.capacity {
		return fmt.Errorf("the cache of %s is full of programs in use; try again when some jobs have ended", limit.MiB(s.capacity))
	}
	s.arriving += size
	return nil
}

// list returns the blobs, oldest first. What can't be read takes no room that we could free.
func (s *Store) list() []entry {
	const folderCost = 64 << 10 // so that tiny blobs are bounded in number too
	folders, _ := os.ReadDir(s.dir)
	var entries []entry
	for _, folder := range folders {
		if len(folder.Name()) != hex.EncodedLen(sha256.Size) {
			continue
		}
		e := entry{name: folder.Name(), size: folderCost}
		_ = filepath.Walk(filepath.Join(s.dir, e.name), func(_ string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() {
				e.size += info.Size()
				if info.ModTime().After(e.used) {
					e.used = info.ModTime()
				}
			}
			return nil
		})
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(a.used.Compare(b.used), cmp.Compare(a.name, b.name)) })
	return entries
}
