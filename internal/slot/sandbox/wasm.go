package sandbox

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/slot/engine"
	"github.com/javelin/javelin/internal/slot/guest"
)

// wasmSlot is the child process that runs a wasm guest.
type wasmSlot struct {
	replies, calls *os.File
	heap           *engine.Heap
}

func becomeWasm(l launch) error {
	guest.IgnoreTermination()
	s := &wasmSlot{replies: os.NewFile(l.Replies, "replies"), calls: os.NewFile(l.Calls, "calls")}
	s.heap = engine.WatchHeap(func() { die(errMemory) })
	// This watcher lasts as long as the process too.
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(1)
	}()

	ctx := context.Background()
	runtime, module, err := engine.Compile(ctx, l.Guest, l.Cache, l.Memory)
	if err != nil {
		return fmt.Errorf("preparing the wasm guest: %w", err)
	}
	if err := s.offerImports(ctx, runtime); err != nil {
		return fmt.Errorf("preparing the wasm guest: %w", err)
	}
	memory, err := engine.ReserveMemory(engine.WholePages(l.Memory))
	if err != nil {
		return fmt.Errorf("reserving addresses for the wasm guest's memory: %w", err)
	}
	ctx = experimental.WithMemoryAllocator(ctx, memory)
	s.heap.Compiled()

	_, err = runtime.InstantiateModule(ctx, module, wazero.NewModuleConfig().
		WithName("").WithArgs("javelin-guest").WithStdout(s).WithStderr(s).WithRandSource(rand.Reader).
		WithSysWalltime().WithSysNanosleep().
		WithNanotime(s.heap.Nanotime, 1))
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

func (s *wasmSlot) offerImports(ctx context.Context, runtime wazero.Runtime) error {
	span := []api.ValueType{api.ValueTypeI32, api.ValueTypeI32}
	_, err := runtime.NewHostModuleBuilder("javelin").
		NewFunctionBuilder().WithGoModuleFunction(s.transfer(s.calls.Write), span, nil).Export("send").
		NewFunctionBuilder().WithGoModuleFunction(s.transfer(s.receive), span, span[:1]).Export("receive").
		Instantiate(ctx)
	return err
}

// transfer makes an import that reads or writes a span of the guest's memory.
func (s *wasmSlot) transfer(move func([]byte) (int, error)) api.GoModuleFunc {
	return func(_ context.Context, m api.Module, stack []uint64) {
		s.heap.Tidy()
		span, _ := m.Memory().Read(api.DecodeU32(stack[0]), api.DecodeU32(stack[1]))
		n, _ := move(span) // zero tells the guest that the talk is over
		stack[0] = uint64(n)
	}
}

func (s *wasmSlot) receive(p []byte) (int, error) {
	s.heap.Waiting.Lock()
	defer s.heap.Waiting.Unlock()
	return s.replies.Read(p)
}

// Write takes what the guest prints. It goes between the guest's calls, in order.
func (s *wasmSlot) Write(text []byte) (int, error) {
	for rest := text; len(rest) > 0; {
		s.heap.Tidy()
		n := min(len(rest), maxHeld/4)
		if err := frame.Write(s.calls, &guest.Call{Printed: rest[:n]}); err != nil {
			return 0, err
		}
		rest = rest[n:]
	}
	return len(text), nil
}
