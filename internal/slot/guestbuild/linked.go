package guestbuild

import (
	"path"
	"runtime"
	"slices"
	"strings"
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

// readLinked goes through the functions, from the last to the first. Those of package main are near the end.
func readLinked(main runtime.Frame) *linked {
	l := &linked{files: []string{path.Base(main.File)}, packages: map[string]bool{}}
	end := main.PC
	for runtime.FuncForPC(end) != nil {
		end += shortestCall
	}
	for f := runtime.FuncForPC(end - shortestCall); f != nil; f = runtime.FuncForPC(end - 1) {
		start := f.Entry()
		owner := packageOf(runtime.FuncForPC(start).Name())
		l.packages[owner] = true
		if owner == "main" {
			l.noteFiles(start, end, path.Dir(main.File))
		}
		end = start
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
