package embedded

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// keepCompiled is how many programs keep their compiled code, of about 20 MB each.
const keepCompiled = 8

// compiledDir returns the folder that spares a rerun under wasm its compiling, or
// nothing if the user has no cache. It removes all but the newest programs there.
func compiledDir() string {
	cache, err := os.UserCacheDir()
	dir := filepath.Join(cache, "javelin", "compiled")
	if err != nil || os.MkdirAll(dir, 0o700) != nil {
		return ""
	}
	entries, _ := os.ReadDir(dir) // what can't be read can't be removed
	var programs []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil {
			programs = append(programs, info)
		}
	}
	slices.SortFunc(programs, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range programs[min(keepCompiled, len(programs)):] {
		_ = os.RemoveAll(filepath.Join(dir, old.Name()))
	}
	return dir
}
