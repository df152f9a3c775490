package guestbuild

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"
)

// unusedFor is how long a linked guest is kept, so that `go build` can skip the linker.
const unusedFor = 7 * 24 * time.Hour

// Builder builds one version of a source for several platforms. One goroutine uses it at a time.
type Builder struct {
	Source
	// Warn, if set, hears that the guests may differ from the running program.
	Warn          func(string)
	packages      []goPackage
	stamp, digest string
	// linkerWords are those of LDFlags that a guest is linked with.
	linkerWords []string
}

// Digest identifies the source, once a guest has been built.
func (b *Builder) Digest() string { return b.digest }

// Build returns the guest for a platform. It refuses if the source has changed since the first build.
func (b *Builder) Build(ctx context.Context, platform string) ([]byte, error) {
	if _, err := findGo(); err != nil {
		return nil, err
	}
	first := b.packages == nil
	if first {
		if err := b.settleLinkerFlags(ctx); err != nil {
			return nil, err
		}
	}
	source := b.forPlatform(ctx, platform)
	var inspection errgroup.Group
	if first {
		inspection.Go(func() error { return b.inspect(ctx, source, platform) })
	}
	program, err := source.link(ctx, platform, b.linkerWords)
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

func (s Source) link(ctx context.Context, platform string, linkerWords []string) ([]byte, error) {
	path, unlock, err := s.output(ctx, platform)
	if err != nil {
		return nil, err
	}
	defer unlock()
	_, err = s.guestGo(ctx, platform, "0", "build", "-o", path, "-ldflags=-s -w "+joinWords(linkerWords))
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && s.linked != nil:
		return nil, fmt.Errorf("the program seems to be built from the files %v, which don't compile for the hosts' platform %s:\n%w\n"+
			"Run the program as a package, by `go run .` in its folder, or note that %s", s.Targets, platform, err, buildAdvice)
	case err != nil && s.Trimmed:
		return nil, fmt.Errorf("this program was built with -trimpath, so it looks for its source from the current folder:\n%w\n"+
			"Run it inside its module, or note that %s", err, buildAdvice)
	case err != nil:
		return nil, fmt.Errorf("the program doesn't compile for the hosts' platform %s:\n%w\n"+
			"Mend that, or move code that only the client needs to a file that starts with //go:build !%s", platform, err, Tag)
	}
	return os.ReadFile(path)
}

// output returns a locked path that is the same for each build of this source.
func (s Source) output(ctx context.Context, platform string) (path string, unlock func(), err error) {
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "javelin", "builds")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		dir, err = os.MkdirTemp("", "javelin-build-")
		return filepath.Join(dir, "guest"), func() { _ = os.RemoveAll(dir) }, err
	}
	prune(dir)
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", s.Dir, s.Targets, platform))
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
