// Package software finds, on the researcher's machine, a command and all that it needs to run elsewhere: its ELF
// interpreter and libraries, a script's interpreter, and the conda environment or venv that it is in.
//
// It only reads files, and runs none, so it works for programs of another processor too.
package software

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/storage/tree"
)

// Request is what the researcher has named.
type Request struct {
	Command string
	// With are further programs and folders.
	With []string
	// Module, unless empty, is the file of the same program as a WASI module.
	Module string
	// Image, unless nil, is the root in which the command runs.
	Image *Image
}

// Part is a file, a folder or a link that a task is to see.
type Part struct {
	// Its Tree is left to whoever packs the Sources.
	task.Mount
	// Local is the real path on this machine, or an image's name. A link has none.
	Local   string
	Sources []tree.Source
}

// Found is a program with all that it needs.
type Found struct {
	// Platform and Program are empty if there is only a Module.
	Platform, Program string
	Module            *Part
	Parts             []*Part
	Env               []string

	image *Image
}

// finder gathers a Found.
type finder struct {
	Found
	byPath map[string]*Part
	// folders are the parts that are folders of this machine.
	folders []*Part
	// searched are the folders in which --with puts programs.
	searched []place
	// These become PATH and LD_LIBRARY_PATH.
	programPath, libraryPath []string
	libraries                libraries
	// programs are those that have been brought, by their real paths.
	programs map[string]bool
	// followed has where each folder of libraries leads.
	followed map[place]place
}

// place is a path on this machine, and the one at which a task sees the same.
type place struct{ local, shown string }

// placeOf is for a path as the researcher has typed it.
func placeOf(name string) (place, error) {
	local, err := filepath.Abs(name)
	return place{local, Shown(name)}, err
}

// Shown returns the absolute path at which a task sees one of the researcher's.
func Shown(name string) string {
	slashed := filepath.ToSlash(strings.TrimPrefix(name, filepath.VolumeName(name)))
	if path.IsAbs(slashed) {
		return path.Clean(slashed)
	}
	return path.Join(task.Folder, slashed)
}

func absolute(local string) place { return place{local, Shown(local)} }

func (p place) isAbsolute() bool { return p.shown == Shown(p.local) }

func (p place) join(name string) place {
	return place{filepath.Join(p.local, name), path.Join(p.shown, name)}
}

func (p place) dir() place { return place{filepath.Dir(p.local), path.Dir(p.shown)} }

// Find returns what a request needs. Its error says what is missing, and how to mend that.
func Find(r Request) (*Found, error) {
	f := &finder{Found: Found{image: r.Image}, byPath: map[string]*Part{}, programs: map[string]bool{}, followed: map[place]place{}}
	if r.Image != nil {
		f.Platform = r.Image.Platform
		f.Env = slices.Clone(r.Image.Env)
		f.add(&Part{Mount: task.Mount{Path: "/", IsNative: true}, Local: r.Image.Name, Sources: r.Image.Sources})
	}
	var programs []string
	for _, name := range r.With {
		isFolder, err := f.addIfFolder(name)
		if err != nil {
			return nil, fmt.Errorf("--with %s: %w", name, err)
		}
		if !isFolder {
			programs = append(programs, name)
		}
	}
	if err := f.addCommand(r, programs); err != nil {
		return nil, err
	}
	if f.Program != "" {
		if err := f.addCompanions(programs); err != nil {
			return nil, err
		}
	}
	return f.finish()
}

func (f *finder) addCommand(r Request, with []string) error {
	module := r.Module
	if isModule(r.Command) {
		if module != "" || r.Image != nil {
			return fmt.Errorf("%s is a WASI module, and so takes neither --wasm nor --image", r.Command)
		}
		return f.addModule(r.Command)
	}
	if module != "" {
		if err := f.addModule(module); err != nil {
			return err
		}
	}
	name := r.Command
	if i := slices.IndexFunc(with, func(program string) bool { return filepath.Base(program) == name }); i >= 0 {
		name = with[i]
	}
	var err error
	f.Program, err = f.addNamedProgram(name, 0)
	if errors.Is(err, errForeign) && module != "" {
		f.Platform = ""
		return nil
	}
	return err
}

