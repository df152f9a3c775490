// Package statedir keeps a member's files: versioned JSON, written whole or not
// at all, in a folder that one process uses at a time.
package statedir

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// ErrRunning is in the error of Lock when another process has the folder.
var ErrRunning = errors.New("is already running")

// Lock creates dir if need be, and claims it for this process.
func Lock(dir, role string) (io.Closer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; give --dir a folder that you can write", err)
	}
	lock := newLock(filepath.Join(dir, role+".lock"))
	locked, err := lock.TryLock()
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w; give --dir a folder that you can write", err)
	case !locked:
		return nil, fmt.Errorf("a %s %w in %s; stop it, or give this one its own --dir", role, ErrRunning, dir)
	}
	return lock, nil
}

// WithLock keeps other processes from writing a file during do.
func WithLock(ctx context.Context, file string, do func() error) error {
	const within = 10 * time.Second // far longer than the one write for which a lock is held
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	lock := newLock(file + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("can't lock %s: %w; check that its folder can be written, and that no stopped process holds it", file, err)
	}
	defer lock.Close()
	return do()
}

func newLock(path string) *flock.Flock {
	// Only a new file is bequeathed, never one that a link leads to. Locking reports any failure.
	f, err := os.OpenFile(path, os.O_RDONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		Bequeath(f)
		_ = f.Close()
	}
	return flock.New(path)
}

// Read loads a file whose "version" field is at most newest.
func Read[T any](path string, newest int) (T, error) {
	var value T
	data, err := os.ReadFile(path)
	if err != nil {
		return value, err
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF")) // which Windows editors add
	var header struct{ Version int }
	if err := json.Unmarshal(data, &header); err != nil {
		return value, Damaged(path, err)
	}
	if header.Version > newest {
		return value, fmt.Errorf("%s is in format %d, and this Javelin reads up to %d; upgrade it", path, header.Version, newest)
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return value, Damaged(path, err)
	}
	return value, nil
}

// Damaged is the error for a file that can't be used. The file is left as it is.
func Damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); mend it, restore it from a back-up, or move it away to start anew", path, cause)
}

// Write replaces a file that only its owner may read.
func Write[T any](path string, value T) error {
	data, err := json.MarshalIndent(value, "", "\t")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".new-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	Bequeath(f)
	_, err = f.Write(append(data, '\n'))
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}

// SyncFolder makes the names in a folder durable. Windows does that by itself, and can't sync a folder.
func SyncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
