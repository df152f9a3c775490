package wasi

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

// view is a task's files: its mounts, over the areas in its scratch folder. wazero's own folders can be escaped from,
// so every access here goes through an os.Root.
type view struct {
	*run
	files *os.Root
	// trees has the folders that are open, by their paths in the host's.
	trees map[string]*os.Root
	open  map[*file]bool
}

// place is where a file or a folder really is.
type place struct {
	root *os.Root
	name string
}

func (v *view) close() {
	for f := range v.open {
		f.release()
	}
	for _, root := range v.trees {
		_ = root.Close()
	}
	_ = v.files.Close()
}

// absolute returns the path that a module means. C's library takes the root for the current folder, so a name is
// looked for there, unless only the real root has its first part.
func (v *view) absolute(name string) string {
	name = path.Clean(name)
	first, _, _ := strings.Cut(name, "/")
	if first != "." && v.leadsSomewhere("/"+first) && !v.exists(path.Join(v.Dir, first)) {
		return "/" + name
	}
	return path.Join(v.Dir, name)
}

// leadsSomewhere reports whether a path is, or lies above, an area or a mount.
func (v *view) leadsSomewhere(name string) bool {
	return slices.ContainsFunc(v.Areas, func(area string) bool { return task.IsWithin(name, area) }) ||
		len(v.mountsBelow(name)) > 0
}

// mountsBelow returns the paths of those at or below a path, relative to it.
func (v *view) mountsBelow(name string) (below []string) {
	for _, m := range v.Mounts {
		if relative, isBelow := task.Within(name, m.Path); isBelow && m.Source != "" {
			below = append(below, relative)
		}
	}
	return below
}

func (v *view) exists(name string) bool {
	_, _, err := v.find(name, (*os.Root).Lstat)
	return err == nil
}

// mounted returns the place that a path would have in the last mount that covers it, and whether files may be made there.
func (v *view) mounted(name string) (p place, isInput, found bool) {
	for _, m := range slices.Backward(v.Mounts) {
		relative, covers := task.Within(m.Path, name)
		if !covers || m.Source == "" {
			continue
		}
		folder := m.Source
		if m.IsFile {
			folder = path.Dir(m.Source)
			relative = path.Join(tree.OnlyFile, relative)
		}
		if v.trees[folder] == nil {
			root, err := os.OpenRoot(filepath.Join(v.server.Trees, folder))
			if err != nil {
				continue
			}
			v.trees[folder] = root
		}
		return place{v.trees[folder], relative}, m.IsInput && !m.IsFile, true
	}
	return p, false, false
}

func (v *view) scratch(name string) place { return place{v.files, path.Join(".", name)} }

// find returns where a path is, by Stat or Lstat. A folder that only lies above mounts is made in the scratch folder.
func (v *view) find(name string, stat func(*os.Root, string) (fs.FileInfo, error)) (place, fs.FileInfo, error) {
	if p, _, found := v.mounted(name); found {
		info, err := stat(p.root, p.name)
		if !errors.Is(err, fs.ErrNotExist) {
			return p, info, err
		}
	}
	p := v.scratch(name)
	info, err := stat(p.root, p.name)
	if errors.Is(err, fs.ErrNotExist) && len(v.mountsBelow(name)) > 0 {
		_ = p.root.MkdirAll(p.name, 0o755) // the next call fails too
		info, err = stat(p.root, p.name)
	}
	return p, info, err
}

var errReadOnly = errors.New("read-only file system")

// writable returns the place of a path that the task may make, change or remove.
func (v *view) writable(name string) (place, error) {
	isInArea := slices.ContainsFunc(v.Areas, func(area string) bool { return name != area && task.IsWithin(area, name) })
	if !isInArea || len(v.mountsBelow(name)) > 0 {
		return place{}, errReadOnly
	}
	if p, isInput, found := v.mounted(name); found {
		if _, err := p.root.Lstat(p.name); err == nil || !isInput {
			return place{}, errReadOnly
		}
	}
	parent, _, err := v.find(path.Dir(name), (*os.Root).Stat)
	if err == nil && parent.root != v.files {
		err = v.files.MkdirAll(v.scratch(path.Dir(name)).name, 0o755)
	}
	return v.scratch(name), err
}

// list returns the names in a folder, in order.
func (v *view) list(name string) []string {
	// A folder may be in either place, or in both.
	names, _ := tree.List(v.files, v.scratch(name).name)
	if p, _, found := v.mounted(name); found {
		more, _ := tree.List(p.root, p.name)
		names = append(names, more...)
	}
	for _, below := range v.mountsBelow(name) {
		if first, _, _ := strings.Cut(below, "/"); first != "." {
			names = append(names, first)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
