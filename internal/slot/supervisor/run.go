//go:build linux && (amd64 || arm64)

package supervisor

import (
	"cmp"
	"errors"
	"os"
	"path"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
)

const (
	// A task's first moment is spent waiting for its end alone, which is all that a short one needs.
	firstMoment = 2 * time.Millisecond
	// reapEvery is how often a task's orphans are reaped, at least.
	reapEvery = 250 * time.Millisecond
	// useEvery is how often the host hears what a task uses.
	useEvery = 500 * time.Millisecond
	// eventSize is the printed text past which an event is sent at once.
	eventSize = 64 << 10
)

// run is one task. Only its watcher is shared with other goroutines.
type run struct {
	*supervisor
	*confine.Start
	began time.Time

	pid, pidfd int
	// outputs are this end of its standard output and error. One that has ended is -1.
	outputs [2]int
	// status is that of its first process, once that has ended.
	status *unix.WaitStatus

	// next has the text that was printed since the last event, which was sent at lastSent.
	next      confine.Event
	lastSent  time.Time
	useToldAt time.Duration
	watcher   *watcher
	// checkpoint is nil if the task has none.
	checkpoint *checkpoint
}

// run returns a task's last event.
func (s *supervisor) run(start *confine.Start) *confine.Event {
	r := &run{supervisor: s, Start: start, outputs: [2]int{-1, -1}}
	r.watcher = newWatcher(s, start)
	end, err := r.toEnd()
	if err := cmp.Or(err, s.mounts.clear(), clearSharedMemory()); err != nil {
		end = confine.Failure(confine.Killed, "its sandbox failed: %v", err)
		end.IsLast = true
	}
	r.next.End = end
	r.next.Use = s.takeUse(0)
	return &r.next
}

func (s *supervisor) takeUse(memory int64) *confine.Use {
	total := s.share.total()
	use := &confine.Use{CPU: total - s.told, Memory: memory}
	s.told = total
	return use
}

// tellUse lets the host count a long task while it runs.
func (r *run) tellUse() {
	if time.Since(r.began) < r.useToldAt+useEvery || r.talk.Hold().Frozen {
		return
	}
	r.useToldAt = time.Since(r.began)
	r.talk.Send(&confine.Event{Use: r.takeUse(r.watcher.memory.Load())})
}

func (r *run) toEnd() (*confine.End, error) {
	if err := r.mounts.prepare(r.Start); err != nil {
		return nil, err
	}
	if err := r.watchCheckpoint(); err != nil {
		return nil, err
	}
	defer r.checkpoint.close()
	defer r.closeOutputs()
	if end, err := r.spawn(); end != nil || err != nil {
		return end, err
	}
	defer unix.Close(r.pidfd)
	r.follow()
	verdict := r.watcher.stop()
	r.killAll()
	r.drain()
	// Short tasks end before the watcher's first look, and owe for their time too.
	time.Sleep(r.share.owed(time.Since(r.supervisor.began), nil, r.talk.Hold().Share))
	return cmp.Or(verdict, r.end()), nil
}

func (r *run) end() *confine.End {
	if changed := r.mounts.changedInput(); changed != "" {
		return confine.Failure(confine.Refused, "it changed its input %s; have it work on a copy", changed)
	}
	if r.watcher.printed.Load() > r.Disk { // since the watcher's last look
		return confine.OverDisk(r.Disk)
	}
	if r.status.Signaled() {
		signal := r.status.Signal()
		return confine.Failure(confine.Killed, "it died of %s (%v)", cmp.Or(unix.SignalName(signal), "a signal"), signal)
	}
	return &confine.End{Status: r.status.ExitStatus()}
}

