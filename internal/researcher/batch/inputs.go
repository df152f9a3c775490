package batch

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/researcher/software"
	"github.com/javelin/javelin/internal/storage/tree"
)

// isCommon reports whether an input goes in the plan, and not in each task.
func (b *Batch) isCommon(in input) bool { return in.isFixed && b.software != nil }

// inOrder puts a folder before what is in it, so that it doesn't cover that.
func inOrder(inputs []input) []input {
	sorted := slices.SortedFunc(slices.Values(inputs), func(a, b input) int {
		return strings.Compare(software.Shown(a.name), software.Shown(b.name))
	})
	return slices.CompactFunc(sorted, func(a, b input) bool { return software.Shown(a.name) == software.Shown(b.name) })
}

// commonInputs lists the files of those that all tasks have.
func (b *Batch) commonInputs() (parts []*software.Part, err error) {
	if b.software == nil {
		return nil, nil
	}
	inputs := b.templates.fixed().inputs
	for _, in := range inOrder(inputs) {
		scanned, err := b.scan(in.name, inputs, b.software)
		if err != nil {
			return nil, err
		}
		parts = append(parts, scanned.Part)
	}
	return parts, nil
}

// ownInputs returns those of a task that aren't common.
func (b *Batch) ownInputs(d *draft) []input {
	return inOrder(slices.DeleteFunc(slices.Clone(d.inputs), b.isCommon))
}

// checkFolders finds what can't be sent in any known task's folders.
func (b *Batch) checkFolders(ctx context.Context) error {
	if !b.paths.hasFolders {
		return nil
	}
	if _, err := b.commonInputs(); err != nil {
		return err
	}
	checked := map[[16]byte]bool{}
	return b.eachKnown(ctx, func(d *draft) error {
		found, err := b.softwareOf(d)
		for _, in := range b.ownInputs(d) {
			if err != nil || checked[keyOf(in.name)] {
				continue
			}
			var scanned *scanned
			scanned, err = b.scan(in.name, d.inputs, found)
			checked[keyOf(in.name)] = err == nil && !scanned.linksToOthers
		}
		return err
	})
}

// scanned is an input with its files listed.
type scanned struct {
	*software.Part
	// linksToOthers says that it depends on which other inputs its task has.
	linksToOthers bool
}

// scan lists an input of a task that has all these.
func (b *Batch) scan(name string, all []input, found *software.Found) (*scanned, error) {
	local, err := software.RealPath(name)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(local)
	if err != nil {
		return nil, err
	}
	mount := task.Mount{Path: found.Resolve(software.Shown(name)), IsFile: !info.IsDir(), IsInput: true}
	s := &scanned{Part: &software.Part{Mount: mount, Local: local}}
	realPath := func(inner string) string { return filepath.Join(local, filepath.FromSlash(inner)) }
	scanner := tree.Scanner{
		Skip:        func(inner string, info fs.FileInfo) bool { return b.paths.isOutput(local, realPath(inner), info) },
		SkipIfEmpty: func(inner string) bool { return b.paths.leadsToOutput(realPath(inner)) },
		Link:        func(inner, target string) (string, error) { return s.link(name, inner, target, all) },
	}
	if s.IsFile {
		s.Sources, err = scanner.File(name)
	} else {
		s.Sources, err = scanner.Folder(name)
	}
	if err != nil {
		return nil, fmt.Errorf("--in %s: %w", name, err)
	}
	if !s.IsFile && len(b.Out) > 0 {
		b.paths.addContents(s.Part)
	}
	return s, nil
}

// link returns the target that leads a task to the same file as a link in a folder does here. That must be among its inputs.
func (s *scanned) link(folder, inner, target string, all []input) (string, error) {
	from := filepath.Join(s.Local, filepath.FromSlash(inner))
	leadsTo, err := filepath.EvalSymlinks(from)
	if err != nil { // it leads nowhere, or to an output that is yet to be made
		leadsTo = target
		if !filepath.IsAbs(target) {
			leadsTo = filepath.Join(filepath.Dir(from), target)
		}
	}
	// It stays as it is if it never leaves the folder by itself. Any further link on its way is judged too.
	if !filepath.IsAbs(target) && isWithin(s.Local, leadsTo) && filepath.IsLocal(filepath.Join(filepath.Dir(inner), target)) {
		return target, nil
	}
	for i, in := range slices.Concat([]input{{name: folder}}, all) {
		local, err := software.RealPath(in.name)
		if err != nil || !isWithin(local, leadsTo) {
			continue
		}
		s.linksToOthers = s.linksToOthers || i > 0
		below, _ := task.Within(filepath.ToSlash(local), filepath.ToSlash(leadsTo))
		return filepath.Rel(path.Dir(path.Join(software.Shown(folder), inner)), path.Join(software.Shown(in.name), below))
	}
	return "", fmt.Errorf("the link %s leads to %s, outside what is named; name that by --in too, or replace the link by a copy",
		filepath.Join(folder, inner), leadsTo)
}
