//go:build linux && (amd64 || arm64)

package sandbox

import "golang.org/x/sys/unix"

// The operations of futex(2) that stay within one process, which package unix doesn't name.
const (
	futexWaitPrivate = 128
	futexWakePrivate = 129
)

// allowList is what the Go runtime needs to compute. All else fails.
//
// It leaves out sched_getaffinity. Go then takes the machine to have one core from its first
// instruction, and so starts few threads, however many cores there are.
func allowList(pid uint32, memory int64, key uintptr) []rule {
	const thread = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_SYSVSEM | unix.CLONE_THREAD
	rules := []rule{
		allow(unix.SYS_CLONE, low(0, thread)),
		allow(unix.SYS_CLONE, low(0, thread|unix.CLONE_SETTLS)),
		// Not SIGCONT, which would undo the stopping of an idle slot, nor the real-time signals, which queue in the kernel.
		allow(unix.SYS_TGKILL, low(0, pid), low(2, uint32(unix.SIGCONT)-1).orLess()),
		allow(unix.SYS_TGKILL, low(0, pid), low(2, uint32(unix.SIGURG))),
		allow(unix.SYS_EXECVEAT, low(5, uint32(key)), high(5, uint32(key>>32))),
		allow(unix.SYS_FCNTL, low(1, unix.F_GETFD)),
		allow(unix.SYS_FCNTL, low(1, unix.F_GETFL)),
		allow(unix.SYS_MADVISE, low(2, unix.MADV_DONTNEED)),
		allow(unix.SYS_MADVISE, low(2, unix.MADV_FREE)),
		// The other operations reach pages that processes share, or name other processes' threads.
		allow(unix.SYS_FUTEX, low(1, futexWaitPrivate)),
		allow(unix.SYS_FUTEX, low(1, futexWakePrivate)),
		// A CPU profile samples by this timer, which counts and signals only the guest itself.
		allow(unix.SYS_SETITIMER, low(0, uint32(unix.ItimerProf))),
		// The next two clocks can wake a sleeping machine, and negative ones are other processes' CPU time.
		allow(unix.SYS_CLOCK_GETTIME, low(0, unix.CLOCK_BOOTTIME).orLess()),
		allow(unix.SYS_CLOCK_NANOSLEEP, low(0, unix.CLOCK_BOOTTIME).orLess()),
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
		rules = append(rules, allow(call))
	}
	return rules
}

// mappingRules allow reservations, and the private, writable mappings that RLIMIT_DATA counts.
// That limit lets one mapping that replaces a reservation pass it, so no mapping may be larger than the limit itself.
func mappingRules(memory int64) []rule {
	const (
		private   = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
		readWrite = unix.PROT_READ | unix.PROT_WRITE
	)
	highHalf := uint32(memory >> 32)
	lowHalf := uint32(memory)
	var rules []rule
	for _, flags := range []uint32{private, private | unix.MAP_FIXED} {
		rules = append(rules,
			allow(unix.SYS_MMAP, low(3, flags), low(2, unix.PROT_NONE)),
			allow(unix.SYS_MMAP, low(3, flags), low(2, readWrite), high(1, highHalf), low(1, lowHalf).orLess()))
		if highHalf > 0 {
			rules = append(rules, allow(unix.SYS_MMAP, low(3, flags), low(2, readWrite), high(1, highHalf-1).orLess()))
		}
	}
	return rules
}