func (f *finder) addCompanions(programs []string) error {
	for _, name := range programs {
		if _, err := f.addNamedProgram(name, 0); err != nil {
			return fmt.Errorf("--with %s: %w", name, err)
		}
	}
	if f.image != nil {
		return nil
	}
	// A folder's programs may bring further folders.
	for i := 0; i < len(f.folders); i++ {
		if err := f.addNeedsOfFolder(f.folders[i]); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) addModule(name string) error {
	if !isModule(name) {
		return fmt.Errorf("--wasm %s is missing, or is no WebAssembly module; build the program for WASI preview 1", name)
	}
	sources, err := new(tree.Scanner).File(name)
	if err != nil {
		return err
	}
	local, err := RealPath(name)
	f.Module = &Part{Mount: task.Mount{Path: name, IsFile: true}, Local: local, Sources: sources}
	return err
}

// RealPath is absolute, and passes no link.
func RealPath(name string) (string, error) {
	local, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(local)
}

func (f *finder) add(p *Part) {
	if f.byPath[p.Path] == nil {
		f.byPath[p.Path] = p
		f.Parts = append(f.Parts, p)
	}
}

// isBrought reports whether a task sees a path as part of a folder.
func (f *finder) isBrought(shown string) bool {
	return slices.ContainsFunc(f.folders, func(folder *Part) bool { return task.IsWithin(folder.Path, shown) })
}

// follow returns where an absolute path really leads, and brings the links on the way there. A relative one
// stays where it is shown, with what it leads to in its place, since the way would tell hosts the current folder.
func (f *finder) follow(p place) (place, error) {
	if !p.isAbsolute() || f.image != nil || filepath.Separator != '/' {
		local, err := filepath.EvalSymlinks(p.local)
		return place{local, f.Resolve(p.shown)}, err
	}
	if _, err := os.Stat(p.local); err != nil {
		return p, err
	}
	return absolute(followLinks(p.local, func(name string) string {
		target, _ := os.Readlink(name) // which fails for all but a link
		if target != "" {
			f.add(&Part{Mount: task.Mount{Path: name, Link: target}})
		}
		return target
	})), nil
}

// followLinks resolves an absolute path, given the target of each link and nothing for any other path.
func followLinks(name string, targetOf func(string) string) string {
	const mostLinks = 40
	resolved, rest := "/", strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		target := targetOf(next)
		if target == "" || links == mostLinks {
			resolved = next
			continue
		}
		links++
		if path.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved
}

// Resolve returns where to mount something so that a task finds it at a path, given the software's links.
func (f *Found) Resolve(shown string) string {
	if task.IsWithin(task.Folder, shown) {
		return shown
	}
	return followLinks(shown, func(name string) string {
		if i := slices.IndexFunc(f.Parts, func(p *Part) bool { return p.Path == name }); i >= 0 {
			return f.Parts[i].Link
		}
		return f.image.targetOf(name)
	})
}

// addFile brings a file that has been followed.
func (f *finder) addFile(p place) error {
	if f.byPath[p.shown] != nil || f.isBrought(p.shown) {
		return nil
	}
	sources, err := new(tree.Scanner).File(p.local)
	if err == nil {
		f.add(&Part{Mount: task.Mount{Path: p.shown, IsFile: true, IsNative: true}, Local: p.local, Sources: sources})
	}
	return err
}

// addFolder brings a folder, but for what skip leaves out.
func (f *finder) addFolder(named place, skip func(name string) bool) error {
	p, err := f.follow(named)
	if err != nil || f.isBrought(p.shown) {
		return err
	}
	if p.shown == "/" {
		return errors.New("that is the whole machine; name the folders that the program needs, or give --image")
	}
	scanner := tree.Scanner{KeepsTimes: true, Skip: func(name string, _ fs.FileInfo) bool { return skip != nil && skip(name) }}
	sources, err := scanner.Folder(p.local)
	if err != nil {
		return err
	}
	part := &Part{Mount: task.Mount{Path: p.shown}, Local: p.local, Sources: sources}
	f.add(part)
	f.folders = append(f.folders, part)
	return nil
}

// finish drops what a later folder has too, and sets the variables.
func (f *finder) finish() (*Found, error) {
	f.Parts = slices.DeleteFunc(f.Parts, func(p *Part) bool { return p.Path != "/" && f.isBrought(path.Dir(p.Path)) })
	for _, p := range f.Parts {
		if task.IsReserved(p.Path) {
			return nil, fmt.Errorf("%s is in a folder that a task has its own of; move it elsewhere", p.Path)
		}
	}
	var searched []string
	for _, p := range f.searched {
		searched = append(searched, p.shown)
	}
	f.setPath("PATH", slices.Concat(searched, f.image.programPath(), f.programPath, []string{"/usr/bin", "/bin"}))
	f.setPath("LD_LIBRARY_PATH", f.libraryPath)
	return &f.Found, nil
}

func (f *finder) setPath(variable string, folders []string) {
	var distinct []string
	for _, folder := range folders {
		if !slices.Contains(distinct, folder) {
			distinct = append(distinct, folder)
		}
	}
	if len(distinct) > 0 {
		f.Env = append(f.Env, variable+"="+strings.Join(distinct, ":"))
	}
}
