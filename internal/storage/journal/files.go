package journal

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/storage/statedir"
)

// A stored value is a tag, the value's checksum, and then the value or its file's name.
const (
	tagInline, tagFile = 'v', 'f'
	headerSize         = 5
	maxInline          = 32 << 10
)

// files is the folder of large values.
type files struct {
	dir  string
	sync bool
}

func appendFile(names []string, stored []byte) []string {
	if len(stored) > headerSize && stored[0] == tagFile {
		return append(names, filepath.Base(string(stored[headerSize:])))
	}
	return names
}

// store returns what stands for value in the database, even after an error.
func (f files) store(value []byte) ([]byte, error) {
	stored := binary.BigEndian.AppendUint32([]byte{tagInline}, crc32.ChecksumIEEE(value))
	if len(value) <= maxInline {
		return append(stored, value...), nil
	}
	name := rand.Text()
	stored = append(stored, name...)
	stored[0] = tagFile
	file, err := os.OpenFile(filepath.Join(f.dir, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return stored, err
	}
	if _, err = file.Write(value); err == nil && f.sync {
		err = file.Sync()
	}
	return stored, errors.Join(err, file.Close())
}

func (f files) load(stored []byte) (value []byte, err error) {
	value = stored[min(headerSize, len(stored)):]
	for _, name := range appendFile(nil, stored) {
		value, err = os.ReadFile(filepath.Join(f.dir, name))
	}
	if err == nil && (len(stored) < headerSize || crc32.ChecksumIEEE(value) != binary.BigEndian.Uint32(stored[1:])) {
		err = errors.New("a value in the journal fails its checksum")
	}
	return value, err
}

// settle makes new files' names durable.
func (f files) settle(written []string) error {
	if len(written) == 0 || !f.sync {
		return nil
	}
	return statedir.SyncFolder(f.dir)
}

// remove leaves what it can't delete to the next keepOnly.
func (f files) remove(names []string) {
	for _, name := range names {
		_ = os.Remove(filepath.Join(f.dir, name))
	}
}

func (f files) keepOnly(names []string) error {
	used := map[string]bool{}
	for _, name := range names {
		used[name] = true
	}
	entries, err := os.ReadDir(f.dir)
	for _, e := range entries {
		if !used[e.Name()] {
			f.remove([]string{e.Name()})
		}
	}
	return err
}
