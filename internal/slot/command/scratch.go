package command

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/supervisor"
	"github.com/javelin/javelin/internal/storage/tree"
	"github.com/javelin/javelin/internal/storage/treecache"
)

// scratch is a slot's own folder. It has the areas that tasks write in, which are empty between tasks.
type scratch struct {
	dir   string
	files *os.Root
	owner tree.Owner

	areas  []string
	opened []*os.Root // the areas
	layout int
}

func openScratch(cache *treecache.Cache) (*scratch, error) {
	dir, err := cache.NewScratch()
	if err != nil {
		return nil, err
	}
	s := &scratch{dir: dir, owner: supervisor.Owner()}
	files := filepath.Join(dir, confine.Files)
	if err := os.Mkdir(files, 0o755); err != nil {
		return nil, err
	}
	s.files, err = os.OpenRoot(files)
	return s, err
}

func (s *scratch) close() {
	s.closeAreas()
	_ = s.files.Close()
}

func (s *scratch) closeAreas() {
	for _, area := range s.opened {
		_ = area.Close()
	}
	s.opened = nil
	s.areas = nil
}

// areasOf returns the outermost folders that a task may write in: its own, the temporary one, and those of its inputs.
// An input's isn't one if the software has something there, which an empty folder would hide.
func areasOf(mounts []confine.Mount, trees string) []string {
	areas := []string{task.Folder, task.Temporary}
	isInArea := func(name string) bool {
		return slices.ContainsFunc(areas, func(area string) bool { return task.IsWithin(area, name) })
	}
	for _, input := range mounts {
		if !input.IsInput || isInArea(input.Path) {
			continue
		}
		area := input.Path
		if input.IsFile {
			area = path.Dir(area)
		}
		if area != "/" && area != "/etc" && !slices.ContainsFunc(mounts, func(m confine.Mount) bool { return fills(m, area, trees) }) {
			areas = slices.DeleteFunc(areas, func(other string) bool { return task.IsWithin(area, other) })
			areas = append(areas, area)
		}
	}
	slices.Sort(areas)
	return areas
}

// fills reports whether a folder of software has something at a path.
func fills(m confine.Mount, name, trees string) bool {
	relative, isWithin := task.Within(m.Path, name)
	if !isWithin || m.IsInput || m.Source == "" {
		return false
	}
	root, err := os.OpenRoot(filepath.Join(trees, m.Source))
	if err != nil {
		return true
	}
	defer root.Close()
	_, err = root.Lstat(relative)
	return !errors.Is(err, os.ErrNotExist)
}

// prepare makes a task's areas and its first folders, and notes their layout in its start.
func (s *scratch) prepare(start *confine.Start, folders []string) error {
	if !slices.Equal(s.areas, start.Areas) {
		if err := s.makeAreas(start.Areas); err != nil {
			return err
		}
	}
	start.Layout = s.layout
	for _, usual := range []string{task.Folder, task.Temporary} {
		if slices.Contains(s.areas, usual) {
			continue
		}
		if err := s.owner.MakeFolder(s.files, usual[1:]); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		if err := s.owner.MakeFolder(s.files, path.Join(task.Folder, folder)[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (s *scratch) makeAreas(areas []string) error {
	s.closeAreas()
	s.layout++
	if err := emptyFolder(s.files); err != nil {
		return err
	}
	for _, area := range areas {
		if err := s.owner.MakeFolder(s.files, area[1:]); err != nil {
			return err
		}
		opened, err := s.files.OpenRoot(area[1:])
		if err != nil {
			return err
		}
		s.opened = append(s.opened, opened)
	}
	s.areas = areas
	return nil
}

// work opens the folder that stands for the researcher's.
func (s *scratch) work() (*os.Root, error) { return s.files.OpenRoot(task.Folder[1:]) }

// empty is for when no process of the task is left.
func (s *scratch) empty() error {
	for i, area := range s.opened {
		const usual = 0o755
		var err error
		if info, unreadable := area.Stat("."); unreadable != nil || info.Mode() != os.ModeDir|usual {
			err = s.files.Chmod(s.areas[i][1:], usual)
		}
		if err := cmp.Or(err, emptyFolder(area)); err != nil {
			return err
		}
	}
	return nil
}

func emptyFolder(root *os.Root) error {
	names, err := tree.List(root, ".")
	for _, name := range names {
		err = cmp.Or(err, tree.Remove(root, name))
	}
	return err
}
