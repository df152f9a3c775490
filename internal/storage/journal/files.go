package journal

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	tagInline  = 'v'
	tagFile    = 'f'
	headerSize = 5
	maxInline  = 32 << 10
)

var (
	errChecksum = errors.New("it fails its checksum")
	errNoFile   = errors.New("its file is missing")
)

// storedValue stands for a value in the database: a tag, the value's checksum,
// and then the value or its file's name.
type storedValue []byte

func (s storedValue) fileName() (name string, ok bool) {
	if len(s) <= headerSize || s[0] != tagFile {
		return "", false
	}
	return filepath.Base(string(s[headerSize:])), true
}

func (s storedValue) matches(value []byte) bool {
	return crc32.ChecksumIEEE(value) == binary.BigEndian.Uint32(s[1:])
}

func (s storedValue) inline() ([]byte, error) {
	if len(s) < headerSize || s[0] != tagInline || !s.matches(s[headerSize:]) {
		return nil, errChecksum
	}
	return s[headerSize:], nil
}

// valueFiles is the folder of large values.
type valueFiles struct {
	dir  string
	sync bool
}

// store returns what stands for value in the database. After an error it leaves no file.
func (f valueFiles) store(value []byte) (storedValue, error) {
	stored := binary.BigEndian.AppendUint32([]byte{tagInline}, crc32.ChecksumIEEE(value))
	if len(value) <= maxInline {
		return append(stored, value...), nil
	}
	name := rand.Text()
	if err := f.write(name, value); err != nil {
		f.remove([]string{name})
		return nil, err
	}
	stored[0] = tagFile
	return append(stored, name...), nil
}

func (f valueFiles) write(name string, value []byte) error {
	file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(value)
	if err == nil && f.sync {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// load returns errChecksum or errNoFile for a damaged value.
func (f valueFiles) load(stored storedValue) ([]byte, error) {
	name, ok := stored.fileName()
	if !ok {
		return stored.inline()
	}
	value, err := os.ReadFile(filepath.Join(f.dir, name))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoFile
	case err != nil:
		return nil, err
	case !stored.matches(value):
		return nil, errChecksum
	}
	return value, nil
}

// check is like load, but doesn't read a file, since a start would then take as long as reading all results.
func (f valueFiles) check(stored storedValue) error {
	name, ok := stored.fileName()
	if !ok {
		_, err := stored.inline()
		return err
	}
	_, err := os.Stat(filepath.Join(f.dir, name))
	if err != nil && !errors.Is(err, fs.ErrPermission) {
		return errNoFile
	}
	return nil
}

// settle makes new files' names durable.
func (f valueFiles) settle(written []string) error {
	if len(written) == 0 || !f.sync {
		return nil
	}
	return statedir.SyncFolder(f.dir)
}

// remove leaves what it can't delete to the next keepOnly.
func (f valueFiles) remove(names []string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(f.dir, name))
	}
}

// keepOnly removes the files of commits that never happened.
func (f valueFiles) keepOnly(used map[string]bool) error {
	entries, err := os.ReadDir(f.dir)
	for _, e := range entries {
		if !used[e.Name()] {
			f.remove([]string{e.Name()})
		}
	}
	return err
}
