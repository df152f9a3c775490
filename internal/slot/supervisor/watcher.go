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
	// A task that its host has frozen is looked at every frozenWatch. It may use frozenSlack of each core
	// before it has stopped, and any more means that it wakes itself.
	frozenWatch = 250 * time.Millisecond
	frozenSlack = time.Second
)

// watcher holds a task to its limits. It has a goroutine for what changes fast and is cheap to read, and one for the rest.
type watcher struct {
	setup *confine.Setup
	talk  *confine.Talk
	task  *confine.Start
	files *os.Root
	// share counts from epoch.
	share *share
	epoch time.Time

	// printed counts the task's bytes. besides is the memory that the last survey found beyond what is resident.
	printed atomic.Int64
	// memory is all that the task had at the last look.
	memory  atomic.Int64
	besides atomic.Pointer[otherMemory]

	// stopping is nil until the goroutines are started.
	stopping chan struct{}
	lookers  sync.WaitGroup

	mu      sync.Mutex
	verdict *confine.End
	// The task stands still while it is throttled, and while its checkpoint is taken.
	throttled, saving bool
}

func newWatcher(s *supervisor, start *confine.Start) *watcher {
	return &watcher{setup: &s.Setup, talk: s.talk, task: start, files: s.files, share: &s.share, epoch: s.began}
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
	var stopwatch child.Stopwatch
	var usedAwake time.Duration // at the last look at which the task wasn't frozen
	wasOver := false
	isLowest := w.setup.Lowest
	for goesOn := true; goesOn; {
		ids := listIDs()
		if len(ids) > limit.Processes {
			w.kill(tooManyProcesses())
			return
		}
		all := readProcesses(ids)
		hold := w.talk.Hold()
		owed := w.share.owed(time.Since(w.epoch), all, hold.Share)
		w.throttle(owed > 0 || hold.Frozen)
		if !hold.Frozen || usedAwake == 0 {
			usedAwake = w.share.total()
		}
		if hold.Lowest && !isLowest {
			isLowest = true
			_ = unix.Setpriority(unix.PRIO_USER, taskUser, 19) // which reaches only this namespace's processes
		}
		largest, total := w.memoryOf(all)
		w.memory.Store(total)
		// A child that is yet to exec shares its parent's memory, and so counts it twice for a moment.
		isOver := total > w.setup.Memory
		switch {
		case countThreads(all) > limit.Threads:
			w.kill(tooManyProcesses())
		case largest > w.setup.Memory || isOver && wasOver:
			w.kill(confine.OverMemory(w.setup.Memory))
		case w.isLate(&stopwatch, time.Since(began), hold):
			w.kill(confine.OverTime(w.task.Timeout))
		case w.share.total()-usedAwake > frozenSlack*time.Duration(max(w.setup.Cores, 1)):
			w.kill(confine.Failure(confine.Killed, "it wouldn't stand still while its host was paused"))
		case owed > child.AtShare(maxOwed, hold.Share):
			w.kill(confine.Failure(confine.Killed, "it wouldn't keep to its cores; give --cores what it needs"))
		}
		wasOver = isOver
		goesOn = w.pause(untilNextLook(owed, hold))
	}
}

func untilNextLook(owed time.Duration, hold child.Hold) time.Duration {
	switch {
	case hold.Frozen:
		return frozenWatch
	case owed > 0:
		return min(owed, child.WatchEvery)
	}
	return child.WatchEvery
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

func (w *watcher) isLate(stopwatch *child.Stopwatch, age time.Duration, hold child.Hold) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	hold.Frozen = hold.Frozen || w.saving
	return w.task.Timeout > 0 && stopwatch.Look(age, hold) > w.task.Timeout
}

func (w *watcher) watchFiles() {
	s := surveyor{files: w.files}
	for rest := surveyEvery; w.pause(rest); {
		hold := w.talk.Hold()
		if hold.Frozen {
			rest = frozenWatch
			continue
		}
		s.lowest = hold.Lowest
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
	w.saving = true
	w.signal()
}

func (w *watcher) thaw() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.saving = false
	w.signal()
}

func (w *watcher) signal() {
	if w.throttled || w.saving {
		_ = unix.Kill(-1, unix.SIGSTOP) // these fail only if nothing is left
	} else {
		_ = unix.Kill(-1, unix.SIGCONT)
	}
}

// share holds all of a slot's tasks to their cores.
type share struct {
	governor child.Governor
	// counted is the sum that the kernel gave at the last look, which was at lookedAt.
	counted, lookedAt time.Duration
	// used is in nanoseconds, and only grows. Any goroutine may read it.
	used atomic.Int64
}

func (s *share) total() time.Duration { return time.Duration(s.used.Load()) }

// owed returns how long the slot must stand still, given its live processes.
func (s *share) owed(now time.Duration, all []process, percent int) time.Duration {
	var reaped unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &reaped) // the arguments are valid
	counted := time.Duration(reaped.Utime.Nano() + reaped.Stime.Nano())
	for _, p := range all {
		counted += p.cpu
	}
	// A child's time may be missed or counted twice at the look when it passes to its parent. So
	// a fall earns nothing, and a rise is no more than the machine could have given.
	possible := (now - s.lookedAt + 2*clockTick) * time.Duration(runtime.NumCPU())
	s.used.Add(int64(min(max(counted-s.counted, 0), possible)))
	s.counted = counted
	s.lookedAt = now
	s.governor.SetShare(percent)
	return s.governor.Look(now, s.total())
}
