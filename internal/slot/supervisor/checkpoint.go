//go:build linux && (amd64 || arm64)

package supervisor

import (
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
)

// checkpoint is the watch on the file or folder in which a task saves its state.
type checkpoint struct {
	*confine.Saves
	// inotify wakes the supervisor the moment that the file is saved, before the task has done much more.
	inotify, watch int
	nextLook       time.Time
}

func (r *run) watchCheckpoint() error {
	if r.Checkpoint == "" {
		return nil
	}
	return unfiltered(func() (err error) {
		if r.saves < 0 {
			// If the user has no instance left, looking often does nearly as well.
			r.saves, _ = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
		}
		r.checkpoint = &checkpoint{Saves: confine.NewSaves(r.savedState()), inotify: r.saves}
		r.checkpoint.watch, _ = unix.InotifyAddWatch(r.saves, filesDir+path.Dir(r.Checkpoint), unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO)
		return nil
	})
}

func (r *run) savedState() confine.Usage { return confine.UsageOf(r.files, r.Checkpoint[1:]) }

// wakes returns the descriptor to wait on, or -1.
func (c *checkpoint) wakes() int {
	if c == nil {
		return -1
	}
	return c.inotify
}

func (c *checkpoint) close() {
	if c != nil && c.watch >= 0 {
		_ = unfiltered(func() error {
			_, err := unix.InotifyRmWatch(c.inotify, uint32(c.watch)) // fails if the folder is gone
			return err
		})
	}
}

// takeCheckpointIfDue freezes the task after a save, and has the host copy its files.
func (r *run) takeCheckpointIfDue() {
	c := r.checkpoint
	if c == nil {
		return
	}
	events, _ := unix.Read(c.inotify, r.buffer)
	began := time.Now()
	if events <= 0 && began.Before(c.nextLook) {
		return
	}
	isDue := c.IsDue(began.Sub(r.began), r.savedState())
	// A file that has just been closed is worth stopping for at once. Otherwise it may be open for good.
	isDue = isDue && (events > 0 || !r.isSaving())
	c.nextLook = began.Add(max(child.WatchEvery, lookThrift*time.Since(began)))
	if !isDue {
		return
	}
	r.watcher.start(r.began)
	r.watcher.freeze()
	defer r.watcher.thaw()
	if !awaitStill() || r.isSaving() {
		return
	}
	r.drain()
	state := r.savedState()
	r.next.Frozen = true
	r.send()
	r.talk.Next()
	c.Taken(began.Sub(r.began), time.Since(r.began), state)
}

func (r *run) isSaving() bool {
	return slices.ContainsFunc(listProcesses(), func(p process) bool { return p.writesWithin(rootDir + r.Checkpoint) })
}

// awaitStill reports whether every thread has stopped in time.
func awaitStill() bool {
	const within = time.Second
	for began := time.Now(); time.Since(began) < within; time.Sleep(time.Millisecond) {
		if !slices.ContainsFunc(listProcesses(), process.isRunning) {
			return true
		}
	}
	return false
}
