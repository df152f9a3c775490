package guestbuild

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/javelin/javelin/internal/storage/statedir"
)

// A program from `go build` makes its guests from its source, which may be edited while its campaign goes on. So it
// remembers the guests that it built before any edit, and goes back to those: they are its own code, and have the
// digest under which its results are kept.

const (
	rememberedVersion = 1
	recordName        = "guests.json"
	// mostRemembered bounds the executables whose guests are kept. The least recently run are forgotten.
	mostRemembered = 32
)

// Remembered is the guests that the running executable has built before. A nil one has none, and keeps none.
type Remembered struct {
	dir    string
	record record
}

// record describes the guests of the executable at one path.
type record struct {
	Version int `json:"version"`
	// Executable tells that file apart from others that have had its path.
	Executable string `json:"executable"`
	Digest     string `json:"digest"`
	// Files are the source files, and Sums the SHA-256 of each platform's guest.
	Files []string          `json:"files"`
	Sums  map[string]string `json:"sums"`
}

// OpenRemembered returns nil if there is nowhere to remember guests, or no need to.
func OpenRemembered() *Remembered {
	self, _ := os.Executable()
	info, statErr := os.Stat(self)
	cache, cacheErr := os.UserCacheDir()
	if statErr != nil || cacheErr != nil || isFromGoRun(self) {
		return nil
	}
	r := &Remembered{dir: filepath.Join(cache, "javelin", "programs", sum([]byte(self))[:24])}
	executable := fmt.Sprint(info.Size(), info.ModTime().UnixNano())
	stored, err := statedir.Read[record](filepath.Join(r.dir, recordName), rememberedVersion)
	if err == nil && stored.Executable == executable {
		r.record = stored
	} else {
		r.record = record{Version: rememberedVersion, Executable: executable}
	}
	return r
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (r *Remembered) pathOf(platform string) string {
	return filepath.Join(r.dir, filepath.Base(platform))
}

// EditedFile returns a source file that has changed or gone since the remembered guests were built, if there is one.
func (r *Remembered) EditedFile() string {
	if r == nil {
		return ""
	}
	recorded, err := os.Stat(filepath.Join(r.dir, recordName))
	if err != nil {
		return ""
	}
	for _, path := range r.record.Files {
		if info, err := os.Stat(path); err != nil || info.ModTime().After(recorded.ModTime()) {
			return path
		}
	}
	return ""
}

// Digest identifies the source that the guests were built from.
func (r *Remembered) Digest() string { return r.record.Digest }

// Build returns the guest for a platform.
func (r *Remembered) Build(_ context.Context, platform string) ([]byte, error) {
	program, err := os.ReadFile(r.pathOf(platform))
	if err != nil || sum(program) != r.record.Sums[platform] {
		return nil, fmt.Errorf("the source has been edited since this program was built, and it made no guest for %s before that; "+
			"build it again, or note that %s", platform, buildAdvice)
	}
	r.touch()
	return program, nil
}

func (r *Remembered) touch() {
	now := time.Now()
	_ = os.Chtimes(r.dir, now, now) // or it is only forgotten sooner
}

// Remember stores a guest that b has just built, unless the source may not be the running program's.
// A failure costs only what the cache is for, so it is not reported.
func (r *Remembered) Remember(b *Builder, platform string, program []byte) {
	if r == nil {
		return
	}
	programSum := sum(program)
	isOtherSource := r.record.Digest != "" && r.record.Digest != b.digest
	if isOtherSource || newerThanSelf(b.packages) != "" {
		return
	}
	if r.record.Sums[platform] == programSum {
		r.touch()
		return
	}
	if r.record.Digest == "" {
		forgetUnused(filepath.Dir(r.dir))
		r.record.Digest = b.digest
		r.record.Files = sourceFiles(b.packages)
		r.record.Sums = map[string]string{}
	}
	if os.MkdirAll(r.dir, 0o700) != nil || os.WriteFile(r.pathOf(platform), program, 0o600) != nil {
		return
	}
	r.record.Sums[platform] = programSum
	_ = statedir.Write(filepath.Join(r.dir, recordName), r.record)
}

func sourceFiles(packages []goPackage) (paths []string) {
	for _, p := range packages {
		for _, name := range slices.Concat(p.GoFiles, p.EmbedFiles) {
			paths = append(paths, filepath.Join(p.Dir, name))
		}
	}
	return paths
}

func forgetUnused(dir string) {
	entries, _ := os.ReadDir(dir)
	var programs []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			programs = append(programs, info)
		}
	}
	slices.SortFunc(programs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range programs[min(len(programs), mostRemembered-1):] {
		_ = os.RemoveAll(filepath.Join(dir, info.Name()))
	}
}
