package child

import (
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Windows counts a process's time in ticks of 16 ms, which is too coarse.
func cpuTime(*os.Process) (time.Duration, bool) { return 0, false }

// Apart keeps the child from the console's Ctrl-C, which would look like a crash.
func Apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Yield gives this process the lowest priority.
func Yield() { _ = windows.SetPriorityClass(windows.CurrentProcess(), windows.IDLE_PRIORITY_CLASS) }

// YieldFor does the same for a child.
func YieldFor(child *os.Process) {
	_ = child.WithHandle(func(handle uintptr) {
		_ = windows.SetPriorityClass(windows.Handle(handle), windows.IDLE_PRIORITY_CLASS)
	})
}

var ntdll = windows.NewLazySystemDLL("ntdll.dll")

// hostsJob ends its processes when this one does, even those that are suspended. It is never closed.
var hostsJob = sync.OnceValue(func() windows.Handle {
	job, _ := windows.CreateJobObject(nil, nil)
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, _ = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return job
})

// signalStop stops a child, or lets it go on. That fails only if it has exited.
func signalStop(child *os.Process, stop bool) {
	_ = child.WithHandle(func(handle uintptr) {
		call := "NtResumeProcess"
		if stop {
			call = "NtSuspendProcess"
			_ = windows.AssignProcessToJobObject(hostsJob(), windows.Handle(handle))
		}
		_, _, _ = ntdll.NewProc(call).Call(handle)
	})
}
