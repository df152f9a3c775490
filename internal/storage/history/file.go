package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/javelin/javelin/internal/storage/statedir"
)

// FileName is that of the history in a broker's folder. It carries the format's version.
// The file has a record on each line. Lines are only added, until the file is replaced whole, so it can be copied at any time.
const FileName = "history-1.jsonl"

// slack is how far the file may grow beyond twice the size that it had when it was last replaced.
const slack = 4 << 20

// File is a book's copy on disk. It is not safe for concurrent use.
type File struct {
	path string
	// size is the file's, and wholeSize what that was when the file was last replaced.
	size, wholeSize int64
	// isUnsound says that the file lacks some records, or may end in part of a line.
	isUnsound bool
}

// Load reads the history in a broker's folder. It skips damaged lines and counts them, since no job depends on them.
func Load(dir string) (book *Book, file *File, damaged int, err error) {
	book, file = &Book{}, &File{path: filepath.Join(dir, FileName)}
	stored, err := os.Open(file.path)
	if errors.Is(err, fs.ErrNotExist) {
		return book, file, 0, nil
	}
	if err != nil {
		return nil, nil, 0, statedir.Damaged(file.path, err)
	}
	defer stored.Close()
	for lines := bufio.NewReader(stored); ; {
		line, err := lines.ReadBytes('\n')
		file.size += int64(len(line))
		if errors.Is(err, io.EOF) {
			file.isUnsound = damaged > 0 || len(line) > 0 // a crash cuts the last line short
			return book, file, damaged, nil
		}
		if err != nil {
			return nil, nil, 0, statedir.Damaged(file.path, err)
		}
		record := &Record{}
		if json.Unmarshal(line, record) != nil || record.Status.ID == "" {
			damaged++
			continue
		}
		book.Add(record)
	}
}

// NeedsReplacing reports whether the next write must be a Replace.
func (f *File) NeedsReplacing() bool { return f.isUnsound || f.size > 2*f.wholeSize+slack }

// Append adds records. It doesn't wait for the disk, which the journal's commits have more need of.
func (f *File) Append(records []*Record) error {
	var lines bytes.Buffer
	if err := encode(&lines, records); err != nil {
		return err
	}
	f.isUnsound = true
	stored, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	statedir.Bequeath(stored)
	written, err := lines.WriteTo(stored)
	f.size += written
	err = errors.Join(err, stored.Close())
	f.isUnsound = err != nil
	return err
}

// Replace writes all of a book's records, whole or not at all.
func (f *File) Replace(records []*Record) error {
	draft, err := os.OpenFile(f.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	statedir.Bequeath(draft)
	lines := bufio.NewWriter(draft)
	err = errors.Join(encode(lines, records), lines.Flush(), draft.Sync())
	size, seekErr := draft.Seek(0, io.SeekCurrent)
	if err := errors.Join(err, seekErr, draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), f.path); err != nil {
		return err
	}
	*f = File{path: f.path, size: size, wholeSize: size}
	return nil
}

func encode(to io.Writer, records []*Record) error {
	lines := json.NewEncoder(to)
	lines.SetEscapeHTML(false)
	for _, r := range records {
		if err := lines.Encode(r); err != nil {
			return err
		}
	}
	return nil
}
