// Package backup copies a server's folder to one file, and back.
//
// A back-up is a gzipped tar archive. Its first entry is a manifest with the format's version,
// and the others are plain files, by their paths in the folder. The checksum at the end of the
// gzip stream covers all of it, so a back-up that was cut short or changed is never restored.
//
// A server replaces its small files whole, so they can be read at any time. A broker's journal,
// data and guests must be copied as of one instant, so a running broker hands those out itself.
package backup

import (
	"archive/tar"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/storage/history"
	"github.com/javelin/javelin/internal/storage/journal"
)

const (
	// version must rise when a back-up may hold a file that earlier versions don't know. Version 2 added the history.
	version         = 2
	manifestName    = "javelin-backup.json"
	maxManifestSize = 64 << 10
)

// The names in a server's folder that this package relies on.
const (
	authorityFile = "authority.json"
	brokerFile    = "broker.json"
	guestsFolder  = "broker-guests"
	dataFolder    = "broker-data"
)

// smallFiles are a server's files, apart from a broker's stores. The roll of members
// and the history aren't replaced whole, but their readers ignore a last line that is cut short.
var smallFiles = []string{
	authorityFile, "rules.json", "members-1.jsonl", "bns-gossip.json", "web-1.key",
	brokerFile, "roster.json", "verdicts.json", "credit.json", "broker-gossip.json", history.FileName,
}

// storeNames are a broker's stores, and storePatterns match the files in them.
var (
	storeNames    = []string{journal.DatabaseName, journal.ValuesName, guestsFolder, dataFolder}
	storePatterns = []string{journal.DatabaseName, journal.ValuesName + "/*", guestsFolder + "/*/blob", dataFolder + "/*/*"}
)

// isServerFile is true of the only paths that a back-up may hold.
func isServerFile(name string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // the patterns are well formed
		return matched
	}
	return slices.Contains(smallFiles, name) || fs.ValidPath(name) && slices.ContainsFunc(storePatterns, matches)
}

// Role is the kind of server whose folder a back-up holds. It is also the name of that server's default folder.
type Role string

// The folder of `javelin up` has the role of a name service.
const (
	NameService Role = "bns"
	Broker      Role = "broker"
)

// Manifest describes a back-up.
type Manifest struct {
	Version int       `json:"version"`
	Role    Role      `json:"role"`
	Created time.Time `json:"created"`
}

var errForeign = errors.New("is not a Javelin back-up; give a file that `javelin backup` wrote")

// Archive is a back-up whose manifest has been read.
type Archive struct {
	Manifest
	name     string
	unzipped *gzip.Reader
	entries  *tar.Reader
}

// Read begins to read a back-up. The name is for errors.
func Read(name string, from io.Reader) (*Archive, error) {
	unzipped, err := gzip.NewReader(from)
	if _, isUnreadable := errors.AsType[*fs.PathError](err); isUnreadable {
		return nil, fmt.Errorf("%w; give a file that `javelin backup` wrote", err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %w", name, errForeign)
	}
	a := &Archive{name: name, unzipped: unzipped, entries: tar.NewReader(unzipped)}
	first, err := a.entries.Next()
	if err != nil || first.Name != manifestName {
		return nil, fmt.Errorf("%s %w, or an earlier one if this one is damaged", name, errForeign)
	}
	if err := json.NewDecoder(io.LimitReader(a.entries, maxManifestSize)).Decode(&a.Manifest); err != nil {
		return nil, a.damaged(err)
	}
	if a.Version > version {
		return nil, fmt.Errorf("%s is in format %d, and this Javelin reads up to %d; upgrade it", name, a.Version, version)
	}
	if a.Version < 1 || a.Role != NameService && a.Role != Broker {
		return nil, a.damaged(errors.New("its manifest is wrong"))
	}
	return a, nil
}

func (a *Archive) damaged(cause error) error {
	if errors.Is(cause, io.ErrUnexpectedEOF) {
		cause = errors.New("it is cut short")
	}
	return fmt.Errorf("%s is damaged (%w); use another copy of it, or an earlier back-up", a.name, cause)
}
