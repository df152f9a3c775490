package wasi

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
)

// run is one task.
type run struct {
	*confine.Start
	server *server
	began  time.Time
	view   *view
	stdin  io.Reader

	stopping chan struct{}
	watcher  sync.WaitGroup

	// mu is held by each of the module's calls, so holding it freezes all that the task could change. It guards the rest.
	mu sync.Mutex
	// written are the files that are open for writing.
	written map[*file]bool
	disk    diskAccount
	// saves is nil unless the task has a checkpoint.
	saves *confine.Saves
}

func (s *server) begin(start *confine.Start, stdin io.Reader) (*run, error) {
	files, err := os.OpenRoot(filepath.Join(s.Scratch, confine.Files))
	if err != nil {
		return nil, err
	}
	t := &run{Start: start, server: s, began: time.Now(), stdin: stdin, stopping: make(chan struct{}), written: map[*file]bool{}}
	t.view = &view{run: t, files: files, trees: map[string]*os.Root{}, open: map[*file]bool{}}
	if start.Checkpoint != "" {
		t.saves = confine.NewSaves(t.savedState())
		t.countFiles() // it may start with those of a checkpoint
	}
	t.watcher.Go(t.watch)
	return t, nil
}

func (t *run) close() {
	close(t.stopping)
	t.watcher.Wait()
	t.view.close()
}

// enter begins one of the module's calls, which ends with the function that it returns.
func (t *run) enter() (leave func()) {
	t.mu.Lock()
	t.server.heap.Tidy()
	return t.mu.Unlock
}

// watch ends the task at its time limit, and notices when a checkpoint of several files has come to rest.
func (t *run) watch() {
	var look <-chan time.Time
	var stopwatch child.Stopwatch
	if t.Timeout > 0 || t.saves != nil {
		look = time.Tick(100 * time.Millisecond)
	}
	for {
		select {
		case <-t.stopping:
			return
		case <-look:
		}
		if t.Timeout > 0 && stopwatch.Look(time.Since(t.began), t.server.talk.Hold()) > t.Timeout {
			t.mu.Lock() // for good
			t.server.abort(confine.OverTime(t.Timeout))
		}
		if t.saves != nil {
			t.mu.Lock()
			t.takeCheckpointIfDue()
			t.mu.Unlock()
		}
	}
}

func (t *run) savedState() confine.Usage { return confine.UsageOf(t.view.files, t.Checkpoint[1:]) }

// changed is for a file that has just been closed or renamed.
func (t *run) changed(name string) {
	if t.saves != nil && name == t.Checkpoint {
		t.takeCheckpointIfDue()
	}
}

func (t *run) takeCheckpointIfDue() {
	for f := range t.written {
		if task.IsWithin(t.Checkpoint, f.path) {
			return
		}
	}
	from, state := time.Since(t.began), t.savedState()
	if t.saves.IsDue(from, state) {
		t.server.talk.Send(&confine.Event{Frozen: true})
		t.server.talk.Next()
		t.saves.Taken(from, time.Since(t.began), state)
	}
}

// printer is the task's standard output or error.
type printer struct {
	*run
	isStderr bool
}

func (p printer) Write(text []byte) (int, error) {
	const eventSize = 64 << 10
	defer p.enter()()
	p.charge(int64(len(text)))
	p.disk.printed += int64(len(text))
	for part := range slices.Chunk(text, eventSize) {
		event := &confine.Event{Stdout: part}
		if p.isStderr {
			event = &confine.Event{Stderr: part}
		}
		p.server.talk.Send(event)
	}
	return len(text), nil
}
