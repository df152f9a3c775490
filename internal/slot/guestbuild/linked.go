package guestbuild

import (
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/javelin/javelin/internal/slot/symbols"
)

// linked is what the running program's table of functions shows of its source.
type linked struct {
	// files are those of package main that have code in the program, the one with func main first.
	files []string
	// packages has the import path of each package that has code in it.
	packages map[string]bool
}

// Two calls are at least this many bytes apart, on any processor.
const shortestCall = 4

func readLinked(main runtime.Frame) *linked {
	l := &linked{files: []string{path.Base(main.File)}, packages: map[string]bool{}}
	for f := range symbols.Backward() {
		owner := packageOf(f.Name)
		l.packages[owner] = true
		if owner == "main" {
			l.noteFiles(f.Start, f.End, path.Dir(main.File))
		}
	}
	slices.Sort(l.files[1:])
	return l
}

// noteFiles looks all through a function, since inlined calls and the setting of variables come from other files.
func (l *linked) noteFiles(start, end uintptr, dir string) {
	for pc := start; pc < end; pc += shortestCall {
		file, _ := runtime.FuncForPC(pc).FileLine(pc)
		name := path.Base(file)
		if path.Dir(file) == dir && path.Ext(name) == ".go" && !slices.Contains(l.files, name) {
			l.files = append(l.files, name)
		}
	}
}

// packageOf returns the import path in a function's name, in which the linker has escaped the last element's dots.
func packageOf(function string) string {
	function, _, _ = strings.Cut(function, "[")
	folder, last := path.Split(function)
	last, _, _ = strings.Cut(last, ".")
	return folder + strings.ReplaceAll(last, "%2e", ".")
}
