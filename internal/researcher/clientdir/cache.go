package clientdir

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// cachedFor is how long a file of a cache outlasts its last use.
const cachedFor = 30 * 24 * time.Hour

// Cache is one of Javelin's folders among the user's caches. An empty one keeps nothing.
type Cache string

// OpenCache makes the folder, whose name carries the version of its format.
func OpenCache(name string) Cache {
	all, err := os.UserCacheDir()
	dir := filepath.Join(all, "javelin", name)
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	return Cache(dir)
}

// Open returns a file, and notes that it is used.
func (c Cache) Open(name string) (*os.File, error) {
	if c == "" {
		return nil, fs.ErrNotExist
	}
	file := filepath.Join(string(c), name)
	_ = os.Chtimes(file, time.Time{}, time.Now()) // or it is only forgotten sooner
	return os.Open(file)
}

// Write replaces a file, whole or not at all.
func (c Cache) Write(name string, fill func(*os.File) error) error {
	if c == "" {
		return errors.New("there is no folder for caches; set XDG_CACHE_HOME to one that you can write")
	}
	file, err := os.CreateTemp(string(c), ".new-")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := cmp.Or(fill(file), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(string(c), name))
}

// Sweep removes the files that have long been unused.
func (c Cache) Sweep() {
	entries, _ := os.ReadDir(string(c)) // what can't be read can't be removed
	for _, e := range entries {
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > cachedFor {
			_ = os.Remove(filepath.Join(string(c), e.Name()))
		}
	}
}
