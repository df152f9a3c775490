package wasi

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	wasisys "github.com/tetratelabs/wazero/experimental/sys"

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

// isShown reports whether a path is in an area, or lies above an area or a mount. The scratch folder may have others,
// which lay above an earlier task's mounts.
func (v *view) isShown(name string) bool {
	isOnItsPath := func(area string) bool { return task.IsWithin(area, name) || task.IsWithin(name, area) }
	return slices.ContainsFunc(v.Areas, isOnItsPath) || len(v.mountsBelow(name)) > 0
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
	_, _, err := v.find(name)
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

// find returns where a resolved path is. A folder that only lies above mounts is made in the scratch folder.
func (v *view) find(name string) (place, fs.FileInfo, error) {
	if p, _, found := v.mounted(name); found {
		info, err := p.root.Lstat(p.name)
		if !errors.Is(err, fs.ErrNotExist) {
			return p, info, err
		}
	}
	p := v.scratch(name)
	if !v.isShown(name) {
		return p, nil, fs.ErrNotExist
	}
	info, err := p.root.Lstat(p.name)
	if errors.Is(err, fs.ErrNotExist) && len(v.mountsBelow(name)) > 0 {
		_ = p.root.MkdirAll(p.name, 0o755) // the next call fails too
		info, err = p.root.Lstat(p.name)
	}
	return p, info, err
}

// writable returns the place of a path that the task may make, change or remove.
func (v *view) writable(name string) (place, error) {
	isInArea := slices.ContainsFunc(v.Areas, func(area string) bool { return name != area && task.IsWithin(area, name) })
	if !isInArea || len(v.mountsBelow(name)) > 0 {
		return place{}, wasisys.EROFS
	}
	if p, isInput, found := v.mounted(name); found {
		if _, err := p.root.Lstat(p.name); err == nil || !isInput {
			return place{}, wasisys.EROFS
		}
	}
	parent, _, err := v.find(path.Dir(name))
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
