package tree

import (
	"crypto/sha256"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/task"
)

// Kind is what an entry is.
type Kind uint8

// The kinds. A Program is a file that may be executed.
const (
	File Kind = iota
	Program
	Folder
	Link
)

// OnlyFile is the name in a tree of one file.
const OnlyFile = "file"

// Entry is a file, a folder or a link.
type Entry struct {
	Path   string    `cbor:"1,keyasint"`
	Kind   Kind      `cbor:"2,keyasint,omitempty"`
	Size   int64     `cbor:"3,keyasint,omitempty"`
	Hash   task.Hash `cbor:"4,keyasint,omitzero"`
	Target string    `cbor:"5,keyasint,omitempty"`
	// Modified, unless zero, is a file's Unix time. Python's compiled modules are of use only with their sources' own.
	Modified int64 `cbor:"6,keyasint,omitempty"`
}

// IsFile reports whether the entry has contents.
func (e *Entry) IsFile() bool { return e.Kind == File || e.Kind == Program }

// hasValidKind reports whether the kind is a known one, and has a target if and only if it needs one.
func (e *Entry) hasValidKind() bool {
	if e.Kind == Link {
		return task.IsTarget(e.Target)
	}
	return e.Kind < Link && e.Target == ""
}

// longestName is as long as Linux lets the name of a file be, in bytes.
const longestName = 255

// isPath reports whether an entry may have this path. A host that failed to make a longer name would blame its own disk.
func isPath(name string) bool { return task.IsBelow(name) && len(path.Base(name)) <= longestName }

type group struct {
	Entries []Entry      `cbor:"1,keyasint,omitempty"`
	Blocks  []task.Block `cbor:"2,keyasint,omitempty"`
}

// digestOf covers what a task can see of some entries, and not how they are packed. Kept results rest on it, so its
// form must not change. It leaves out Python's compiled modules, which appear whenever the researcher runs a script.
func digestOf(groups []*group) task.Hash {
	var entries []*Entry
	for _, g := range groups {
		for i := range g.Entries {
			if e := &g.Entries[i]; !isCompiledPython(e) {
				entries = append(entries, e)
			}
		}
	}
	slices.SortFunc(entries, func(a, b *Entry) int { return strings.Compare(a.Path, b.Path) })
	sum := sha256.New()
	for _, e := range entries {
		fmt.Fprintf(sum, "%s\x00%d\x00%s\x00%s", e.Path, e.Kind, e.Target, e.Hash[:])
	}
	return task.Hash(sum.Sum(nil))
}

func isCompiledPython(e *Entry) bool {
	const folder = "__pycache__"
	if e.Kind == Folder {
		return path.Base(e.Path) == folder
	}
	return strings.HasSuffix(e.Path, ".pyc") && path.Base(path.Dir(e.Path)) == folder
}

// HasContents reports whether a reader has just the bytes of a file's entry.
func (e *Entry) HasContents(r io.Reader) bool {
	sum := sha256.New()
	size, err := io.Copy(sum, r)
	return err == nil && size == e.Size && task.Hash(sum.Sum(nil)) == e.Hash
}
