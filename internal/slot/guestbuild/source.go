// Package guestbuild makes guests: a client's own main package, built again for
// the sandboxes, without the network code.
package guestbuild

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"
)

// Tag is the build tag of a guest.
const Tag = "javelin_guest"

// Platforms are those that hosts run, as GOOS/GOARCH.
func Platforms() []string { return []string{"linux/amd64", "wasip1/wasm", "linux/arm64"} }

// Source is a main package, and how to build it.
type Source struct {
	Dir     string   // where the go command runs
	Targets []string // a package, or its files
	Tags    string
	LDFlags string
	Flags   []string
	Env     []string
	// Trimmed says that the program doesn't know its own folder.
	Trimmed bool

	// running is nil unless this is the source of the running program.
	running *debug.BuildInfo
	// linked is nil unless that was built from a list of files.
	linked *linked
}

const buildAdvice = "`javelin build` makes a client that carries its guests and needs neither Go nor the source"

func findGo() (string, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return "", errors.New("there is no Go toolchain on the PATH to build this program for the hosts; install Go from go.dev/dl, or note that " + buildAdvice)
	}
	return path, nil
}

// Self finds the source of the running program, and how that was built.
func Self() (Source, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return Source{}, errors.New("this program was built without module information; " + buildAdvice)
	}
	if strings.HasSuffix(info.Path, ".test") {
		return Source{}, errors.New("a test binary can't be a client; use package work/worktest, or run the program from the test")
	}
	s := Source{Targets: []string{info.Path}, running: info}
	s.adopt(info.Settings)
	main := mainFrame()
	s.Trimmed = !filepath.IsAbs(main.File)
	if !s.Trimmed {
		if _, err := os.Stat(main.File); err != nil {
			return s, fmt.Errorf("this program's source is no longer at %s, and is needed to build it for the hosts; %s",
				filepath.Dir(main.File), buildAdvice)
		}
		s.Dir = filepath.Dir(main.File)
		s.Targets = []string{"."}
	}
	if info.Path == "command-line-arguments" {
		s.linked = readLinked(main)
		s.Targets = s.linked.files
	}
	return s, nil
}

// mainFrame returns the outermost caller in package main.
func mainFrame() (main runtime.Frame) {
	callers := make([]uintptr, 256)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "main.") {
			main = frame
		}
	}
	return main
}
