//go:build linux && (amd64 || arm64)

package sandbox

import "golang.org/x/sys/unix"

// rule allows a system call whose arguments pass all its tests.
type rule struct {
	call  uint32
	tests []test
}

// test compares one 32-bit word of struct seccomp_data.
type test struct {
	offset, value uint32
	atMost        bool // else equal
}

const (
	offsetCall = 0
	offsetArch = 4
	offsetArgs = 16
)

// low tests the low half of an argument, which is all the kernel reads of an int.
func low(arg, value uint32) test  { return test{offset: offsetArgs + 8*arg, value: value} }
func high(arg, value uint32) test { return test{offset: offsetArgs + 8*arg + 4, value: value} }

func (t test) orLess() test {
	t.atMost = true
	return t
}

func allow(call uint32, tests ...test) rule { return rule{call, tests} }

// allowList is what the Go runtime needs to compute. All else fails.
func allowList(pid uint32, memory int64, key uintptr) []rule {
	const (
		thread    = unix.CLONE_VM | unix.CLONE_FS | unix.CLONE_FILES | unix.CLONE_SIGHAND | unix.CLONE_SYSVSEM | unix.CLONE_THREAD
		private   = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
		readWrite = unix.PROT_READ | unix.PROT_WRITE
	)
	rules := []rule{
		allow(unix.SYS_CLONE, low(0, thread)),
		allow(unix.SYS_CLONE, low(0, thread|unix.CLONE_SETTLS)),
		// Not SIGCONT, which would undo the stopping of an idle slot.
		allow(unix.SYS_TGKILL, low(0, pid), low(2, uint32(unix.SIGCONT)-1).orLess()),
		allow(unix.SYS_TGKILL, low(0, pid), low(2, uint32(unix.SIGURG))),
		allow(unix.SYS_EXECVEAT, low(5, uint32(key)), high(5, uint32(key>>32))),
		allow(unix.SYS_FCNTL, low(1, unix.F_GETFD)),
		allow(unix.SYS_FCNTL, low(1, unix.F_GETFL)),
		allow(unix.SYS_SCHED_GETAFFINITY, low(0, 0)),
		allow(unix.SYS_MADVISE, low(2, unix.MADV_DONTNEED)),
		allow(unix.SYS_MADVISE, low(2, unix.MADV_FREE)),
	}
	// RLIMIT_DATA counts only private, writable mappings, so there are no others
	// that hold memory. It lets one mapping that replaces a reservation pass the
	// limit, so no mapping may be larger than the limit itself.
	size, rest := uint32(memory>>32), uint32(memory)
	for _, flags := range []uint32{private, private | unix.MAP_FIXED} {
		rules = append(rules,
			allow(unix.SYS_MMAP, low(3, flags), low(2, unix.PROT_NONE)),
			allow(unix.SYS_MMAP, low(3, flags), low(2, readWrite), high(1, size), low(1, rest).orLess()))
		if size > 0 {
			rules = append(rules, allow(unix.SYS_MMAP, low(3, flags), low(2, readWrite), high(1, size-1).orLess()))
		}
	}
	for _, call := range append(archCalls,
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_CLOSE, unix.SYS_MUNMAP, unix.SYS_FUTEX, unix.SYS_SCHED_YIELD,
		unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME, unix.SYS_GETTIMEOFDAY, unix.SYS_GETRANDOM,
		unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_SIGALTSTACK, unix.SYS_RESTART_SYSCALL,
		unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT, unix.SYS_EVENTFD2,
		unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_EXIT, unix.SYS_EXIT_GROUP,
	) {
		rules = append(rules, allow(call))
	}
	return rules
}

// assemble makes each rule a block that allows, or falls through to the next.
func assemble(rules []rule) []unix.SockFilter {
	var program []unix.SockFilter
	for _, r := range rules {
		tests := append([]test{{offset: offsetCall, value: r.call}, {offset: offsetArch, value: auditArch}}, r.tests...)
		for i, t := range tests {
			toNextRule := uint8(2*(len(tests)-1-i) + 1)
			jump := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: t.value, Jf: toNextRule}
			if t.atMost {
				jump = unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: t.value, Jt: toNextRule}
			}
			program = append(program, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: t.offset}, jump)
		}
		program = append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW})
	}
	// A refused mapping reads as a lack of memory, which the Go runtime reports as that.
	return append(program,
		unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offsetCall},
		unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: unix.SYS_MMAP, Jf: 1},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOMEM)},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)})
}
