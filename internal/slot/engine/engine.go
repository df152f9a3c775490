// Package engine is wazero as a sandbox's process needs it: compiled code in a cache, a memory that is committed as it
// grows, and a bound on the process's own heap.
package engine

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
)

const (
	// Page is the unit of a module's memory.
	Page     = 64 << 10
	maxPages = 1 << 16
)

// WholePages is as much of a limit on memory as a module can use.
func WholePages(memory int64) uint64 { return uint64(min(memory/Page, maxPages)) * Page }

// Compile returns a runtime that has WASI, and a file's module. It holds a lock in the
// cache's folder, so that a host's slots compile a module once between them.
func Compile(ctx context.Context, file, cacheDir string, memory int64) (wazero.Runtime, wazero.CompiledModule, error) {
	program, err := os.ReadFile(file)
	if err != nil {
		return nil, nil, err
	}
	cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
	if err != nil {
		return nil, nil, err
	}
	lock := flock.New(filepath.Join(cacheDir, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	pages := uint32(WholePages(memory) / Page)
	runtime := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache).WithMemoryLimitPages(pages))
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, runtime); err != nil {
		return nil, nil, err
	}
	module, err := runtime.CompileModule(ctx, program)
	return runtime, module, err
}
