package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/imports/wasi_snapshot_preview1"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	wasmPage     = 64 << 10
	maxWasmPages = 1 << 16
	// These bound the runner's own heap: while it compiles, and afterwards for
	// the guest's tables and call stack, which lie outside its memory.
	compileRoom = 2 << 30
	runRoom     = 128 << 20
)

// wasmSlot is the child process that runs a wasm guest. Compiled code can't be
// preempted, so a garbage collection would stop every goroutine for as long as
// the guest computes. The collector is therefore off, and run by hand while the
// guest is in a call, which keeps the two watchers alive.
type wasmSlot struct {
	replies, calls *os.File
	heapLimit      atomic.Uint64
	littered       atomic.Bool // the heap has grown enough for a collection at the guest's next call
	waiting        sync.Mutex  // held while the guest waits for a reply, when it needs no watching
}

func becomeWasm(l launch) error {
	runtime.GOMAXPROCS(2)
	guest.IgnoreTermination()
	s := &wasmSlot{replies: os.NewFile(l.Replies, "replies"), calls: os.NewFile(l.Calls, "calls")}
	s.heapLimit.Store(compileRoom)
	// Both watchers last as long as the process.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()
	go s.watchHeap()

	ctx := context.Background()
	pages := uint32(min(l.Memory/wasmPage, maxWasmPages))
	engine, module, err := compile(ctx, l.Spec, pages)
	if err != nil {
		return fmt.Errorf("preparing the wasm guest: %w", err)
	}
	if err := s.offerImports(ctx, engine); err != nil {
		return fmt.Errorf("preparing the wasm guest: %w", err)
	}
	memory, err := reserveMemory(uint64(pages) * wasmPage)
	if err != nil {
		return fmt.Errorf("reserving addresses for the wasm guest's memory: %w", err)
	}
	ctx = experimental.WithMemoryAllocator(ctx, memory)
	debug.FreeOSMemory()
	debug.SetGCPercent(-1)
	s.heapLimit.Store(heapSize() + runRoom)

	began := time.Now()
	nanotime := func() int64 {
		s.tidy()
		return int64(time.Since(began)) + 1 // the Go runtime refuses a reading of zero
	}
	_, err = engine.InstantiateModule(ctx, module, wazero.NewModuleConfig().
		WithName("").WithArgs("javelin-guest").WithStdout(s).WithStderr(s).WithRandSource(rand.Reader).
		WithSysWalltime().WithSysNanosleep().
		WithNanotime(nanotime, 1))
	if exit, ok := errors.AsType[*sys.ExitError](err); ok {
		os.Exit(int(exit.ExitCode()))
	} else if err != nil {
		die(err)
	}
	return nil
}

// die ends the slot as the Go runtime would end a native guest.
func die(cause error) {
	fmt.Fprintln(os.Stderr, "fatal error:", cause)
	os.Exit(2)
}

// compile holds a lock, so that a host's slots compile a guest once between them.
func compile(ctx context.Context, spec Spec, pages uint32) (wazero.Runtime, wazero.CompiledModule, error) {
	program, err := os.ReadFile(spec.Guest)
	if err != nil {
		return nil, nil, err
	}
	cache, err := wazero.NewCompilationCacheWithDir(spec.Cache)
	if err != nil {
		return nil, nil, err
	}
	lock := flock.New(filepath.Join(spec.Cache, "lock"))
	if err := lock.Lock(); err != nil {
		return nil, nil, err
	}
	defer lock.Close()
	engine := wazero.NewRuntimeWithConfig(ctx, wazero.NewRuntimeConfig().WithCompilationCache(cache).WithMemoryLimitPages(pages))
	module, err := engine.CompileModule(ctx, program)
	return engine, module, err
}

func (s *wasmSlot) offerImports(ctx context.Context, engine wazero.Runtime) error {
	if _, err := wasi_snapshot_preview1.Instantiate(ctx, engine); err != nil {
		return err
	}
	span := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32}
	_, err := engine.NewHostModuleBuilder("javelin").
		NewFunctionBuilder().WithGoModuleFunction(s.transfer(s.calls.Write), span, nil).Export("send").
		NewFunctionBuilder().WithGoModuleFunction(s.transfer(s.receive), span, span[:1]).Export("receive").
		Instantiate(ctx)
	return err
}

// transfer makes an import that reads or writes a span of the guest's memory.
func (s *wasmSlot) transfer(move func([]byte) (int, error)) api.GoModuleFunc {
	return func(_ context.Context, m api.Module, stack []uint64) {
		s.tidy()
		span, _ := m.Memory().Read(api.DecodeU32(stack[0]), api.DecodeU32(stack[1]))
		n, _ := move(span) // zero tells the guest that the talk is over
		stack[0] = uint64(n)
	}
}

func (s *wasmSlot) receive(p []byte) (int, error) {
	s.waiting.Lock()
	defer s.waiting.Unlock()
	return s.replies.Read(p)
}

// Write takes what the guest prints. It goes between the guest's calls, in order.
func (s *wasmSlot) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		s.tidy()
		n := min(len(rest), maxHeld/4)
		if err := frame.Write(s.calls, &guest.Call{Printed: rest[:n]}); err != nil {
			return 0, err
		}
		rest = rest[n:]
	}
	return len(text), nil
}

// tidy collects garbage if that is due. Only the guest's calls into the runner may call it.
func (s *wasmSlot) tidy() {
	if s.littered.Load() {
		runtime.GC()
		s.littered.Store(false)
	}
}

func (s *wasmSlot) watchHeap() {
	for range time.Tick(25 * time.Millisecond) {
		s.waiting.Lock()
		size, most := heapSize(), s.heapLimit.Load()
		s.waiting.Unlock()
		switch {
		case size > most:
			die(errMemory)
		case size > most-runRoom+runRoom/8:
			s.littered.Store(true)
		}
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
