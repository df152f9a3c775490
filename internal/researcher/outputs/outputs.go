// Package outputs brings what tasks have made to the researcher: their files, and what they have printed.
//
// A host is a stranger. Its answer is written only to the paths that the researcher has signed with the task, as
// plain files and folders, and each file whole or not at all.
package outputs

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

// PartialPrefix starts the name of a file that is being written.
const PartialPrefix = ".javelin-partial-"

// Writer writes below the current folder. It may be used from several goroutines.
type Writer struct {
	Get tree.Getter
	// IsInput, unless nil, reports whether a real path is that of something that the tasks were sent.
	IsInput func(realPath string) bool

	mu sync.Mutex
	// written has the task that has returned each file, by a hash of its real path.
	written map[[16]byte]int32
}

// ErrLost is for a chunk of a task's outputs that its broker no longer has.
var ErrLost = errors.New("the broker has lost it; to compute it again, use another --job, or remove this one with `javelin cancel`")

var errNotItsOwn = errors.New("its host has returned something that it wasn't asked for; " +
	"tell the network's operator, and run it under another --job with --verify 2")

// Write writes the files of one task, which is known by its number. It leaves alone those that are right already.
func (w *Writer) Write(ctx context.Context, number int, head *task.Head, result *task.Result) error {
	if result.Outputs != nil {
		if err := w.writeOutputs(ctx, number, head, result.Outputs); err != nil {
			return err
		}
	}
	if head.Stdout == "" {
		return nil
	}
	return readText(ctx, result.Stdout, w.Get, func(e *tree.Entry, text io.Reader) error {
		if !isLocal(head.Stdout) {
			return errNotItsOwn
		}
		folders := newFolders()
		defer folders.close()
		to, err := w.claim(number, folders, path.Dir(head.Stdout), head.Stdout)
		if err != nil || e.IsIn(to.root, to.name) {
			return err
		}
		return to.write(&tree.Entry{Size: e.Size, Hash: e.Hash}, text)
	})
}

// isLocal also refuses what Windows would take for a drive, a device or another folder.
func isLocal(name string) bool {
	hasOwnSeparator := filepath.Separator != '/' && strings.ContainsRune(name, filepath.Separator)
	return task.IsBelow(name) && filepath.IsLocal(filepath.FromSlash(name)) && !hasOwnSeparator
}

func (w *Writer) writeOutputs(ctx context.Context, number int, head *task.Head, outputs *task.Tree) error {
	// The folders above the files are listed too.
	if outputs.Bytes > limit.Data || outputs.Entries > 2*limit.OutputEntries {
		return errNotItsOwn
	}
	manifest, err := tree.Open(ctx, outputs, w.Get)
	if err != nil {
		return err
	}
	if err := checkOutputs(head, manifest); err != nil {
		return err
	}
	folders := newFolders()
	defer folders.close()
	targets := map[*tree.Entry]target{}
	for e := range manifest.Entries() {
		out, isOwn := head.OutOf(e.Path)
		switch {
		case e.IsFile():
			targets[e], err = w.claim(number, folders, baseFor(out, e.Path), e.Path)
		case isOwn:
			err = errUnwritable(e.Path, folders.make(baseFor(out, e.Path+"/."), e.Path))
		}
		if err != nil {
			return err
		}
	}
	isNeeded := func(e *tree.Entry) bool { return !e.IsIn(targets[e].root, targets[e].name) }
	return manifest.Read(ctx, isNeeded, func(e *tree.Entry, contents io.Reader) error { return targets[e].write(e, contents) })
}

// checkOutputs refuses the whole answer before any of it is written.
func checkOutputs(head *task.Head, manifest *tree.Manifest) error {
	for e := range manifest.Entries() {
		_, isOwn := head.OutOf(e.Path)
		switch {
		case e.Kind == tree.Link || e.IsFile() && !isOwn:
			return errNotItsOwn
		case !isLocal(e.Path):
			return fmt.Errorf("its output %q can't have that name on this system", e.Path)
		}
	}
	return nil
}

// target is where a file goes.
type target struct {
	root *os.Root
	name string
}

// claim makes a file's folder, and settles that the file is this task's.
func (w *Writer) claim(number int, folders *folders, base, name string) (target, error) {
	if err := folders.make(base, path.Dir(name)); err != nil {
		return target{}, errUnwritable(name, err)
	}
	realPath := filepath.Join(folders.real[path.Dir(name)], path.Base(name))
	if w.IsInput != nil && w.IsInput(realPath) {
		return target{}, fmt.Errorf("its output %s would replace an input; give it another name", name)
	}
	sum := sha256.Sum256([]byte(realPath))
	key := [16]byte(sum[:])
	w.mu.Lock()
	defer w.mu.Unlock()
	if other := int(w.written[key]); other != 0 && other != number {
		return target{}, fmt.Errorf("task %d has returned %s too; give each task's outputs names of their own, as with {#}", other, name)
	}
	if w.written == nil {
		w.written = map[[16]byte]int32{}
	}
	w.written[key] = int32(number)
	relative, _ := task.Within(base, name)
	return target{folders.roots[base], relative}, nil
}

func (t target) write(e *tree.Entry, contents io.Reader) error {
	err := t.replace(e, contents)
	return errUnwritable(path.Join(filepath.ToSlash(t.root.Name()), t.name), err)
}

// errUnwritable returns nil if the cause is nil.
func errUnwritable(name string, cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("its output %s can't be written: %w", name, cause)
}

func (t target) replace(e *tree.Entry, contents io.Reader) error {
	mode := fs.FileMode(0o666)
	if e.Kind == tree.Program {
		mode = 0o777
	}
	if info, err := t.root.Lstat(t.name); err == nil && info.IsDir() {
		return errors.New("it is a file in the task, and a folder here; move that away")
	}
	partial := path.Join(path.Dir(t.name), PartialPrefix+rand.Text()[:8])
	file, err := t.root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer t.root.Remove(partial) //nolint:errcheck // it is gone after the rename
	sum := sha256.New()
	_, err = io.Copy(io.MultiWriter(file, sum), contents)
	if err == nil && task.Hash(sum.Sum(nil)) != e.Hash {
		err = tree.ErrDamaged
	}
	// A power cut must not cost an earlier file. A new one that it tears is put right by the next run.
	if _, missing := t.root.Lstat(t.name); missing == nil {
		err = cmp.Or(err, file.Sync())
	}
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	return t.root.Rename(partial, t.name)
}
