package outputs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/software"
)

// baseFor returns the part of an output's folder that the researcher has spelt out. That may pass links within the
// current folder. The rest is a host's word, and may pass none.
func baseFor(out task.Out, name string) string {
	if !out.IsPattern && name != out.Path {
		return out.Path
	}
	return out.Base()
}

// CheckFolder refuses a relative path with slashes if a link leads it out of the current folder, which outputs can't leave.
// The folder needn't be there yet.
func CheckFolder(folder string) error {
	current, err := software.RealPath(".")
	if err != nil {
		return err
	}
	for ; folder != "."; folder = path.Dir(folder) {
		realPath, err := software.RealPath(filepath.FromSlash(folder))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return err
		case !task.IsWithin(filepath.ToSlash(current), filepath.ToSlash(realPath)):
			return fmt.Errorf("a link leads %s out of the current folder, which outputs can't leave; "+
				"run the command in a folder that holds %s, or replace the link by a folder", folder, realPath)
		}
		return nil
	}
	return nil
}

// folders are the bases that one task has open.
type folders struct {
	roots map[string]*os.Root
	// real has the real path of each folder that has been made.
	real map[string]string
}

func newFolders() *folders { return &folders{roots: map[string]*os.Root{}, real: map[string]string{}} }

func (f *folders) open(base string) (*os.Root, error) {
	if f.roots[base] != nil {
		return f.roots[base], nil
	}
	if err := CheckFolder(base); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.FromSlash(base), 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(filepath.FromSlash(base))
	if err != nil {
		return nil, err
	}
	f.roots[base] = root
	return root, nil
}

// make makes a folder that is a base, or within it.
func (f *folders) make(base, folder string) error {
	root, err := f.open(base)
	if err != nil || f.real[folder] != "" {
		return err
	}
	if folder == base {
		f.real[folder], err = software.RealPath(filepath.FromSlash(base))
		return err
	}
	if err := f.make(base, path.Dir(folder)); err != nil {
		return err
	}
	relative, _ := task.Within(base, folder)
	if err := root.Mkdir(relative, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := root.Lstat(relative)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return fmt.Errorf("%s is a link or a file here, and a folder in the task; move it away, or spell a link out in --out", folder)
	}
	f.real[folder] = filepath.Join(f.real[path.Dir(folder)], path.Base(folder))
	return nil
}

func (f *folders) close() {
	for _, root := range f.roots {
		_ = root.Close()
	}
}
