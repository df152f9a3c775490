package chunk

import (
	"maps"
	"path"
	"slices"

	"github.com/javelin/javelin/internal/storage/guestcache"
)

// Snapshot is the files of a store that has only the held chunks, by their slash-separated paths.
type Snapshot struct {
	// Holds has the contents of the holders' files, since those on disk go on changing.
	Holds  map[string][]byte
	Chunks []string
}

// Snapshot describes what is held now. None of those chunks is evicted until release is called.
func (s *Store) Snapshot() (snapshot Snapshot, release func()) {
	s.mu.Lock()
	holds := map[string][]guestcache.Hash{}
	for holder, hashes := range s.holds {
		holds[holder] = slices.Collect(maps.Keys(hashes))
	}
	held := slices.Collect(maps.Keys(s.holdCount))
	for _, hash := range held {
		s.holdCount[hash]++
	}
	s.mu.Unlock()

	return snapshotOf(holds), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, hash := range held {
			s.letGo(hash)
		}
	}
}

// ReadSnapshot is Snapshot for a store that isn't open.
func ReadSnapshot(dir string) (Snapshot, error) {
	holds, err := readHolds(dir)
	return snapshotOf(holds), err
}

func snapshotOf(holds map[string][]guestcache.Hash) Snapshot {
	snapshot := Snapshot{Holds: map[string][]byte{}}
	listed := map[guestcache.Hash]bool{}
	for holder, hashes := range holds {
		var content []byte
		for _, hash := range hashes {
			content = append(content, hash[:]...)
			if !listed[hash] {
				listed[hash] = true
				snapshot.Chunks = append(snapshot.Chunks, path.Join(chunksFolder, hash.String()))
			}
		}
		snapshot.Holds[path.Join(holdsFolder, holder)] = content
	}
	return snapshot
}
