// Package wasi runs commands that are WASI modules, on any system. Its process is this same program. It compiles one
// module, and makes a new instance of it for each task, which sees the same folders as a native one would.
package wasi

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/tetratelabs/wazero"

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
	talk *confine.Talk

	heap *engine.Heap
	// module is nil until the first task.
	module *module
}

func serve(talk *confine.Talk, setup confine.Setup) error {
	guest.IgnoreTermination()
	if setup.Lowest {
		child.Yield()
	}
	s := &server{Setup: setup, talk: talk}
	s.heap = engine.WatchHeap(s.abortForMemory)
	talk.Send(&confine.Event{})
	for {
		s.heap.Waiting.Lock()
		order := talk.Next()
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

func (s *server) abortForMemory() { s.abort(confine.OverMemory(s.Memory)) }

func (s *server) run(start *confine.Start) (end *confine.End, err error) {
	ctx := context.Background()
	if s.module == nil {
		s.module, err = compile(ctx, s.Setup)
		if err != nil {
			return nil, err
		}
		s.heap.Compiled()
	}
	if s.module.refusal != nil {
		return s.module.refusal, nil
	}
	mostMemory := engine.WholePages(s.Memory)
	memory, err := engine.ReserveMemory(mostMemory)
	if err != nil {
		return nil, fmt.Errorf("reserving addresses for the module's memory: %w", err)
	}
	defer memory.Release() //nolint:errcheck // the range is one that was reserved
	stdin, err := s.openStdin(start)
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	t, err := s.begin(start, stdin)
	if err != nil {
		return nil, err
	}
	defer t.close()
	return s.module.run(ctx, s.configure(t), boundedMemory{Memory: memory, most: mostMemory, exceeded: s.abortForMemory}), nil
}

// openStdin hides the file itself, which wazero would let the module change.
func (s *server) openStdin(start *confine.Start) (io.ReadCloser, error) {
	if start.Stdin == "" {
		return io.NopCloser(bytes.NewReader(nil)), nil
	}
	file, err := os.Open(filepath.Join(s.Trees, start.Stdin))
	return struct{ io.ReadCloser }{file}, err
}

func (s *server) configure(t *run) wazero.ModuleConfig {
	config := wazero.NewModuleConfig().WithName("").WithArgs(t.Args...).WithFSConfig(preopens(t.view)).
		WithStdin(t.stdin).WithStdout(printer{run: t}).WithStderr(printer{run: t, isStderr: true}).
		WithRandSource(rand.Reader).WithSysWalltime().WithSysNanosleep().WithNanotime(s.heap.Nanotime, 1)
	for _, variable := range t.Env {
		name, value, _ := strings.Cut(variable, "=")
		config = config.WithEnv(name, value)
	}
	return config.WithEnv("PWD", t.Dir) // which is where Go's runtime starts
}
