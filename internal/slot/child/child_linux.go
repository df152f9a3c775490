package child

import (
	"errors"
	"os"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Apart gives the child a session of its own. The death signal reaches even one that is stopped.
func Apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}

// cpuTime reads the clock that clock_getcpuclockid(3) names, without waking the runtime's monitor.
func cpuTime(child *os.Process) (time.Duration, bool) {
	var t unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(^child.Pid<<3|2), uintptr(unsafe.Pointer(&t)), 0)
	return time.Duration(t.Nano()), errno == 0
}

// Yield gives this process the lowest priority, as far as it may. With autogroups, sched(7), a
// nice value counts only within a session, so the session needs one too, which the kernel grants ten times a second.
func Yield() {
	YieldSession()
	_ = unix.Setpriority(unix.PRIO_PGRP, 0, 19) // of the group, since that of a process is just one thread's
}

// YieldFor does the same for a child.
func YieldFor(child *os.Process) {
	yieldSession(strconv.Itoa(child.Pid))
	_ = unix.Setpriority(unix.PRIO_PGRP, child.Pid, 19)
}

// YieldSession is the part of Yield that is the session's.
func YieldSession() { yieldSession("self") }

func yieldSession(process string) {
	for range 20 {
		if !errors.Is(os.WriteFile("/proc/"+process+"/autogroup", []byte("19"), 0), unix.EAGAIN) {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// LowerLimit sets a resource's limit for good. A limit that is already lower stays.
func LowerLimit(resource int, most uint64) error {
	var current unix.Rlimit
	if err := unix.Getrlimit(resource, &current); err != nil {
		return err
	}
	most = min(most, current.Max)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: most, Max: most})
}
