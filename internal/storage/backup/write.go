package backup

import (
	"archive/tar"
	"bufio"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/internal/storage/journal"
	"github.com/javelin/javelin/internal/storage/statedir"
)

// WriteFile writes a back-up of dir, whole or not at all, to a file that only its owner
// may read. It replaces an earlier back-up, but no other file.
func WriteFile(ctx context.Context, dir, path string) error {
	if err := checkReplaceable(path); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".javelin-backup-*")
	if err != nil {
		return fmt.Errorf("can't write %s: %w; give a file in a folder that you can write", path, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	if err := Write(ctx, dir, draft); err != nil {
		return err
	}
	if err := errors.Join(draft.Sync(), draft.Close()); err != nil {
		return cantWrite(err)
	}
	if err := os.Rename(draft.Name(), path); err != nil {
		return err
	}
	return statedir.SyncFolder(filepath.Dir(path))
}

func checkReplaceable(path string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return nil // there is no such file, or creating one will say what is wrong
	}
	refusal := fmt.Errorf("%s exists, and is not a back-up that could be replaced; give another file's name", path)
	if !info.Mode().IsRegular() {
		return refusal
	}
	if info.Size() == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return refusal
	}
	defer file.Close()
	if _, err := Read(path, file); err != nil {
		return refusal
	}
	return nil
}

// Write writes a back-up of dir, whose server may be running or stopped.
// After an error, what has been written can't be mistaken for a whole back-up.
func Write(ctx context.Context, dir string, to io.Writer) error {
	role, err := roleOf(dir)
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(Manifest{Version: version, Role: role, Created: time.Now().UTC().Truncate(time.Second)})
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(output{ctx, to}, 256<<10)
	zipped, err := gzip.NewWriterLevel(buffered, gzip.BestSpeed)
	if err != nil {
		return err
	}
	p := packer{dir: dir, entries: tar.NewWriter(zipped)}
	if err := p.addBytes(manifestName, manifest); err != nil {
		return err
	}
	if err := p.addStores(ctx); err != nil {
		return err
	}
	// The small files come last, so that they know of every member who has a job.
	if err := p.addSmallFiles(); err != nil {
		return err
	}
	if err := p.entries.Close(); err != nil {
		return err
	}
	if err := zipped.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func roleOf(dir string) (Role, error) {
	_, err := os.Stat(filepath.Join(dir, authorityFile))
	switch {
	case err == nil:
		return NameService, nil
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%w; run this as the server's user, or as root", err)
	case exists(dir, brokerFile):
		return Broker, nil
	}
	return "", fmt.Errorf("there is no server in %s; give --dir the folder of `javelin up`, `javelin bns` or `javelin broker`", dir)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

func (p packer) addStores(ctx context.Context) error {
	if err := CheckRestored(p.dir); err != nil {
		return err
	}
	if !exists(p.dir, brokerFile) && !exists(p.dir, journal.DatabaseName) {
		return nil
	}
	lock, err := statedir.Lock(p.dir, string(Broker))
	if errors.Is(err, statedir.ErrRunning) {
		return p.fetchStores(ctx)
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	return p.addClosedStores()
}

func (p packer) addSmallFiles() error {
	for _, name := range smallFiles {
		content, err := os.ReadFile(filepath.Join(p.dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		if err := p.addBytes(name, content); err != nil {
			return err
		}
	}
	return nil
}

// output is where a back-up goes. It stops when ctx ends, and its errors say which side failed.
type output struct {
	ctx context.Context
	to  io.Writer
}

func (o output) Write(data []byte) (int, error) {
	if o.ctx.Err() != nil {
		return 0, errInterrupted
	}
	n, err := o.to.Write(data)
	if err != nil {
		return n, cantWrite(err)
	}
	return n, nil
}

var (
	errInterrupted = errors.New("interrupted; nothing was changed")
	errOutput      = errors.New("can't write the back-up")
)

func cantWrite(cause error) error {
	return fmt.Errorf("%w: %w; give it a place with more room", errOutput, cause)
}
