//go:build unix && !linux

package sandbox

import (
	"os"
	"syscall"
	"time"
)

// apart gives the child a process group of its own. If that is stopped when the host dies, the kernel hangs up on it.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func cpuTime(*os.Process) (time.Duration, bool) { return 0, false }

func yield() { _ = syscall.Setpriority(syscall.PRIO_PROCESS, 0, 20) }
