package backup

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/internal/storage/chunk"
	"github.com/javelin/javelin/internal/storage/guestcache"
	"github.com/javelin/javelin/internal/storage/journal"
)

// packer adds files of a server's folder to an archive.
type packer struct {
	dir     string
	entries *tar.Writer
}

// begin starts an entry, whose content is then written to p.entries.
func (p packer) begin(name string, size int64) error {
	if name != manifestName && !isServerFile(name) {
		return fmt.Errorf("%q is no file of a server, and couldn't be restored; move it out of %s", name, p.dir)
	}
	return p.entries.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: time.Now().Truncate(time.Second)})
}

func (p packer) addBytes(name string, content []byte) error {
	if err := p.begin(name, int64(len(content))); err != nil {
		return err
	}
	_, err := p.entries.Write(content)
	return err
}

// addFile adds a file that doesn't change. What the server lacks, the back-up lacks too.
func (p packer) addFile(name string) error {
	file, err := os.Open(filepath.Join(p.dir, filepath.FromSlash(name)))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := p.begin(name, info.Size()); err != nil {
		return err
	}
	_, err = io.CopyN(p.entries, file, info.Size())
	return err
}

func (p packer) addFiles(folder string, names []string) error {
	for _, name := range names {
		if err := p.addFile(path.Join(folder, name)); err != nil {
			return err
		}
	}
	return nil
}

func (p packer) addData(data chunk.Snapshot) error {
	for name, content := range data.Holds {
		if err := p.addBytes(path.Join(dataFolder, name), content); err != nil {
			return err
		}
	}
	return p.addFiles(dataFolder, data.Chunks)
}

// Stores are those of a running broker.
type Stores struct {
	Journal *journal.Journal
	Data    *chunk.Store
	Guests  *guestcache.Store
}

// addOpenStores adds what a crash at this instant would leave, without what no job needs.
func (p packer) addOpenStores(stores Stores) error {
	var (
		data          chunk.Snapshot
		guests        []string
		releaseData   = func() {}
		releaseGuests = func() {}
	)
	defer func() {
		releaseData()
		releaseGuests()
	}()
	err := stores.Journal.Copy(journal.Copier{
		AtInstant: func() {
			data, releaseData = stores.Data.Snapshot()
			guests, releaseGuests = stores.Guests.Snapshot()
		},
		Database: func(size int64, write func(io.Writer) error) error {
			if err := p.begin(journal.DatabaseName, size); err != nil {
				return err
			}
			return write(p.entries)
		},
		File: p.addFile,
	})
	if err != nil {
		return err
	}
	if err := p.addData(data); err != nil {
		return err
	}
	return p.addFiles(guestsFolder, guests)
}

// addClosedStores adds the stores of a broker that is stopped.
func (p packer) addClosedStores() error {
	if err := checkJournal(p.dir); err != nil {
		return err
	}
	if err := p.addFile(journal.DatabaseName); err != nil {
		return err
	}
	values, err := os.ReadDir(filepath.Join(p.dir, journal.ValuesName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, value := range values {
		if err := p.addFile(path.Join(journal.ValuesName, value.Name())); err != nil {
			return err
		}
	}
	data, err := chunk.ReadSnapshot(filepath.Join(p.dir, dataFolder))
	if err != nil {
		return err
	}
	if err := p.addData(data); err != nil {
		return err
	}
	return p.addFiles(guestsFolder, guestcache.ReadSnapshot(filepath.Join(p.dir, guestsFolder)))
}

// checkJournal accepts a folder with no journal.
func checkJournal(dir string) error {
	if err := journal.Check(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
