//go:build linux && (amd64 || arm64)

package supervisor

import (
	"cmp"
	"errors"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/slot/seccomp"
)

// supervisor belongs to the main thread, which is under the tasks' filter.
type supervisor struct {
	confine.Setup
	talk   *confine.Talk
	mounts mounts
	files  *os.Root
	// null is a task's input if it has none. saves is an inotify instance, or -1 until a task has a checkpoint.
	null, saves int
	buffer      []byte
	// user is set if a task's isn't the supervisor's.
	user *syscall.Credential

	began time.Time
	// While a task has a watcher, that has the share.
	share share
	// told is the part of the share's time that the host has heard of.
	told time.Duration
}

func serve(talk *confine.Talk, setup confine.Setup) (err error) {
	runtime.LockOSThread()
	s := &supervisor{Setup: setup, talk: talk, saves: -1, buffer: make([]byte, 64<<10), began: time.Now()}
	s.share.governor = child.NewGovernor(setup.Share, setup.Cores)
	if os.Geteuid() != taskUser {
		s.user = &syscall.Credential{Uid: taskUser, Gid: taskUser}
	}
	s.mounts.givesAway = s.user != nil
	if err := s.prepare(); err != nil {
		return err
	}
	talk.Send(&confine.Event{})
	for {
		if start := talk.Next().Start; start != nil {
			talk.Send(s.run(start))
		}
	}
}

func (s *supervisor) prepare() error {
	syscall.Umask(0o022)
	if s.Lowest {
		child.YieldSession()
	}
	// Short of memory, the kernel then picks a task before any program of the volunteer's.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	var all steps
	all.do("closing inherited files", func() error { return unix.CloseRange(3, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC) })
	all.do("entering the sandbox", func() error { return enter(s.Setup) })
	all.do("opening the scratch folder", func() (err error) {
		s.files, err = os.OpenRoot(filesDir)
		return err
	})
	all.do("opening /dev/null", func() (err error) {
		s.null, err = unix.Open(devDir+"/null", unix.O_RDONLY|unix.O_CLOEXEC, 0)
		return err
	})
	keepSpareThreads()
	dropSignalHandlers()
	all.do("setting resource limits", lowerLimits)
	all.do("confining the thread that starts tasks", s.confineThread)
	return all.err
}

// keepSpareThreads leaves the runtime some idle ones, since a task that forks without end leaves it none to make.
func keepSpareThreads() {
	const spare = 6
	var locked, ended sync.WaitGroup
	locked.Add(spare)
	for range spare {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}

// dropSignalHandlers restores every default action, which also undoes any that the host's starter had ignored.
func dropSignalHandlers() {
	const signals, setSize = 64, 8
	var defaultAction [4]uint64
	for signal := uintptr(1); signal <= signals; signal++ {
		// That fails only for SIGKILL and SIGSTOP, which have no handler.
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, signal, uintptr(unsafe.Pointer(&defaultAction)), 0, setSize, 0, 0)
	}
}

func lowerLimits() (err error) {
	for resource, most := range map[int]uint64{
		unix.RLIMIT_CORE:       1, // the one size at which no dump is piped to the machine's crash reporter either
		unix.RLIMIT_NOFILE:     4096,
		unix.RLIMIT_NPROC:      limit.Threads + 64, // so that the watcher sees a task pass its limit
		unix.RLIMIT_SIGPENDING: 1024,
		unix.RLIMIT_MEMLOCK:    8 << 20,
		unix.RLIMIT_NICE:       0,
		unix.RLIMIT_RTPRIO:     0,
	} {
		err = errors.Join(err, child.LowerLimit(resource, most))
	}
	return err
}

// confineThread settles what tasks inherit. The thread keeps its own capabilities, but no exec passes them on.
func (s *supervisor) confineThread() error {
	if s.Lowest {
		_ = unix.Setpriority(unix.PRIO_PROCESS, 0, 19) // of this thread, so that the watcher's stay ahead of the task's
	}
	for capability := uintptr(0); ; capability++ {
		err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0)
		if errors.Is(err, unix.EINVAL) { // past the kernel's last one
			break
		}
		if err != nil {
			return err
		}
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	held[0].Inheritable = 0 // which empties the ambient set too
	held[1].Inheritable = 0
	if err := cmp.Or(unix.Capset(&header, &held[0]), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)); err != nil {
		return err
	}
	return seccomp.Install(filter())
}

// unfiltered does what the tasks' filter forbids, on another thread.
func unfiltered(do func() error) error {
	done := make(chan error)
	go func() { done <- do() }()
	return <-done
}
