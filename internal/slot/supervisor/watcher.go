//go:build linux && (amd64 || arm64)

package supervisor

import (
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
)

const (
	// surveyEvery is the least time between two looks at a task's files. A look that is costly
	// waits lookThrift times as long as it took.
	surveyEvery = 100 * time.Millisecond
	lookThrift  = 20
	// maxOwed is more than a task can come to owe unless it keeps waking itself.
	maxOwed = 5 * time.Second
)

// watcher holds a task to its limits. It has a goroutine for what changes fast and is cheap to read, and one for the rest.
type watcher struct {
	setup *confine.Setup
	task  *confine.Start
	files *os.Root
	// share counts from epoch.
	share *share
	epoch time.Time

	// printed counts the task's bytes. besides is the memory that the last survey found beyond what is resident.
	printed atomic.Int64
	besides atomic.Pointer[otherMemory]

	// stopping is nil until the goroutines are started.
	stopping chan struct{}
	lookers  sync.WaitGroup

	mu      sync.Mutex
	verdict *confine.End
	// The task stands still while it is throttled, or since frozenAt. frozenFor adds up its earlier checkpoints.
	throttled bool
	frozenAt  time.Time
	frozenFor time.Duration
}

func newWatcher(s *supervisor, start *confine.Start) *watcher {
	return &watcher{setup: &s.Setup, task: start, files: s.files, share: &s.share, epoch: s.began}
}

// start does nothing after its first call.
func (w *watcher) start(began time.Time) {
	if w.stopping != nil {
		return
	}
	w.stopping = make(chan struct{})
	w.besides.Store(&otherMemory{})
	w.lookers.Go(func() { w.watchProcesses(began) })
	w.lookers.Go(w.watchFiles)
}

// stop returns why the task was killed, if it was.
func (w *watcher) stop() *confine.End {
	if w.stopping != nil {
		close(w.stopping)
		w.lookers.Wait()
	}
	return w.verdict
}

// pause reports whether the watcher goes on afterwards.
func (w *watcher) pause(length time.Duration) bool {
	select {
	case <-w.stopping:
		return false
	case <-time.After(length):
		return true
	}
}

func (w *watcher) kill(verdict *confine.End) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.verdict == nil {
		w.verdict = verdict
	}
	_ = unix.Kill(-1, unix.SIGKILL) // this fails only if nothing is left
}

func (w *watcher) watchProcesses(began time.Time) {
	wasOver := false
	for goesOn := true; goesOn; {
		ids := listIDs()
		if len(ids) > limit.Processes {
			w.kill(tooManyProcesses())
			return
		}
		all := readProcesses(ids)
		owed := w.share.owed(time.Since(w.epoch), all)
		w.throttle(owed > 0)
		largest, total := w.memoryOf(all)
		// A child that is yet to exec shares its parent's memory, and so counts it twice for a moment.
		isOver := total > w.setup.Memory
		switch {
		case countThreads(all) > limit.Threads:
			w.kill(tooManyProcesses())
		case largest > w.setup.Memory || isOver && wasOver:
			w.kill(confine.OverMemory(w.setup.Memory))
		case w.isLate(began):
			w.kill(confine.OverTime(w.task.Timeout))
		case owed > child.AtShare(maxOwed, w.setup.Share):
			w.kill(confine.Failure(confine.Killed, "it wouldn't keep to its cores; give --cores what it needs"))
		}
		wasOver = isOver
		if owed == 0 {
			owed = child.WatchEvery
		}
		goesOn = w.pause(min(owed, child.WatchEvery))
	}
}

func tooManyProcesses() *confine.End {
	return confine.Failure(confine.Killed, "it had over %d processes or %d threads at once", limit.Processes, limit.Threads)
}

func countThreads(all []process) (threads int) {
	for _, p := range all {
		threads += p.threads
	}
	return threads
}

// memoryOf returns what the largest process has, and what the task has in all. It makes a close count only if a
// rough one is over the limit: that also has the pages of files, and shared ones once for each process.
func (w *watcher) memoryOf(all []process) (largest, total int64) {
	other := w.besides.Load()
	shared := sharedMemory() + other.hidden
	total = shared + other.kernel + other.swapped
	for _, p := range all {
		total += p.resident
	}
	if total <= w.setup.Memory {
		return 0, total
	}
	var private, mappedShared int64
	for _, p := range all {
		figures := readProc(p.dir + "/smaps_rollup")
		own := kibibytes(figures, "Pss_Anon", "SwapPss")
		if len(figures) == 0 {
			own = p.resident
		}
		largest = max(largest, own)
		private += own
		mappedShared += kibibytes(figures, "Pss_Shmem")
	}
	return largest, private + max(shared, mappedShared) + other.kernel
}

func (w *watcher) isLate(began time.Time) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	isCounting := w.task.Timeout > 0 && w.frozenAt.IsZero()
	return isCounting && time.Since(began)-w.frozenFor > child.AtShare(w.task.Timeout, w.setup.Share)
}

func (w *watcher) watchFiles() {
	s := surveyor{files: w.files, lowest: w.setup.Lowest}
	for rest := surveyEvery; w.pause(rest); {
		began := time.Now()
		found := s.survey(listProcesses())
		w.besides.Store(&found.memory)
		switch {
		case found.disk+w.printed.Load() > w.task.Disk:
			w.kill(confine.OverDisk(w.task.Disk))
		case found.isBlind:
			w.kill(confine.Failure(confine.Killed, "its host can't watch it, as when it runs a program that it may not read"))
		}
		rest = max(surveyEvery, lookThrift*time.Since(began))
	}
}

// throttle stops the task again at each look, in case it has a timer that wakes it.
func (w *watcher) throttle(throttled bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if throttled || w.throttled {
		w.throttled = throttled
		w.signal()
	}
}

func (w *watcher) freeze() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frozenAt = time.Now()
	w.signal()
}

func (w *watcher) thaw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frozenFor += time.Since(w.frozenAt)
	w.frozenAt = time.Time{}
	w.signal()
}

func (w *watcher) signal() {
	if w.throttled || !w.frozenAt.IsZero() {
		_ = unix.Kill(-1, unix.SIGSTOP) // these fail only if nothing is left
	} else {
		_ = unix.Kill(-1, unix.SIGCONT)
	}
}

// share holds all of a slot's tasks to their cores.
type share struct {
	governor child.Governor
	// used only grows. counted is the sum that the kernel gave at the last look, which was at lookedAt.
	used, counted, lookedAt time.Duration
}

// owed returns how long the slot must stand still, given its live processes.
func (s *share) owed(now time.Duration, all []process) time.Duration {
	var reaped unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped) // the arguments are valid
	counted := time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano())
	for _, p := range all {
		counted += p.cpu
	}
	// A child's time may be missed or counted twice at the look when it passes to its parent. So
	// a fall earns nothing, and a rise is no more than the machine could have given.
	possible := (now - s.lookedAt + 2*clockTick) * time.Duration(runtime.NumCPU())
	s.used += min(max(counted-s.counted, 0), possible)
	s.counted = counted
	s.lookedAt = now
	return s.governor.Look(now, s.used)
}
