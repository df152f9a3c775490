// Package scaffold writes a researcher's new project.
package scaffold

import (
	"context"
	_ "embed" // for the two files
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"syscall"
)

const module = "github.com/javelin/javelin"

var (
	//go:embed files/main.go.txt
	program string
	//go:embed files/main_test.go.txt
	test string

	validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)
	// Go refuses these in a module's path on every system.
	windowsDevice = regexp.MustCompile(`(?i)^(con|prn|aux|nul|com[1-9]|lpt[1-9])$`)
)

// Source is where a project gets Javelin: a clone's folder, or else a version.
type Source struct{ Clone, Version string }

// Own returns the source of this program: the clone that it was built in, if that is still
// there. Go records that path unless it is told to trim it.
func Own() Source {
	_, file, _, _ := runtime.Caller(0)
	clone := filepath.FromSlash(path.Join(file, "..", "..", "..", ".."))
	inModuleCache := strings.Contains(filepath.Base(clone), "@")
	if filepath.IsAbs(clone) && !inModuleCache && isClone(clone) {
		return Source{Clone: clone}
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return Source{Version: strings.TrimSuffix(info.Main.Version, "+dirty")}
	}
	return Source{Version: "latest"}
}

func isClone(dir string) bool {
	text, _ := os.ReadFile(filepath.Join(dir, "go.mod"))
	words := strings.Fields(string(text))
	return len(words) > 1 && words[1] == module
}

// Write makes the project in dir, which must be new or empty. After an error it leaves nothing.
func Write(ctx context.Context, dir string, from Source) (err error) {
	dir, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	name := filepath.Base(dir)
	existing, missing := os.ReadDir(dir)
	_, noGo := exec.LookPath("go")
	switch {
	case !validName.MatchString(name):
		return fmt.Errorf("a project can't be named %q; start with a letter, and use letters, digits, dashes and underscores, as in `javelin new primes`", name)
	case windowsDevice.MatchString(name):
		return fmt.Errorf("a project can't be named %q, which Windows reserves; choose another name", name)
	case len(existing) > 0 || errors.Is(missing, syscall.ENOTDIR):
		return fmt.Errorf("%s is there already, and isn't an empty folder; choose another name", dir)
	case from.Clone != "" && !isClone(from.Clone):
		return fmt.Errorf("%s is no clone of Javelin; give --module the folder that has its go.mod", from.Clone)
	case noGo != nil:
		return errors.New("a project needs Go, which isn't on the PATH; install it from go.dev/dl")
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	err = fill(ctx, dir, name, from)
	if err != nil {
		for _, file := range []string{"main.go", "main_test.go", "go.mod", "go.sum"} {
			_ = os.Remove(filepath.Join(dir, file)) // some were never written
		}
		if missing != nil {
			_ = os.Remove(dir)
		}
	}
	return err
}

func fill(ctx context.Context, dir, name string, from Source) error {
	// A path with a dot can't be taken for a package of Go's own.
	files := map[string]string{"main.go": program, "main_test.go": test, "go.mod": "module example.org/" + name + "\n"}
	commands := [][]string{{"get", module + "@" + from.Version}, {"mod", "tidy"}}
	advice := "while Javelin is unpublished, clone it and give --module that folder"
	if from.Clone != "" {
		// The clone's own requirements need no download that building it hasn't made.
		clone, absErr := filepath.Abs(from.Clone)
		requirements, modErr := os.ReadFile(filepath.Join(clone, "go.mod"))
		sums, sumErr := os.ReadFile(filepath.Join(clone, "go.sum"))
		if err := errors.Join(absErr, modErr, sumErr); err != nil {
			return err
		}
		files["go.sum"] = string(sums)
		files["go.mod"] = strings.Replace(string(requirements), module, "example.org/"+name, 1) +
			"\nrequire " + module + " v0.0.0\n\nreplace " + module + " => " + strconv.Quote(clone) + "\n"
		commands = [][]string{{"mod", "edit", "-fmt"}}
		advice = "check that `go version` works"
	}
	for file, text := range files {
		if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o666); err != nil {
			return err
		}
	}
	for _, args := range commands {
		cmd := exec.CommandContext(ctx, "go", args...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("`go %s` failed:\n%s\nTo mend that: %s", strings.Join(args, " "), strings.TrimSpace(string(out)), advice)
		}
	}
	return nil
}

// InWorkspace reports whether a go.work governs dir, so that a new module there must be added to it.
func InWorkspace(ctx context.Context, dir string) bool {
	out, _ := exec.CommandContext(ctx, "go", "-C", dir, "env", "GOWORK").Output() // only for a hint
	return filepath.IsAbs(string(out))
}
