package guestbuild

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// guestGo runs the go command as for a platform's guest. cgo is the value of CGO_ENABLED.
func (s Source) guestGo(ctx context.Context, platform, cgo string, args ...string) ([]byte, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	// The oldest instruction sets, since volunteers' processors vary.
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=" + cgo, "GOAMD64=v1", "GOARM64=v8.0"}
	tags := strings.TrimPrefix(s.Tags+","+Tag, ",")
	// GOFLAGS may ask for these, which change no result, and need a C library or files that a slot lacks.
	plain := []string{"-buildmode=exe", "-linkshared=false", "-race=false", "-msan=false", "-asan=false", "-cover=false", "-buildvcs=false"}
	return s.runGo(ctx, env, slices.Concat(args, plain, []string{"-tags=" + tags})...)
}

// runGo runs the go command on the source, and returns its standard output.
func (s Source) runGo(ctx context.Context, env []string, args ...string) ([]byte, error) {
	printed, _, err := goCommand(ctx, s.Dir, slices.Concat(s.Env, env), slices.Concat(args, s.Flags, s.Targets))
	return printed, err
}

// goCommand returns the standard output and error of a command that succeeds.
func goCommand(ctx context.Context, dir string, env, args []string) (printed, said []byte, err error) {
	tool, err := findGo()
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.CommandContext(ctx, tool, args...)
	cmd.Dir = dir
	// A killed go command leaves its work folder behind, so that folder is ours.
	scratch, err := os.MkdirTemp("", "javelin-go-")
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	cmd.Env = slices.Concat(cmd.Environ(), env, []string{"GOTMPDIR=" + scratch})
	// Files, since a pipe can outlive a killed command, and a time limit on draining it fails good builds on a busy machine.
	stdout, err := os.Create(filepath.Join(scratch, "stdout"))
	if err != nil {
		return nil, nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(scratch, "stderr"))
	if err != nil {
		return nil, nil, err
	}
	defer stderr.Close()
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	err = cmd.Run()
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	said, _ = os.ReadFile(stderr.Name()) // the exit status stands in for it
	if err != nil {
		return nil, nil, errors.New(cmp.Or(strings.TrimSpace(string(said)), err.Error()))
	}
	printed, err = os.ReadFile(stdout.Name())
	return printed, said, err
}
