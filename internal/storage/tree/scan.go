package tree

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// settledAfter is longer than the step of any file system's clock. A file that changed more recently
// could change again with the same stamp.
const settledAfter = 2 * time.Second

// Scanner lists the researcher's own files. Any of its functions may be nil.
type Scanner struct {
	// Skip leaves out a file or a whole folder, by its path in the tree.
	Skip func(name string, info fs.FileInfo) bool
	// SkipIfEmpty leaves out a folder that has nothing in it. So is one whose entries were all skipped.
	SkipIfEmpty func(name string) bool
	// Link returns the target that a link is to have.
	Link func(name, target string) (string, error)
	// KeepsTimes says that files keep the times of their last change.
	KeepsTimes bool
}

// File returns the source of a tree of one file. It follows links.
func (s *Scanner) File(file string) ([]Source, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errSpecial(file)
	}
	return []Source{s.fileSource(OnlyFile, file, info)}, nil
}

func errSpecial(file string) error {
	return fmt.Errorf("%s is a pipe, a socket or a device, and can't be sent; name only files and folders without one", file)
}

// Folder returns the sources of all that is in a folder.
func (s *Scanner) Folder(folder string) (sources []Source, err error) {
	_, err = s.scan(folder, "", &sources)
	return sources, err
}

// scan appends what is in a folder, and reports whether it has skipped something.
func (s *Scanner) scan(folder, prefix string, sources *[]Source) (skipped bool, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		name, file := path.Join(prefix, entry.Name()), filepath.Join(folder, entry.Name())
		info, err := entry.Info()
		if os.IsNotExist(err) {
			continue // it has gone since the folder was read
		}
		if err != nil {
			return false, err
		}
		before := len(*sources)
		if s.Skip == nil || !s.Skip(name, info) {
			err = s.add(name, file, info, sources)
		}
		if err != nil {
			return false, err
		}
		if len(*sources) > limit.TreeEntries {
			return false, errTooManyEntries
		}
		skipped = skipped || len(*sources) == before
	}
	return skipped, nil
}

func (s *Scanner) add(name, file string, info fs.FileInfo, sources *[]Source) error {
	switch {
	case info.Mode().IsRegular():
		*sources = append(*sources, s.fileSource(name, file, info))
	case info.IsDir():
		return s.addFolder(name, file, sources)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		if err == nil && s.Link != nil {
			target, err = s.Link(name, target)
		}
		*sources = append(*sources, Source{Entry: Entry{Path: name, Kind: Link, Target: filepath.ToSlash(target)}})
		return err
	default:
		return errSpecial(file)
	}
	return nil
}

func (s *Scanner) addFolder(name, folder string, sources *[]Source) error {
	before := len(*sources)
	*sources = append(*sources, Source{Entry: Entry{Path: name, Kind: Folder}})
	skipped, err := s.scan(folder, name, sources)
	isEmpty := len(*sources) == before+1
	if isEmpty && (skipped || s.SkipIfEmpty != nil && s.SkipIfEmpty(name)) {
		*sources = (*sources)[:before]
	}
	return err
}

func (s *Scanner) fileSource(name, file string, info fs.FileInfo) Source {
	source := Source{Entry: Entry{Path: name, Kind: KindOf(info.Mode()), Size: info.Size()}}
	if s.KeepsTimes {
		source.Modified = info.ModTime().Unix()
	}
	was := versionOf(info)
	if was.changed != 0 && time.Since(time.Unix(0, was.changed)) > settledAfter {
		source.Stamp = fmt.Sprint(was.inode, was.changed, was.modified)
	}
	source.Open = func() (Contents, error) {
		opened, err := os.Open(file)
		if os.IsNotExist(err) {
			return nil, fmt.Errorf("%s %w", file, ErrChanged)
		}
		if err != nil {
			return nil, err
		}
		return watchedFile{opened, was}, nil
	}
	return source
}

// version tells the states of a file apart. Only some systems have its inode and its time of change.
type version struct {
	size, modified, changed int64
	inode                   uint64
}

func versionOf(info fs.FileInfo) version {
	inode, changed := identify(info)
	return version{size: info.Size(), modified: info.ModTime().UnixNano(), changed: changed, inode: inode}
}

// watchedFile is one that must be as it was when it was listed.
type watchedFile struct {
	*os.File
	was version
}

func (f watchedFile) Close() error {
	info, err := f.Stat()
	if err == nil && versionOf(info) != f.was {
		err = fmt.Errorf("%s %w", f.Name(), ErrChanged)
	}
	return cmp.Or(err, f.File.Close())
}
