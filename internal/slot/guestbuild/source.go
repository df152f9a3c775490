// Package guestbuild makes guests: a client's own main package, built again for
// the sandboxes, without the network code.
package guestbuild

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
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
	// Trimmed says that the program doesn't know its own folder.
	Trimmed bool
}

const buildAdvice = "`javelin build` makes a client that carries its guests and needs neither Go nor the source"

func findGo() (string, error) {
	path, err := exec.LookPath("go")
	if err != nil {
		return "", errors.New("there is no Go toolchain on the PATH to build this program for the hosts; install Go from go.dev/dl, or note that " + buildAdvice)
	}
	return path, nil
}

// Self finds the source of the running program.
func Self() (Source, error) {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return Source{}, errors.New("this program was built without module information; " + buildAdvice)
	}
	if strings.HasSuffix(info.Path, ".test") {
		return Source{}, errors.New("a test binary can't be a client; use package work/worktest, or run the program from the test")
	}
	s := Source{Targets: []string{info.Path}}
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-tags":
			s.Tags = setting.Value
		case "-ldflags":
			s.LDFlags = setting.Value
		case "-trimpath":
			s.Flags = append(s.Flags, "-trimpath")
		}
	}
	main := mainFile()
	s.Trimmed = !filepath.IsAbs(main)
	if s.Trimmed {
		if info.Path == "command-line-arguments" {
			s.Targets = filesBeside(filepath.Base(main))
		}
		return s, nil
	}
	if _, err := os.Stat(main); err != nil {
		return s, fmt.Errorf("this program's source is no longer at %s, and is needed to build it for the hosts; %s", filepath.Dir(main), buildAdvice)
	}
	s.Dir = filepath.Dir(main)
	s.Targets = []string{"."}
	if info.Path == "command-line-arguments" {
		s.Targets = filesBeside(main)
	}
	return s, nil
}

// mainFile returns the file of the outermost caller in package main.
func mainFile() (file string) {
	callers := make([]uintptr, 256)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if strings.HasPrefix(frame.Function, "main.") {
			file = frame.File
		}
	}
	return file
}

var (
	declaresMain = regexp.MustCompile(`(?m)^func main\(`)
	packageMain  = regexp.MustCompile(`(?m)^package main\b`)
)

// filesBeside guesses the arguments of `go run a.go b.go`, which Go doesn't
// record: main's file, and its neighbours that are not programs themselves.
func filesBeside(main string) []string {
	files := []string{filepath.Base(main)}
	entries, _ := os.ReadDir(filepath.Dir(main)) // the build reports an unreadable folder
	for _, e := range entries {
		if name := e.Name(); filepath.Ext(name) == ".go" && !strings.HasSuffix(name, "_test.go") && !slices.Contains(files, name) {
			text, _ := os.ReadFile(filepath.Join(filepath.Dir(main), name))
			if packageMain.Match(text) && !declaresMain.Match(text) {
				files = append(files, name)
			}
		}
	}
	return files
}
