//go:build linux && (amd64 || arm64)

package sandbox

import (
	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/seccomp"
	"github.com/javelin/javelin/internal/slot/shared"
)

// The operations of futex(2) that stay within one process, which package unix doesn't name.
const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

// allowList is what the Go runtime needs to compute. All else fails.
//
// It leaves out sched_getaffinity. Go then takes the machine to have one core from its first
// instruction, and so starts few threads, however many cores there are.
func allowList(pid uint32, memory int64, key uintptr) []seccomp.Rule {
	const thread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_SYSVSEM | unix.CLONE_THREAD
	rules := []seccomp.Rule{
		seccomp.Allow(unix.SYS_CLONE, seccomp.Low(0, thread)),
		seccomp.Allow(unix.SYS_CLONE, seccomp.Low(0, thread|unix.CLONE_SETTLS)),
		// Not SIGCONT, which would undo the stopping of an idle slot, nor the real-time signals, which queue in the kernel.
		seccomp.Allow(unix.SYS_TGKILL, seccomp.Low(0, pid), seccomp.Low(2, uint32(unix.SIGCONT)-1).OrLess()),
		seccomp.Allow(unix.SYS_TGKILL, seccomp.Low(0, pid), seccomp.Low(2, uint32(unix.SIGURG))),
		seccomp.Allow(unix.SYS_EXECVEAT, seccomp.Low(5, uint32(key)), seccomp.High(5, uint32(key>>32))),
		seccomp.Allow(unix.SYS_FCNTL, seccomp.Low(1, unix.F_GETFD)),
		seccomp.Allow(unix.SYS_FCNTL, seccomp.Low(1, unix.F_GETFL)),
		seccomp.Allow(unix.SYS_MADVISE, seccomp.Low(2, unix.MADV_DONTNEED)),
		seccomp.Allow(unix.SYS_MADVISE, seccomp.Low(2, unix.MADV_FREE)),
		// The other operations reach pages that processes share, or name other processes' threads.
		seccomp.Allow(unix.SYS_FUTEX, seccomp.Low(1, futexWaitPrivate)),
		seccomp.Allow(unix.SYS_FUTEX, seccomp.Low(1, futexWakePrivate)),
		// A CPU profile samples by this timer, which counts and signals only the guest itself.
		seccomp.Allow(unix.SYS_SETITIMER, seccomp.Low(0, uint32(unix.ItimerProf))),
		// The next two clocks can wake a sleeping machine, and negative ones are other processes' CPU time.
		seccomp.Allow(unix.SYS_CLOCK_GETTIME, seccomp.Low(0, unix.CLOCK_BOOTTIME).OrLess()),
		seccomp.Allow(unix.SYS_CLOCK_NANOSLEEP, seccomp.Low(0, unix.CLOCK_BOOTTIME).OrLess()),
	}
	rules = append(rules, archRules...)
	rules = append(rules, mappingRules(memory)...)
	// Whatever their arguments, these reach only the guest's own memory, signals and descriptors.
	for _, call := range []uint32{
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_CLOSE, unix.SYS_MUNMAP, unix.SYS_SCHED_YIELD,
		unix.SYS_NANOSLEEP, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRANDOM,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
		unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
		unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	} {
		rules = append(rules, seccomp.Allow(call))
	}
	return rules
}

// mappingRules allow the memory that the host shares, reservations, and the private, writable mappings that RLIMIT_DATA counts.
// That limit lets one mapping that replaces a reservation pass it, so no mapping may be larger than the limit itself.
func mappingRules(memory int64) []seccomp.Rule {
	const (
		private   = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
		readWrite = unix.PROT_READ | unix.PROT_WRITE
	)
	highHalf := uint32(memory >> 32)
	lowHalf := uint32(memory)
	rules := []seccomp.Rule{
		seccomp.Allow(unix.SYS_MMAP, seccomp.Low(3, unix.MAP_SHARED), seccomp.Low(2, readWrite), seccomp.Low(4, shared.FD), seccomp.High(1, 0), seccomp.Low(1, shared.Size)),
	}
	for _, flags := range []uint32{private, private | unix.MAP_FIXED} {
		rules = append(rules,
			seccomp.Allow(unix.SYS_MMAP, seccomp.Low(3, flags), seccomp.Low(2, unix.PROT_NONE)),
			seccomp.Allow(unix.SYS_MMAP, seccomp.Low(3, flags), seccomp.Low(2, readWrite), seccomp.High(1, highHalf), seccomp.Low(1, lowHalf).OrLess()))
		if highHalf > 0 {
			rules = append(rules, seccomp.Allow(unix.SYS_MMAP, seccomp.Low(3, flags), seccomp.Low(2, readWrite), seccomp.High(1, highHalf-1).OrLess()))
		}
	}
	// A refused mapping reads as a lack of memory, which the Go runtime reports as that.
	return append(rules, seccomp.Answer(unix.ENOMEM, unix.SYS_MMAP))
}
