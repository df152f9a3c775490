package tree

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"path"

	"github.com/cespare/xxhash/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// Source is an entry that is to be packed. Its Hash is left to the packer.
type Source struct {
	Entry
	// Stamp, unless empty, differs whenever the file's contents may.
	Stamp string
	// Open returns a file's contents. Close fails if they have changed meanwhile.
	Open func() (Contents, error)
}

// Contents is a file that is open.
type Contents interface {
	io.ReaderAt
	io.Closer
}

// Unchanging returns contents that need no closing.
func Unchanging(r io.ReaderAt) Contents { return unchanging{r} }

type unchanging struct{ io.ReaderAt }

func (unchanging) Close() error { return nil }

// FromBytes returns the source of a file that is in memory.
func FromBytes(name string, data []byte) Source {
	open := func() (Contents, error) { return Unchanging(bytes.NewReader(data)), nil }
	return Source{Entry: Entry{Path: name, Size: int64(len(data))}, Open: open}
}

// KindOf returns that of a plain file.
func KindOf(mode fs.FileMode) Kind {
	if mode&0o100 != 0 {
		return Program
	}
	return File
}

// WithFolders adds the folders that some sources are in, and that they don't list.
func WithFolders(sources []Source) []Source {
	listed := map[string]bool{".": true, "/": true}
	for _, s := range sources {
		listed[s.Path] = true
	}
	for _, s := range sources {
		for folder := path.Dir(s.Path); !listed[folder]; folder = path.Dir(folder) {
			listed[folder] = true
			sources = append(sources, Source{Entry: Entry{Path: folder, Kind: Folder}})
		}
	}
	return sources
}

// Total returns the bytes of some files.
func Total(sources []Source) (bytes int64) {
	for i := range sources {
		bytes += sources[i].Size
	}
	return bytes
}

func checkSources(sources []Source) error {
	if len(sources) > limit.TreeEntries {
		return errTooManyEntries
	}
	for _, s := range sources {
		if s.Size > limit.Data {
			return fmt.Errorf("%s is over the limit of %s for a file; cut it into parts", s.Path, limit.MiB(limit.Data))
		}
		if !isPath(s.Path) {
			return fmt.Errorf("the path %.100q is over %d bytes long, has a name of over %d, or leaves its folder; rename it",
				s.Path, limit.Path, longestName)
		}
	}
	return nil
}

var errTooManyEntries = fmt.Errorf("it has over %d files; name a smaller folder, or an archive", limit.TreeEntries)

const (
	// A file of largeFile bytes is a group of its own. A group of smaller ones has usualGroup bytes on average.
	largeFile  = 256 << 10
	usualGroup = 512 << 10
	// maxGroupEntries keeps a group within the decoder's limits.
	maxGroupEntries = 4096
)

// cut divides sources into groups.
func cut(sources []Source) (groups [][]Source) {
	var small []Source
	var smallSize int64
	endSmall := func() {
		if len(small) > 0 {
			groups = append(groups, small)
		}
		small = nil
		smallSize = 0
	}
	for _, s := range sources {
		if s.Size >= largeFile {
			groups = append(groups, []Source{s})
			continue
		}
		if smallSize+s.Size > blockSize || len(small) == maxGroupEntries {
			endSmall()
		}
		small = append(small, s)
		smallSize += s.Size
		if endsGroup(&s.Entry) {
			endSmall()
		}
	}
	endSmall()
	return groups
}

// endsGroup draws lots by a file's name, with a chance that grows with its size.
// The hash must mix well, or the lots of numbered files would be alike and their groups would end in runs.
func endsGroup(e *Entry) bool {
	const leastWeight = 1 << 10
	return int64(xxhash.Sum64String(e.Path)%usualGroup) < max(e.Size, leastWeight)
}
