package wasi

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/engine"
)

// module is a compiled command, or the reason why it is none.
type module struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	// refusal, unless nil, is the end of each of its tasks.
	refusal *confine.End
}

// compile returns an error only if the host is at fault.
func compile(ctx context.Context, setup confine.Setup) (*module, error) {
	// The engine gets no limit on memory, so that a boundedMemory sees the request that passes it.
	runtime, compiled, err := engine.Compile(ctx, setup.Module, setup.Compiled, math.MaxInt64)
	if _, isDisks := errors.AsType[*os.PathError](err); isDisks {
		return nil, err
	}
	if err != nil {
		return &module{refusal: refusal("can't be read: " + err.Error())}, nil
	}
	system, err := adaptWASI(ctx, runtime)
	if err != nil {
		return nil, err
	}
	return &module{runtime: runtime, compiled: compiled, refusal: checkCommand(compiled, system)}, nil
}

func refusal(fault string) *confine.End {
	return confine.Failure(confine.Refused, "its module %s; build it as a command for WASI preview 1", plain.Line(fault, 500))
}

// checkCommand refuses a library, and a module that was built for a browser or for another system.
func checkCommand(compiled wazero.CompiledModule, system api.Module) *confine.End {
	if compiled.ExportedFunctions()["_start"] == nil {
		return refusal("has no _start function")
	}
	provided := system.ExportedFunctionDefinitions()
	for _, function := range compiled.ImportedFunctions() {
		from, name, _ := function.Import()
		if from != preview1 || provided[name] == nil {
			return refusal("imports " + from + "." + name + ", which hosts don't have")
		}
	}
	if len(compiled.ImportedMemories()) > 0 {
		return refusal("imports its memory, as one with threads does")
	}
	return nil
}

// run runs a new instance to its end.
func (m *module) run(ctx context.Context, config wazero.ModuleConfig, memory boundedMemory) *confine.End {
	instance, err := m.runtime.InstantiateModule(experimental.WithMemoryAllocator(ctx, memory), m.compiled, config)
	if instance != nil {
		_ = instance.Close(ctx) // only its files are left, and the task's end closes those too
	}
	if exit, exited := errors.AsType[*sys.ExitError](err); exited {
		return &confine.End{Status: int(exit.ExitCode() & 0xff)}
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		cause = strings.TrimPrefix(cause, "module[] function[_start] failed: ")
		return confine.Failure(confine.Killed, "its module crashed: %s", plain.Line(cause, 500))
	}
	return &confine.End{}
}

// boundedMemory ends a task that asks for too much, as a native one is ended. A module that was only refused would
// exit as for a fault of its own, and never be tried on a host with more.
type boundedMemory struct {
	*engine.Memory
	most     uint64
	exceeded func()
}

func (m boundedMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

func (m boundedMemory) Reallocate(size uint64) []byte {
	if size > m.most {
		m.exceeded()
	}
	return m.Memory.Reallocate(size)
}
