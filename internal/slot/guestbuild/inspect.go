package guestbuild

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const clientPackage = "github.com/javelin/javelin/client"

// goPackage is part of what `go list` says of a package.
type goPackage struct {
	ImportPath, Name, Dir                                  string
	Standard                                               bool
	Module                                                 *goModule
	GoFiles, CgoFiles, IgnoredGoFiles, EmbedFiles, Imports []string
}

var errCgo = errors.New("the program needs cgo, and hosts run only pure Go")

// list returns the program's packages outside the standard library, each after its imports.
func (s Source) list(ctx context.Context, platform, cgo string) ([]goPackage, error) {
	out, err := s.guestGo(ctx, platform, cgo, "list", "-e", "-deps",
		"-json=ImportPath,Name,Dir,Standard,Module,GoFiles,CgoFiles,IgnoredGoFiles,EmbedFiles,Imports")
	var packages []goPackage
	for decoder := json.NewDecoder(bytes.NewReader(out)); err == nil && decoder.More(); {
		var p goPackage
		err = decoder.Decode(&p)
		if !p.Standard {
			packages = append(packages, p)
		}
	}
	return packages, err
}

// inspect notes the source's version, and refuses a program that can't be a guest.
func (b *Builder) inspect(ctx context.Context, source Source, platform string) error {
	packages, err := source.list(ctx, platform, "1")
	if err != nil {
		return err
	}
	b.packages = packages
	b.stamp = stamp(packages)
	if slices.ContainsFunc(packages, func(p goPackage) bool { return len(p.CgoFiles) > 0 }) {
		err = b.checkCgo(ctx, source, platform)
	} else if find(packages, clientPackage) == nil || packages[len(packages)-1].Name != "main" {
		err = fmt.Errorf("%s is not a client program: a main package that calls client.Main", strings.Join(b.Targets, " "))
	}
	if err == nil && b.running != nil {
		err = checkVersions(b.running.Deps, packages)
	}
	// The digest is always of one platform's files, so that it doesn't depend on which guest was built first.
	if usual := Platforms()[0]; err == nil && platform != usual {
		packages, err = b.forPlatform(ctx, usual).list(ctx, usual, "1")
	}
	b.digest = b.digestOf(packages)
	return err
}

func find(packages []goPackage, path string) *goPackage {
	if i := slices.IndexFunc(packages, func(p goPackage) bool { return p.ImportPath == path }); i >= 0 {
		return &packages[i]
	}
	return nil
}

// checkCgo accepts a package that uses cgo only if it has other files for a build without.
func (b *Builder) checkCgo(ctx context.Context, source Source, platform string) error {
	pure, err := source.list(ctx, platform, "0")
	if err != nil {
		return err
	}
	for _, p := range b.packages {
		without := find(pure, p.ImportPath)
		if len(p.CgoFiles) == 0 || without == nil && p.Name != "main" {
			continue
		}
		standsIn := func(file string) bool { return !slices.Contains(p.GoFiles, file) }
		if without == nil || !slices.ContainsFunc(without.GoFiles, standsIn) {
			return fmt.Errorf("%w: %s → C (in %s); use a pure Go package, or keep that import in a file that starts with //go:build !%s",
				errCgo, importChain(b.packages, p.ImportPath), p.CgoFiles[0], Tag)
		}
	}
	return nil
}

func importChain(packages []goPackage, to string) string {
	chain := to
	for _, p := range packages {
		if slices.Contains(p.Imports, to) {
			to = p.ImportPath
			chain = p.ImportPath + " → " + chain
		}
	}
	return chain
}

// stamp changes when any of the packages' files does.
func stamp(packages []goPackage) string {
	var s strings.Builder
	for _, p := range packages {
		for _, name := range slices.Concat(p.GoFiles, p.IgnoredGoFiles, p.EmbedFiles) {
			if info, err := os.Stat(filepath.Join(p.Dir, name)); err == nil {
				fmt.Fprintln(&s, name, info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return s.String()
}

// newerThanSelf returns a source file that changed after this program was
// linked. `go run` has just checked that, though it may reuse an old executable.
func newerThanSelf(packages []goPackage) string {
	self, _ := os.Executable()
	linked, err := os.Stat(self)
	if err != nil || isFromGoRun(self) {
		return ""
	}
	for _, p := range packages {
		for _, name := range p.GoFiles {
			// Downloaded modules are read-only, and as new as their download.
			info, err := os.Stat(filepath.Join(p.Dir, name))
			if err == nil && info.Mode()&0o200 != 0 && info.ModTime().After(linked.ModTime()) {
				return filepath.Join(p.Dir, name)
			}
		}
	}
	return ""
}

// digestOf leaves out folders' names and Go's version, so the same source has the same digest on any machine.
func (b *Builder) digestOf(packages []goPackage) string {
	sum := sha256.New()
	fmt.Fprintln(sum, b.Tags)
	for _, word := range b.linkerWords {
		fmt.Fprintf(sum, "%q\n", word)
	}
	for _, p := range packages {
		for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
			text, _ := os.ReadFile(filepath.Join(p.Dir, name)) // the build reports a file that can't be read
			fmt.Fprintln(sum, name, len(text))
			sum.Write(text)
		}
	}
	return hex.EncodeToString(sum.Sum(nil))
}
