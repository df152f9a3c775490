package tree

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

// Owner is who is to own the files that a task sees. With zero, that is this process's user.
type Owner int

func (o Owner) give(file *os.File, mode fs.FileMode) error {
	err := file.Chmod(mode) // whatever the umask
	if o != 0 {
		err = cmp.Or(err, file.Chown(int(o), int(o)))
	}
	return err
}

// MakeFolder makes a folder, and those above it that are missing.
func (o Owner) MakeFolder(root *os.Root, name string) error {
	if name == "." {
		return nil
	}
	err := root.Mkdir(name, 0o755)
	if errors.Is(err, fs.ErrNotExist) {
		if err := o.MakeFolder(root, path.Dir(name)); err != nil {
			return err
		}
		err = root.Mkdir(name, 0o755)
	}
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil || o == 0 {
		return err
	}
	return root.Lchown(name, int(o), int(o))
}

// Unpack writes the tree into a folder. The links come last, so nothing is written through one.
func (m *Manifest) Unpack(ctx context.Context, root *os.Root, owner Owner) error {
	made := map[string]bool{}
	for e := range m.Entries() {
		folder := path.Dir(e.Path)
		if e.Kind == Folder {
			folder = e.Path
		}
		if made[folder] {
			continue
		}
		made[folder] = true
		if err := owner.MakeFolder(root, folder); err != nil {
			return err
		}
	}
	write := func(e *Entry, contents io.Reader) error { return writeFile(root, e, contents, owner) }
	if err := m.Read(ctx, All, write); err != nil {
		return err
	}
	for e := range m.Entries() {
		if e.Kind != Link {
			continue
		}
		if err := root.Symlink(e.Target, e.Path); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(root *os.Root, e *Entry, contents io.Reader, owner Owner) error {
	mode := fs.FileMode(0o644)
	if e.Kind == Program {
		mode = 0o755
	}
	file, err := root.OpenFile(e.Path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, contents)
	if err := cmp.Or(err, owner.give(file, mode), file.Close()); err != nil || e.Modified == 0 {
		return err
	}
	return root.Chtimes(e.Path, time.Time{}, time.Unix(e.Modified, 0))
}

// IsUnpacked reports whether a folder has all of the tree.
func (m *Manifest) IsUnpacked(root *os.Root) bool {
	for e := range m.Entries() {
		if !e.isUnpacked(root) {
			return false
		}
	}
	return true
}

func (e *Entry) isUnpacked(root *os.Root) bool {
	switch e.Kind {
	case Folder:
		info, err := root.Lstat(e.Path)
		return err == nil && info.IsDir()
	case Link:
		target, err := root.Readlink(e.Path)
		return err == nil && filepath.ToSlash(target) == e.Target
	}
	return e.IsIn(root, e.Path)
}

// IsIn reports whether a folder has a plain file of this name, with the entry's contents.
func (e *Entry) IsIn(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() != e.Size {
		return false
	}
	file, err := root.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return e.HasContents(file)
}

// Remove deletes a file or a folder, even one whose owner has taken its own rights away.
func Remove(root *os.Root, name string) error {
	if err := root.RemoveAll(name); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	unlock(root, name)
	return root.RemoveAll(name)
}

// unlock leaves any error to the removal that follows.
func unlock(root *os.Root, name string) {
	info, err := root.Lstat(name)
	if err != nil || !info.IsDir() {
		return
	}
	_ = root.Chmod(name, 0o700)
	inner, err := root.OpenRoot(name)
	if err != nil {
		return
	}
	defer inner.Close()
	entries, _ := List(inner, ".")
	for _, entry := range entries {
		unlock(inner, entry)
	}
}

// List returns the names in a folder.
func List(root *os.Root, name string) ([]string, error) {
	folder, err := root.Open(name)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}
