//go:build unix && !linux

package child

import (
	"os"
	"syscall"
	"time"
)

// Apart gives the child a process group of its own. If that is stopped when the host dies, the kernel hangs up on it.
func Apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func cpuTime(*os.Process) (time.Duration, bool) { return 0, false }

// Yield gives this process the lowest priority.
func Yield() { _ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 20) }

// YieldFor does the same for a child.
func YieldFor(child *os.Process) { _ = syscall.Setpriority(syscall.PRIO_PROCESS, child.Pid, 20) }
