package software

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	elfMagic    = "\x7fELF"
	wasmMagic   = "\x00asm"
	scriptMagic = "#!"
	// headSize is as much of a script's first line as Linux reads, and mostInterpreters as deep as it goes.
	headSize         = 256
	mostInterpreters = 4
)

var errForeign = errors.New("hosts run programs for Linux on amd64 or arm64; give --image, or build it for WASI and give --wasm")

func headOf(file string) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, headSize))
}

func isModule(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || isBare(name) && filepath.Ext(name) != ".wasm" {
		return false
	}
	head, _ := headOf(name)
	return bytes.HasPrefix(head, []byte(wasmMagic))
}

// isBare is true of a name that is looked for on the PATH.
func isBare(name string) bool { return !strings.ContainsAny(name, "/"+string(filepath.Separator)) }

func isExecutable(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// addNamedProgram brings a program as a shell would find it, and returns the path that a task executes.
func (f *finder) addNamedProgram(name string, depth int) (string, error) {
	if isBare(name) {
		for _, folder := range f.searched {
			if p := folder.join(name); isExecutable(p.local) {
				return f.addProgram(p, depth)
			}
		}
	}
	if inImage := f.image.find(name); inImage != "" {
		return inImage, nil
	}
	if isBare(name) {
		found, err := f.lookPath(name)
		if err != nil {
			return "", err
		}
		name = found
	}
	p, err := placeOf(name)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(p.local)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("there is no program %s; check its path, which is from the current folder", name)
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is a folder or a device, and no program", name)
	}
	return f.addProgram(p, depth)
}

func (f *finder) lookPath(name string) (string, error) {
	found, err := exec.LookPath(name)
	switch _, missing := os.Stat(name); {
	case f.image == nil && (err == nil || errors.Is(err, exec.ErrDot)):
		return found, nil
	case missing == nil:
		return "", fmt.Errorf("there is no program %s on the PATH; for the one in this folder, write ./%[1]s", name)
	case strings.ContainsAny(name, " |<>;"):
		return "", fmt.Errorf("there is no program %q; there is no shell, so give each word apart, or start with sh -c", name)
	case f.image != nil:
		return "", fmt.Errorf("there is no program %s on the image's PATH; give its path there, or that of a file here", name)
	}
	return "", fmt.Errorf("there is no program %s on the PATH; install it, give its path, or name its environment by --with", name)
}

// addProgram brings a file that is executed, with its environment, its interpreter or its libraries.
func (f *finder) addProgram(named place, depth int) (shown string, err error) {
	if prefix := environmentOf(named.local); prefix != "" {
		named = absolute(named.local) // an environment has its own path in its files
		if err := f.addEnvironment(prefix); err != nil {
			return "", err
		}
	}
	f.programPath = append(f.programPath, path.Dir(named.shown))
	p, err := f.follow(named)
	if err != nil || f.programs[p.shown] {
		return named.shown, err
	}
	f.programs[p.shown] = true
	if prefix := environmentOf(p.local); prefix != "" {
		if err := f.addEnvironment(prefix); err != nil {
			return "", err
		}
	}
	head, err := headOf(p.local)
	if err == nil {
		err = f.addNeeds(p, head, depth)
	}
	if err == nil {
		err = f.addFile(p)
	}
	return named.shown, err
}

func (f *finder) addNeeds(p place, head []byte, depth int) error {
	isELF, isScript := bytes.HasPrefix(head, []byte(elfMagic)), bytes.HasPrefix(head, []byte(scriptMagic))
	switch {
	case !isELF && !isScript && bytes.IndexByte(head, 0) >= 0:
		return fmt.Errorf("%s is no program for Linux: %w", p.local, errForeign)
	case !isELF && !isScript:
		return fmt.Errorf("%s has no first line such as #!/bin/sh; add one, or start the command with its interpreter and name it by --in", p.local)
	case !isExecutable(p.local) && filepath.Separator == '/':
		return fmt.Errorf("%s can't be executed; run `chmod +x` on it", p.local)
	case isScript && filepath.Base(filepath.Dir(p.local)) == "shims":
		return fmt.Errorf("%s only picks a version, by files that aren't sent; give the program's own path, as `pyenv which` prints it", p.local)
	}
	var err error
	if isELF {
		err = f.addNeedsOfELF(p)
	} else {
		err = f.addInterpreter(p, head, depth)
	}
	if err != nil || f.image != nil {
		return err
	}
	return f.addRuntime(p)
}

func (f *finder) addInterpreter(script place, head []byte, depth int) error {
	line, _, _ := strings.Cut(string(head[len(scriptMagic):]), "\n")
	words := strings.Fields(line)
	switch {
	case strings.HasSuffix(line, "\r"):
		return fmt.Errorf("%s has Windows' line ends, with which Linux can't run it; save it with LF, as dos2unix does", script.local)
	case len(words) == 0 || depth == mostInterpreters:
		return fmt.Errorf("the first line of %s leads to no interpreter", script.local)
	}
	interpreters := words[:1]
	if path.Base(words[0]) == "env" {
		isProgram := func(word string) bool { return !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") }
		if i := slices.IndexFunc(words[1:], isProgram); i >= 0 {
			interpreters = []string{words[0], words[1+i]}
		}
	}
	for _, name := range interpreters {
		if _, err := f.addNamedProgram(name, depth+1); err != nil {
			return fmt.Errorf("the interpreter of %s: %w", filepath.Base(script.local), err)
		}
	}
	return nil
}
