package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	// stagingFolder is inside the server's folder, which may be a mount point that can't be renamed.
	stagingFolder = ".restoring"
	// unfinishedMark exists while files are moved into place.
	unfinishedMark = "restore-unfinished"
)

// CheckRestored refuses a folder in which a restore was cut short. A server
// that started there might find no identity, and create a new network.
func CheckRestored(dir string) error {
	if exists(dir, unfinishedMark) {
		return fmt.Errorf("a restore into %s was cut short; run `javelin restore --replace` again", dir)
	}
	return nil
}

// Restore unpacks the back-up into dir, and changes nothing there unless all of it is sound.
// If dir has a server's files already, replace must be set, and they move to a folder whose path is returned.
func (a *Archive) Restore(ctx context.Context, dir string, replace bool) (replaced string, err error) {
	for _, role := range []Role{NameService, Broker} {
		lock, err := statedir.Lock(dir, string(role))
		if errors.Is(err, statedir.ErrRunning) {
			return "", fmt.Errorf("a server is running in %s; stop it first, or give --dir another folder", dir)
		}
		if err != nil {
			return "", err
		}
		defer lock.Close()
	}
	present := serverNamesIn(dir)
	if len(present) > 0 && !replace {
		return "", fmt.Errorf("%s has a server's files already; add --replace to move them aside, or give --dir another folder", dir)
	}

	staging := filepath.Join(dir, stagingFolder)
	if err := os.RemoveAll(staging); err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := makeFolder(staging); err != nil {
		return "", err
	}
	if err := a.unpack(ctx, staging); err != nil {
		return "", err
	}
	if role, _ := roleOf(staging); role != a.Role {
		return "", a.damaged(errors.New("it lacks the server's identity"))
	}
	if err := checkJournal(staging); err != nil {
		return "", fmt.Errorf("%s holds a journal that can't be used, so try an earlier back-up: %w", a.name, err)
	}
	return moveIntoPlace(dir, staging, present)
}

// serverNamesIn lists what a restore replaces. Other files, such as a host's, stay.
func serverNamesIn(dir string) []string {
	return slices.DeleteFunc(slices.Concat(smallFiles, storeNames), func(name string) bool { return !exists(dir, name) })
}

// makeFolder makes a folder, and any above it, for the owner of the nearest one that exists.
func makeFolder(path string) error {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	// The folder is opened through its parent, so that no link put in its place can lead elsewhere.
	folder, err := os.OpenInRoot(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	statedir.Bequeath(folder)
	return folder.Close()
}

func (a *Archive) unpack(ctx context.Context, staging string) error {
	for {
		entry, err := a.entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return a.damaged(err)
		}
		name, err := filepath.Localize(entry.Name)
		if err != nil || entry.Typeflag != tar.TypeReg || !isServerFile(entry.Name) {
			return a.damaged(fmt.Errorf("it holds %q, which is no file of a server", entry.Name))
		}
		if err := a.unpackFile(ctx, staging, name); err != nil {
			return err
		}
	}
	// Reading to the end checks the checksum.
	if _, err := io.Copy(io.Discard, input{ctx, a, a.unzipped}); err != nil {
		return err
	}
	return filepath.WalkDir(staging, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return statedir.SyncFolder(path)
	})
}

func (a *Archive) unpackFile(ctx context.Context, staging, name string) error {
	if err := makeFolder(filepath.Join(staging, filepath.Dir(name))); err != nil {
		return cantUnpack(err)
	}
	root, err := os.OpenRoot(staging)
	if err != nil {
		return cantUnpack(err)
	}
	defer root.Close()
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return a.damaged(fmt.Errorf("it holds %q twice", name))
	}
	if err != nil {
		return cantUnpack(err)
	}
	defer file.Close()
	statedir.Bequeath(file)
	if _, err := io.Copy(file, input{ctx, a, a.entries}); err != nil {
		return cantUnpack(err)
	}
	return cantUnpack(errors.Join(file.Sync(), file.Close()))
}

// cantUnpack adds the next step to an error of the file system. Those of input have theirs.
func cantUnpack(err error) error {
	if _, isInput := errors.AsType[inputError](err); err == nil || isInput {
		return err
	}
	return fmt.Errorf("%w; nothing was restored, so make room or give --dir another folder", err)
}

// input is a part of a back-up. It stops when ctx ends, and its errors say that the back-up is at fault.
type input struct {
	ctx     context.Context
	archive *Archive
	from    io.Reader
}

type inputError struct{ error }

func (in input) Read(data []byte) (int, error) {
	if in.ctx.Err() != nil {
		return 0, inputError{errInterrupted}
	}
	n, err := in.from.Read(data)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, inputError{in.archive.damaged(err)}
	}
	return n, err
}

func moveIntoPlace(dir, staging string, present []string) (replaced string, err error) {
	mark := filepath.Join(dir, unfinishedMark)
	if err := makeFolder(mark); err != nil {
		return "", cantUnpack(err)
	}
	if err := statedir.SyncFolder(dir); err != nil {
		return "", err
	}
	if len(present) > 0 {
		replaced = unusedPath(dir, "replaced-"+time.Now().UTC().Format("20060102-150405"))
		if err := move(present, dir, replaced); err != nil {
			return "", errors.Join(err, CheckRestored(dir))
		}
	}
	if err := move(serverNamesIn(staging), staging, dir); err != nil {
		return "", errors.Join(err, CheckRestored(dir))
	}
	if err := os.Remove(mark); err != nil {
		return "", err
	}
	return replaced, statedir.SyncFolder(dir)
}

func unusedPath(dir, stem string) string {
	name := stem
	for n := 2; exists(dir, name); n++ {
		name = fmt.Sprint(stem, "-", n)
	}
	return filepath.Join(dir, name)
}

func move(names []string, from, to string) error {
	if err := makeFolder(to); err != nil {
		return err
	}
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return statedir.SyncFolder(to)
}
