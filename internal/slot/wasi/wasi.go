// Package wasi runs commands that are WASI modules, on any system. Its process is this same program. It compiles one
// module, and makes a new instance of it for each task, which sees the same folders as a native one would.
package wasi

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/tetratelabs/wazero/experimental/sysfs"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/engine"
	"github.com/javelin/javelin/internal/slot/guest"
)

const launchVariable = "JAVELIN_WASI"

func init() { confine.ServeIfAsked(launchVariable, serve) }

// Launch starts a process for the module of a setup. It is compiled with the first task, and the caller holds it to its share.
func Launch(ctx context.Context, setup confine.Setup) (*confine.Process, error) {
	cmd, err := child.Self(context.WithoutCancel(ctx), "javelin-wasi")
	if err != nil {
		return nil, err
	}
	cmd.Env = []string{launchVariable + "="}
	p, err := confine.Launch(cmd, setup)
	if err != nil {
		return nil, err
	}
	return p, p.Await(ctx)
}

// server is the state that outlasts a task.
type server struct {
	confine.Setup
	talk   *confine.Talk
	orders chan confine.Order
	heap   *engine.Heap

	// These are nil until the first task.
	runtime wazero.Runtime
	module  wazero.CompiledModule
}

func serve(talk *confine.Talk, setup confine.Setup) error {
	guest.IgnoreTermination()
	if setup.Lowest {
		child.Yield()
	}
	s := &server{Setup: setup, talk: talk, orders: make(chan confine.Order)}
	s.heap = engine.WatchHeap(func() { s.abort(confine.OverMemory(s.Memory)) })
	// This lasts as long as the process, which it ends when the host has gone.
	go func() {
		for {
			s.orders <- talk.Next()
		}
	}()
	talk.Send(&confine.Event{})
	for {
		s.heap.Waiting.Lock()
		order := <-s.orders
		s.heap.Waiting.Unlock()
		end, err := s.run(order.Start)
		if err != nil {
			return err
		}
		talk.Send(&confine.Event{End: end})
		s.heap.Tidy()
	}
}

// abort ends a task, and the process with it, since nothing else can stop a module.
func (s *server) abort(end *confine.End) {
	end.IsLast = true
	s.talk.Send(&confine.Event{End: end})
	os.Exit(1)
}

// compile returns an end if the module is at fault.
func (s *server) compile(ctx context.Context) (end *confine.End, err error) {
	s.runtime, s.module, err = engine.Compile(ctx, s.Module, s.Compiled, s.Memory)
	if _, isDisks := errors.AsType[*os.PathError](err); isDisks {
		return nil, err
	}
	if err != nil {
		s.module = nil
		return confine.Failure(confine.Refused, "its module can't run: %v", err), nil
	}
	s.heap.Compiled()
	return nil, nil
}

func (s *server) run(start *confine.Start) (*confine.End, error) {
	ctx := context.Background()
	if s.module == nil {
		if end, err := s.compile(ctx); end != nil || err != nil {
			return end, err
		}
	}
	if _, isCommand := s.module.ExportedFunctions()["_start"]; !isCommand {
		return confine.Failure(confine.Refused, "its module has no _start function; build it as a command for WASI preview 1"), nil
	}
	memory, err := engine.ReserveMemory(engine.WholePages(s.Memory))
	if err != nil {
		return nil, fmt.Errorf("reserving addresses for the module's memory: %w", err)
	}
	defer memory.Release() //nolint:errcheck // the range is one that was reserved
	t, err := s.begin(start)
	if err != nil {
		return nil, err
	}
	defer t.close()
	stdin, err := s.openStdin(start)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()

	instance, err := s.runtime.InstantiateModule(experimental.WithMemoryAllocator(ctx, memory), s.module, s.configure(t, stdin))
	if instance != nil {
		_ = instance.Close(ctx) // only its files are left, and the task's end closes those too
	}
	if exit, exited := errors.AsType[*sys.ExitError](err); exited {
		return &confine.End{Status: int(exit.ExitCode() & 0xff)}, nil
	}
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return confine.Failure(confine.Killed, "its module failed: %s", plain.Line(cause, 500)), nil
	}
	return &confine.End{}, nil
}

// openStdin hides the file itself, which wazero would let the module change.
func (s *server) openStdin(start *confine.Start) (io.ReadCloser, error) {
	if start.Stdin == "" {
		return io.NopCloser(bytes.NewReader(nil)), nil
	}
	file, err := os.Open(filepath.Join(s.Trees, start.Stdin))
	return struct{ io.ReadCloser }{file}, err
}

func (s *server) configure(t *run, stdin io.Reader) wazero.ModuleConfig {
	files := wazero.NewFSConfig().(sysfs.FSConfig).WithSysFSMount(t.view, "/")
	config := wazero.NewModuleConfig().WithName("").WithArgs(t.Args...).WithFSConfig(files).
		WithStdin(stdin).WithStdout(printer{t, false}).WithStderr(printer{t, true}).
		WithRandSource(rand.Reader).WithSysWalltime().WithSysNanosleep().WithNanotime(s.heap.Nanotime, 1)
	for _, variable := range t.Env {
		name, value, _ := strings.Cut(variable, "=")
		config = config.WithEnv(name, value)
	}
	return config.WithEnv("PWD", t.Dir) // which is where Go's runtime starts
}
