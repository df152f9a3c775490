//go:build linux

package software

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/protocol/task"
)

// inNewFolder makes files, all executable, and a link of each whose text starts with "->".
func inNewFolder(t *testing.T, files map[string]string) (dir string) {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	for name, text := range files {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(name), 0o755))
		if target, isLink := strings.CutPrefix(text, "->"); isLink {
			err = errors.Join(err, os.Symlink(target, name))
		} else {
			err = errors.Join(err, os.WriteFile(name, []byte(text), 0o755))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// sentPaths lists all that a task would see.
func sentPaths(t *testing.T, r Request) (found *Found, paths []string) {
	t.Helper()
	found, err := Find(r)
	if err != nil {
		t.Fatal(err)
	}
	for _, part := range found.Parts {
		paths = append(paths, part.Path)
		for _, source := range part.Sources {
			if !part.IsFile {
				paths = append(paths, filepath.Join(part.Path, source.Path))
			}
		}
	}
	return found, paths
}

func TestAScriptBringsItsInterpreterAndNothingBesideIt(t *testing.T) {
	dir := inNewFolder(t, map[string]string{"tools/real": "#!/usr/bin/env sh\n", "run": "->tools/real", "secret": ""})
	found, paths := sentPaths(t, Request{Command: "./run"})
	shell, _ := filepath.EvalSymlinks("/bin/sh")
	for _, path := range []string{task.Folder + "/run", shell} {
		if !slices.Contains(paths, path) {
			t.Errorf("%s isn't among %v", path, paths)
		}
	}
	// Hosts must not learn the current folder.
	if all := strings.Join(slices.Concat(paths, found.Env), " "); strings.Contains(all, dir) || strings.Contains(all, "secret") {
		t.Errorf("it sends %s", all)
	}
}

func TestAProgramBringsItsEnvironmentWithoutWhatCondaKeepsForItself(t *testing.T) {
	dir := inNewFolder(t, map[string]string{
		"base/bin/tool": "#!/bin/sh\n", "base/lib/data": "",
		"base/conda-meta/history": "", "base/.condarc": "", "base/envs/other/file": "", "base/pkgs/file": "",
	})
	for _, r := range []Request{{Command: "base/bin/tool"}, {Command: "tool", With: []string{"base"}}} {
		found, paths := sentPaths(t, r)
		var inBase []string
		for _, path := range paths {
			if below, isBelow := strings.CutPrefix(path, dir+"/base/"); isBelow {
				inBase = append(inBase, below)
			}
		}
		slices.Sort(inBase)
		if got := strings.Join(inBase, " "); got != "bin bin/tool lib lib/data" {
			t.Errorf("%v sends %s", r, got)
		}
		if found.Program != dir+"/base/bin/tool" || !slices.Contains(found.Env, "CONDA_PREFIX="+dir+"/base") {
			t.Errorf("%v runs %s with %v", r, found.Program, found.Env)
		}
	}
}

func TestAProgramThatCantRunIsRefusedWithItsCure(t *testing.T) {
	inNewFolder(t, map[string]string{
		"here": "#!/bin/sh\n", "dos": "#!/bin/sh\r\n", "bare": "echo\n", "lost": "#!/no/such/python\n",
		"windows.exe": "MZ\x90\x00", "cut": "\x7fELF\x02", "shims/python": "#!/bin/sh\n", "closed": "#!/bin/sh\n",
	})
	if err := os.Chmod("closed", 0o644); err != nil {
		t.Fatal(err)
	}
	for command, cure := range map[string]string{
		"here":          "write ./here",
		"sort | uniq":   "start with sh -c",
		"./dos":         "save it with LF",
		"./bare":        "no first line such as #!/bin/sh",
		"./lost":        "the interpreter of lost: there is no program /no/such/python",
		"./windows.exe": "give --image",
		"./cut":         "cut",
		"./shims":       "is a folder",
		"shims/python":  "pyenv which",
		"./closed":      "chmod +x",
	} {
		if _, err := Find(Request{Command: command}); err == nil || !strings.Contains(err.Error(), cure) {
			t.Errorf("%s: got %v, want %q", command, err, cure)
		}
	}
}
