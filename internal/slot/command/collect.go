package command

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/storage/tree"
)

// collector lists the files that a task returns. It follows no link, and the task changes nothing meanwhile.
type collector struct {
	*task.Task
	work *os.Root

	sources []tree.Source
	listed  map[string]bool
	bytes   int64
	// matches counts what has been found for the current Out.
	matches int
}

// collect lists what some Outs match, and returns the first that matches nothing.
func collect(t *task.Task, work *os.Root, outs []task.Out) (sources []tree.Source, unmatched *task.Out, err error) {
	c := &collector{Task: t, work: work, listed: map[string]bool{}}
	for i, out := range outs {
		c.matches = 0
		if err := c.match(out, ".", out.Parts()); err != nil {
			return nil, nil, err
		}
		if c.matches == 0 && unmatched == nil {
			unmatched = &outs[i]
		}
	}
	return tree.WithFolders(c.sources), unmatched, nil
}

// match adds what the rest of an Out's parts lead to, from a path on.
func (c *collector) match(out task.Out, name string, parts []string) error {
	info, err := c.work.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return unreadable(name, err)
	case len(parts) == 0:
		return c.add(out, name, info)
	case !info.IsDir():
		return nil
	case !out.IsPattern:
		return c.match(out, path.Join(name, parts[0]), parts[1:])
	}
	names, err := c.list(name)
	for _, inner := range names {
		if out.Matches(parts[0], inner) {
			err = cmp.Or(err, c.match(out, path.Join(name, inner), parts[1:]))
		}
	}
	return err
}

func unreadable(name string, err error) error {
	return refused("its output %s can't be read: %v", name, cmp.Or(errors.Unwrap(err), err))
}

// list sorts the names, so that every host makes the same tree.
func (c *collector) list(folder string) ([]string, error) {
	names, err := tree.List(c.work, folder)
	if err != nil {
		return nil, unreadable(folder, err)
	}
	slices.Sort(names)
	return names, nil
}

func (c *collector) add(out task.Out, name string, info fs.FileInfo) error {
	switch {
	case c.Spares(out, name):
		return nil
	case len(name) > limit.Path:
		return refused("the path of its output %.100s is over %d bytes long", name, limit.Path)
	case info.IsDir():
		return c.addFolder(out, name)
	case info.Mode() == confine.MountPoint:
		return refused("its output %s is an input that it has moved; have it make a copy", name)
	case !info.Mode().IsRegular():
		return refused("its output %s is a link or a special file, and only plain files and folders come back", name)
	}
	c.matches++
	open := func() (tree.Contents, error) {
		file, err := c.work.Open(name)
		if err != nil {
			return nil, unreadable(name, err)
		}
		return file, nil
	}
	return c.keep(tree.Source{Entry: tree.Entry{Path: name, Kind: tree.KindOf(info.Mode()), Size: info.Size()}, Open: open})
}

func (c *collector) addFolder(out task.Out, folder string) error {
	// One that was there before the task is no sign that it has made anything.
	wasMade := slices.ContainsFunc(c.Folders, func(made string) bool { return task.IsWithin(folder, made) })
	if folder != "." && !wasMade {
		c.matches++
	}
	names, err := c.list(folder)
	if folder != "." {
		err = cmp.Or(err, c.keep(tree.Source{Entry: tree.Entry{Path: folder, Kind: tree.Folder}}))
	}
	for _, inner := range names {
		if err == nil {
			err = c.match(out, path.Join(folder, inner), nil)
		}
	}
	return err
}

func (c *collector) keep(source tree.Source) error {
	if c.listed[source.Path] {
		return nil
	}
	c.listed[source.Path] = true
	c.sources = append(c.sources, source)
	c.bytes += min(source.Size, limit.Data+1)
	if len(c.sources) > limit.OutputEntries || c.bytes > limit.Data {
		return refused("its outputs are over the limit of %d files or %s; make the tasks smaller", limit.OutputEntries, limit.MiB(limit.Data))
	}
	return nil
}

// strayFile names one that a task has made in an input which an Out takes whole, and that so doesn't come back.
func strayFile(t *task.Task, work *os.Root, returned []tree.Source) (stray string) {
	if len(t.Head.Inputs) == 0 {
		return ""
	}
	isReturned := map[string]bool{}
	for _, source := range returned {
		isReturned[source.Path] = true
	}
	for _, input := range t.Head.Inputs {
		// What can't be read isn't worth a warning.
		_ = fs.WalkDir(work.FS(), input, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || isReturned[name] {
				return nil
			}
			if info, err := entry.Info(); err == nil && info.Mode() != confine.MountPoint {
				stray = name
				return fs.SkipAll
			}
			return nil
		})
	}
	return stray
}
