package guestbuild

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// unusedFor is how long a linked guest is kept, so that `go build` can skip the linker.
const unusedFor = 7 * 24 * time.Hour

// Builder builds one version of a source for several platforms. One goroutine uses it at a time.
type Builder struct {
	Source
	// Warn, if set, hears that the running program may be older than its source.
	Warn          func(string)
	packages      []goPackage
	stamp, digest string
}

// Digest identifies the source, once a guest has been built.
func (b *Builder) Digest() string { return b.digest }

// Build returns the guest for a platform. It refuses if the source has changed since the first build.
func (b *Builder) Build(ctx context.Context, platform string) ([]byte, error) {
	if _, err := findGo(); err != nil {
		return nil, err
	}
	var inspection errgroup.Group
	first := b.packages == nil
	if first {
		inspection.Go(func() error { return b.inspect(ctx, platform) })
	}
	program, err := b.link(ctx, platform)
	// A need for cgo explains a failed build better than the compiler does.
	inspectErr := inspection.Wait()
	if errors.Is(inspectErr, errCgo) || err == nil && inspectErr != nil {
		return nil, inspectErr
	}
	if !first && ctx.Err() == nil && stamp(b.packages) != b.stamp {
		return nil, errors.New("the source changed after this program started, and one job never mixes two versions; run the program again")
	}
	if first && err == nil && b.Warn != nil {
		if name := newerThanSelf(b.packages); name != "" {
			b.Warn(name + " is newer than this program, and hosts run the source as it is now; build the program again")
		}
	}
	return program, err
}

func (b *Builder) link(ctx context.Context, platform string) ([]byte, error) {
	path, unlock, err := b.output(ctx, platform)
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, err = b.guestGo(ctx, platform, "0", "build", "-o", path, "-ldflags=-s -w "+b.LDFlags)
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && b.Trimmed:
		return nil, fmt.Errorf("this program was built with -trimpath, so it looks for its source from the current folder:\n%w\n"+
			"Run it inside its module, or note that %s", err, buildAdvice)
	case err != nil:
		return nil, fmt.Errorf("the program doesn't compile for the hosts' platform %s:\n%w\n"+
			"Mend that, or move code that only the client needs to a file that starts with //go:build !%s", platform, err, Tag)
	}
	return os.ReadFile(path)
}

// output returns a locked path that is the same for each build of this source.
func (b *Builder) output(ctx context.Context, platform string) (path string, unlock func(), err error) {
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "javelin", "builds")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		dir, err = os.MkdirTemp("", "javelin-build-")
		return filepath.Join(dir, "guest"), func() { _ = os.RemoveAll(dir) }, err
	}
	prune(dir)
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", b.Dir, b.Targets, platform))
	path = filepath.Join(dir, fmt.Sprintf("%x", key[:12]))
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return "", nil, err
	}
	return path, func() { _ = lock.Close() }, nil
}

// prune removes the guests that haven't been built for a week. It relies on `go build` touching an output that is up to date.
func prune(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if info, err := e.Info(); err == nil && filepath.Ext(e.Name()) == "" && time.Since(info.ModTime()) > unusedFor {
			_ = os.Remove(filepath.Join(dir, e.Name()))
			_ = os.Remove(filepath.Join(dir, e.Name()+".lock"))
		}
	}
}

// guestGo runs the go command as for a platform's guest. cgo is the value of CGO_ENABLED.
func (s Source) guestGo(ctx context.Context, platform, cgo string, args ...string) ([]byte, error) {
	goos, goarch, _ := strings.Cut(platform, "/")
	// The oldest instruction sets, since volunteers' processors vary.
	env := []string{"GOOS=" + goos, "GOARCH=" + goarch, "CGO_ENABLED=" + cgo, "GOAMD64=v1", "GOARM64=v8.0"}
	tags := strings.TrimPrefix(s.Tags+","+Tag, ",")
	return s.runGo(ctx, env, append(args, "-tags="+tags, "-buildvcs=false", "-race=false")...)
}

func (s Source) runGo(ctx context.Context, env []string, args ...string) ([]byte, error) {
	tool, err := findGo()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, tool, slices.Concat(args, s.Flags, s.Targets)...)
	cmd.Dir = s.Dir
	// A killed go command leaves its work folder behind, so that folder is ours.
	scratch, err := os.MkdirTemp("", "javelin-go-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	cmd.Env = slices.Concat(cmd.Environ(), env, []string{"GOTMPDIR=" + scratch})
	// Files, since a pipe can outlive a killed command, and a time limit on draining it fails good builds on a busy machine.
	stdout, err := os.Create(filepath.Join(scratch, "stdout"))
	if err != nil {
		return nil, err
	}
	defer stdout.Close()
	stderr, err := os.Create(filepath.Join(scratch, "stderr"))
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	err = cmd.Run()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		said, _ := os.ReadFile(stderr.Name()) // the exit status stands in for it
		return nil, errors.New(cmp.Or(strings.TrimSpace(string(said)), err.Error()))
	}
	return os.ReadFile(stdout.Name())
}
