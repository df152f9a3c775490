package chunk

import (
	"crypto/sha256"
	"errors"
	"io/fs"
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

// readHolds returns each holder's chunks in the store in dir.
func readHolds(dir string) (map[string][]guestcache.Hash, error) {
	files, err := listFolder(filepath.Join(dir, holdsFolder))
	if err != nil {
		return nil, err
	}
	holds := map[string][]guestcache.Hash{}
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dir, holdsFolder, file.Name()))
		if err != nil {
			return nil, err
		}
		var hashes []guestcache.Hash
		for ; len(data) >= sha256.Size; data = data[sha256.Size:] {
			hashes = append(hashes, guestcache.Hash(data))
		}
		holds[file.Name()] = hashes
	}
	return holds, nil
}

// noteHold adds a hold to what the store knows in memory.
func (s *Store) noteHold(holder string, hash guestcache.Hash) {
	if s.holds[holder][hash] {
		return
	}
	s.holds[holder][hash] = true
	s.holdCount[hash]++
	if e := s.entries[hash]; e != nil {
		s.heldSize[holder] += e.cost
	}
	s.rank(hash)
}

// Hold keeps a chunk from eviction until its holder is released, and reports whether the
// chunk is here. If it isn't, nothing is held. The holder's name must suit a file.
func (s *Store) Hold(holder string, hash guestcache.Hash, durable bool) (here bool, err error) {
	s.mu.Lock()
	here = s.entries[hash] != nil
	if here && !s.holds[holder][hash] {
		err = s.record(holder, hash)
	}
	s.mu.Unlock()
	if err != nil || !here || !durable {
		return here, err
	}
	return true, s.syncHolds(holder)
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
	// The hash isn't appended, so that it overwrites any half of a hash that a full disk has left.
	_, err = f.WriteAt(hash[:], int64(len(s.holds[holder]))*sha256.Size)
	if err := errors.Join(err, f.Close()); err != nil {
		return err
	}
	s.noteHold(holder, hash)
	return nil
}

func (s *Store) syncHolds(holder string) error {
	f, err := os.OpenFile(s.holdsPath(holder), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close(), statedir.SyncFolder(filepath.Join(s.dir, holdsFolder)))
}

// Sync makes all of a holder's chunks survive a power cut.
func (s *Store) Sync(holder string) error {
	s.mu.Lock()
	hashes := slices.Collect(maps.Keys(s.holds[holder]))
	s.mu.Unlock()
	if len(hashes) == 0 {
		return nil
	}
	for _, hash := range hashes {
		f, err := os.OpenFile(s.path(hash), os.O_WRONLY, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue // it was damaged, and is asked for when it is missed
		}
		if err != nil {
			return err
		}
		if err := errors.Join(f.Sync(), f.Close()); err != nil {
			return err
		}
	}
	return errors.Join(statedir.SyncFolder(filepath.Join(s.dir, chunksFolder)), s.syncHolds(holder))
}

// Holders lists the holders that haven't been released.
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
		s.letGo(hash)
	}
	delete(s.holds, holder)
	delete(s.heldSize, holder)
	_ = os.Remove(s.holdsPath(holder)) // if the file stays, the holder is released again after the next start
}

// letGo ends one of a chunk's holds.
func (s *Store) letGo(hash guestcache.Hash) {
	s.holdCount[hash]--
	if s.holdCount[hash] == 0 {
		delete(s.holdCount, hash)
		s.rank(hash)
	}
}
