package chunk

import (
	"crypto/sha256"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/statedir"
)

// Each holder has a file, which lists the hashes of its chunks.

func (s *Store) holdsPath(holder string) string { return filepath.Join(s.dir, holdsFolder, holder) }

func (s *Store) readHolds() error {
	files, err := listFolder(filepath.Join(s.dir, holdsFolder))
	for i := 0; err == nil && i < len(files); i++ {
		var hashes []byte
		hashes, err = os.ReadFile(s.holdsPath(files[i].Name()))
		s.holds[files[i].Name()] = map[guestcache.Hash]bool{}
		for ; len(hashes) >= sha256.Size; hashes = hashes[sha256.Size:] {
			s.note(files[i].Name(), guestcache.Hash(hashes))
		}
	}
	return err
}

func (s *Store) note(holder string, hash guestcache.Hash) {
	if !s.holds[holder][hash] {
		s.holds[holder][hash] = true
		s.holdsFor[hash]++
		if e := s.entries[hash]; e != nil {
			s.heldSize[holder] += e.cost
		}
		s.rank(hash)
	}
}

// Hold keeps a chunk from eviction until its holder is released, and reports whether
// it is here: if not, nothing is held. The holder's name must suit a file.
func (s *Store) Hold(holder string, hash guestcache.Hash, durable bool) (here bool, err error) {
	s.mu.Lock()
	if here = s.entries[hash] != nil; here && !s.holds[holder][hash] {
		err = s.record(holder, hash)
	}
	s.mu.Unlock()
	if err == nil && here && durable {
		err = s.syncHolds(holder)
	}
	return here, err
}

func (s *Store) record(holder string, hash guestcache.Hash) error {
	if err := os.MkdirAll(filepath.Join(s.dir, holdsFolder), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(s.holdsPath(holder), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if s.holds[holder] == nil {
		s.holds[holder] = map[guestcache.Hash]bool{}
	}
	// At its own place, so that it covers half a hash that a full disk has left.
	_, err = f.WriteAt(hash[:], int64(len(s.holds[holder]))*sha256.Size)
	if err = errors.Join(err, f.Close()); err == nil {
		s.note(holder, hash)
	}
	return err
}

func (s *Store) syncHolds(holder string) error {
	f, err := os.OpenFile(s.holdsPath(holder), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close(), statedir.SyncFolder(filepath.Join(s.dir, holdsFolder)))
}

// Holders lists those that haven't been released.
func (s *Store) Holders() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.holds))
}

// Holds reports whether a holder has that chunk already.
func (s *Store) Holds(holder string, hash guestcache.Hash) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holds[holder][hash]
}

// Held adds up the bytes of each holder whose name starts with prefix.
func (s *Store) Held(prefix string) (size int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for holder, held := range s.heldSize {
		if strings.HasPrefix(holder, prefix) {
			size += held
		}
	}
	return size
}

// Release leaves a holder's chunks to the cache.
func (s *Store) Release(holder string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for hash := range s.holds[holder] {
		if s.holdsFor[hash]--; s.holdsFor[hash] == 0 {
			delete(s.holdsFor, hash)
			s.rank(hash)
		}
	}
	delete(s.holds, holder)
	delete(s.heldSize, holder)
	_ = os.Remove(s.holdsPath(holder)) // or it is released again after the next start
}
