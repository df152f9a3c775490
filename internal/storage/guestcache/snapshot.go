package guestcache

import "path"

// Snapshot lists the blobs that are pinned, by their slash-separated
// paths in the store's folder. None is evicted until release is called.
func (s *Store) Snapshot() (files []string, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var pins []*Pin
	for name := range s.pins {
		s.pins[name]++
		pins = append(pins, &Pin{store: s, name: name})
		files = append(files, path.Join(name, blobName))
	}
	return files, func() {
		for _, p := range pins {
			p.Release()
		}
	}
}

// ReadSnapshot is Snapshot for a store that isn't open. Pins aren't stored, so it lists every blob.
func ReadSnapshot(dir string) (files []string) {
	closed := Store{dir: dir}
	for _, e := range closed.list() {
		files = append(files, path.Join(e.name, blobName))
	}
	return files
}