// spawn returns an end if the task can't start.
func (r *run) spawn() (*confine.End, error) {
	files := []uintptr{uintptr(r.null)}
	if r.Stdin != "" {
		stdin, err := os.Open(path.Join(treesDir, r.Stdin))
		if err != nil {
			return nil, err
		}
		defer stdin.Close()
		files[0] = stdin.Fd()
	}
	for i := range r.outputs {
		theirs, err := r.openOutput(i)
		if err != nil {
			return nil, err
		}
		defer unix.Close(theirs)
		files = append(files, uintptr(theirs))
	}
	r.began = time.Now()
	r.lastSent = r.began
	confinement := &syscall.SysProcAttr{Chroot: rootDir, Credential: r.user, Setpgid: true, PidFD: &r.pidfd}
	var err error
	r.pid, err = syscall.ForkExec(r.Program, r.Args, &syscall.ProcAttr{Dir: r.Dir, Env: r.Env, Files: files, Sys: confinement})
	switch {
	case err == nil:
		return nil, nil
	case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.ENOMEM):
		return nil, err
	}
	return confine.Failure(confine.Refused, "%s can't start in %s: %v", r.Program, r.Dir, err), nil
}

// openOutput makes a pipe, and returns the task's end.
func (r *run) openOutput(i int) (theirs int, err error) {
	var pipe [2]int
	if err := unix.Pipe2(pipe[:], unix.O_CLOEXEC); err != nil {
		return 0, err
	}
	r.outputs[i] = pipe[0]
	_, err = unix.FcntlInt(uintptr(pipe[0]), unix.F_SETFL, unix.O_NONBLOCK)
	if r.user != nil { // or the task couldn't open it again, as /dev/stdout
		err = cmp.Or(err, unix.Fchown(pipe[1], taskUser, taskUser))
	}
	return pipe[1], err
}

func (r *run) closeOutputs() {
	for _, fd := range r.outputs {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}

// follow passes on what the task prints, until its first process has ended.
func (r *run) follow() {
	await(firstMoment, r.pidfd)
	for r.reap(unix.WNOHANG); r.status == nil; r.reap(unix.WNOHANG) {
		r.read()
		isOld := time.Since(r.began) >= child.WatchEvery
		if isOld {
			r.watcher.start(r.began)
		}
		r.sendIfDue()
		r.tellUse()
		r.takeCheckpointIfDue()
		patience := reapEvery
		if !isOld || r.unsent() > 0 || r.checkpoint != nil {
			patience = child.WatchEvery
		}
		await(patience, r.pidfd, r.outputs[0], r.outputs[1], r.checkpoint.wakes())
	}
}

// await returns when one of some descriptors can be read, or after a time. It passes over those that are -1.
func await(patience time.Duration, fds ...int) {
	var polled [4]unix.PollFd
	for i, fd := range fds {
		polled[i] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	}
	_, _ = unix.Poll(polled[:len(fds)], int(patience.Milliseconds())) // the caller looks for itself anyway
}

// reap waits for the children that have ended or, without WNOHANG, for all.
func (r *run) reap(options int) {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, options|unix.WALL, nil)
		if pid == r.pid && r.status == nil {
			r.status = new(status)
		}
		if pid <= 0 && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

// killAll needs one signal, since the kernel lets no process fork while that is being sent.
func (r *run) killAll() {
	if err := unix.Kill(-1, unix.SIGKILL); !errors.Is(err, unix.ESRCH) {
		r.reap(0)
	}
}

// read takes some of what is in the pipes, and reports whether there may be more.
func (r *run) read() (more bool) {
	for i, text := range []*[]byte{&r.next.Stdout, &r.next.Stderr} {
		if r.outputs[i] < 0 {
			continue
		}
		n, err := unix.Read(r.outputs[i], r.buffer)
		switch {
		case n > 0:
			*text = append(*text, r.buffer[:n]...)
			r.watcher.printed.Add(int64(n))
			more = true
		case err == nil:
			_ = unix.Close(r.outputs[i])
			r.outputs[i] = -1
		}
	}
	return more
}

// drain empties the pipes of a task that can't print.
func (r *run) drain() {
	for r.read() {
		if r.unsent() >= eventSize {
			r.send()
		}
	}
}

func (r *run) unsent() int { return len(r.next.Stdout) + len(r.next.Stderr) }

func (r *run) sendIfDue() {
	if r.unsent() >= eventSize || r.unsent() > 0 && time.Since(r.lastSent) >= child.WatchEvery {
		r.watcher.start(r.began) // the host may keep this thread waiting
		r.send()
	}
}

func (r *run) send() {
	r.talk.Send(&r.next)
	r.next = confine.Event{Stdout: r.next.Stdout[:0], Stderr: r.next.Stderr[:0]}
	r.lastSent = time.Now()
}
