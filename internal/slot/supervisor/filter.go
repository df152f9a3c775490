//go:build linux && (amd64 || arm64)

package supervisor

import (
	"slices"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/seccomp"
)

// plainCalls reach only the task's own processes, memory and files, whatever their arguments. Those
// that change users or roots need capabilities, which only the supervisor has, as it starts a task.
var plainCalls = []uint32{
	// Files.
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64,
	unix.SYS_PREADV, unix.SYS_PWRITEV, unix.SYS_PREADV2, unix.SYS_PWRITEV2, unix.SYS_LSEEK, unix.SYS_SENDFILE,
	unix.SYS_SPLICE, unix.SYS_TEE, unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_CLOSE, unix.SYS_DUP, unix.SYS_DUP3,
	unix.SYS_PIPE2, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_STATFS, unix.SYS_FSTATFS,
	unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_GETDENTS64, unix.SYS_READLINKAT, unix.SYS_GETCWD, unix.SYS_CHDIR,
	unix.SYS_FCHDIR, unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2,
	unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN,
	unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_UMASK, unix.SYS_TRUNCATE, unix.SYS_FTRUNCATE, unix.SYS_FLOCK,
	unix.SYS_FSYNC, unix.SYS_FDATASYNC, unix.SYS_FADVISE64, unix.SYS_READAHEAD,
	unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR, unix.SYS_FLISTXATTR,
	// Memory.
	unix.SYS_BRK, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE, unix.SYS_MSYNC, unix.SYS_MINCORE,
	unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL, unix.SYS_MUNLOCKALL, unix.SYS_MEMBARRIER,
	unix.SYS_SHMAT, unix.SYS_SHMDT, unix.SYS_SHMCTL, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
	// Processes and threads.
	unix.SYS_EXECVE, unix.SYS_EXECVEAT, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_WAIT4, unix.SYS_WAITID,
	unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_SETPGID, unix.SYS_GETSID, unix.SYS_SETSID,
	unix.SYS_PIDFD_OPEN, unix.SYS_FUTEX, unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ,
	unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_GETSCHEDULER,
	unix.SYS_SCHED_GET_PRIORITY_MAX, unix.SYS_SCHED_GET_PRIORITY_MIN, unix.SYS_GETPRIORITY, unix.SYS_GETCPU,
	unix.SYS_GETRLIMIT, unix.SYS_SETRLIMIT, unix.SYS_GETRUSAGE, unix.SYS_TIMES,
	// Users.
	unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETRESUID, unix.SYS_GETGID, unix.SYS_GETEGID, unix.SYS_GETRESGID,
	unix.SYS_GETGROUPS, unix.SYS_CAPGET, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETGROUPS, unix.SYS_SETREUID,
	unix.SYS_SETREGID, unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_CHROOT,
	// Signals.
	unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_RT_SIGACTION,
	unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPENDING, unix.SYS_RT_SIGSUSPEND,
	unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_SIGALTSTACK,
	unix.SYS_SIGNALFD4, unix.SYS_RESTART_SYSCALL,
	// Time, and waiting.
	unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_GETRES, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_NANOSLEEP, unix.SYS_GETTIMEOFDAY,
	unix.SYS_GETITIMER, unix.SYS_SETITIMER, unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_GETTIME,
	unix.SYS_TIMER_GETOVERRUN, unix.SYS_TIMER_DELETE, unix.SYS_TIMERFD_CREATE, unix.SYS_TIMERFD_SETTIME,
	unix.SYS_TIMERFD_GETTIME, unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL,
	unix.SYS_EPOLL_PWAIT, unix.SYS_EPOLL_PWAIT2, unix.SYS_EVENTFD2,
	// Sockets, once they are made.
	unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT, unix.SYS_SHUTDOWN,
	unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT, unix.SYS_SENDTO, unix.SYS_RECVFROM,
	unix.SYS_SENDMSG, unix.SYS_RECVMSG, unix.SYS_SENDMMSG, unix.SYS_RECVMMSG,
	// The machine.
	unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETRANDOM,
}

// filter is an allow-list. Any other call reads as one that the kernel lacks, so programs fall back on older ones.
// That keeps out namespaces, mounts, ptrace, bpf, io_uring, keyrings, and the memory files and queues that the watcher couldn't count.
func filter() []unix.SockFilter {
	var rules []seccomp.Rule
	for _, call := range slices.Concat(plainCalls, archCalls) {
		rules = append(rules, seccomp.Allow(call))
	}
	return seccomp.Assemble(slices.Concat(rules, processRules(), memoryRules(), fileRules(), socketRules()), unix.ENOSYS)
}

// oneOf allows a call with these values of an argument, and answers it with an error otherwise.
func oneOf(call, arg uint32, otherwise unix.Errno, values ...uint32) (rules []seccomp.Rule) {
	for _, value := range values {
		rules = append(rules, seccomp.Allow(call, seccomp.Low(arg, value)))
	}
	return append(rules, seccomp.Answer(otherwise, call))
}

func processRules() []seccomp.Rule {
	const thread = unix.CLONE_THREAD | unix.CLONE_FILES
	return slices.Concat(
		[]seccomp.Rule{
			// A thread has its process's descriptors, or the watcher would miss some.
			seccomp.Allow(unix.SYS_CLONE, seccomp.Low(0, 0).Within(namespaces|unix.CLONE_THREAD)),
			seccomp.Allow(unix.SYS_CLONE, seccomp.Low(0, thread).Within(namespaces|thread)),
			seccomp.Answer(unix.EPERM, unix.SYS_CLONE),
			// Each slot's task would pin itself to the same core.
			seccomp.Answer(0, unix.SYS_SCHED_SETAFFINITY),
		},
		// These could otherwise name the supervisor.
		oneOf(unix.SYS_PRLIMIT64, 0, unix.EPERM, 0),
		oneOf(unix.SYS_SETPRIORITY, 0, unix.EPERM, unix.PRIO_PROCESS),
		oneOf(unix.SYS_PRCTL, 0, unix.EINVAL, unix.PR_SET_NAME, unix.PR_GET_NAME, unix.PR_SET_PDEATHSIG, unix.PR_GET_PDEATHSIG,
			unix.PR_GET_DUMPABLE, unix.PR_SET_NO_NEW_PRIVS, unix.PR_GET_NO_NEW_PRIVS, unix.PR_CAPBSET_READ,
			unix.PR_SET_CHILD_SUBREAPER, unix.PR_GET_TIMERSLACK, unix.PR_SET_TIMERSLACK, unix.PR_SVE_GET_VL),
	)
}

func memoryRules() []seccomp.Rule {
	const mostSemaphores = 256
	return []seccomp.Rule{
		// Huge pages of the volunteer's pool are in no figure of a process.
		seccomp.Allow(unix.SYS_MMAP, seccomp.Low(3, 0).Within(unix.MAP_HUGETLB)),
		seccomp.Answer(unix.ENOMEM, unix.SYS_MMAP),
		seccomp.Allow(unix.SYS_SHMGET, seccomp.Low(2, 0).Within(shmHugePages)),
		seccomp.Allow(unix.SYS_SEMGET, seccomp.Low(1, mostSemaphores).OrLess()),
	}
}

// These are SHM_HUGETLB, and the requests of ioctl(2) that package unix doesn't name.
const (
	shmHugePages   = 0o4000
	setNonBlocking = 0x5421
	keepOnExec     = 0x5450
	closeOnExec    = 0x5451
)

func fileRules() []seccomp.Rule {
	rules := slices.Concat(
		// Leases would stall other tasks at a shared file, and larger pipes take memory that isn't charged.
		oneOf(unix.SYS_FCNTL, 1, unix.EINVAL, unix.F_DUPFD, unix.F_DUPFD_CLOEXEC, unix.F_GETFD, unix.F_SETFD, unix.F_GETFL, unix.F_SETFL,
			unix.F_GETLK, unix.F_SETLK, unix.F_SETLKW, unix.F_OFD_GETLK, unix.F_OFD_SETLK, unix.F_OFD_SETLKW, unix.F_GETPIPE_SZ),
		oneOf(unix.SYS_IOCTL, 1, unix.ENOTTY, unix.TIOCINQ, setNonBlocking, keepOnExec, closeOnExec,
			unix.SIOCGIFCONF, unix.SIOCGIFFLAGS, unix.SIOCGIFADDR, unix.SIOCGIFNETMASK, unix.SIOCGIFINDEX),
		oneOf(unix.SYS_CLOSE_RANGE, 2, unix.EINVAL, 0, unix.CLOSE_RANGE_CLOEXEC),
	)
	// One call of the first could fill the disk between two looks. The attributes of an area would reach the next task.
	for _, call := range []uint32{
		unix.SYS_FALLOCATE, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR,
		unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR,
	} {
		rules = append(rules, seccomp.Answer(unix.EOPNOTSUPP, call))
	}
	return rules
}

// socketRules allow the families that stay within a network namespace, as vsock doesn't.
func socketRules() (rules []seccomp.Rule) {
	for _, call := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		rules = append(rules, seccomp.Allow(call, seccomp.Low(0, unix.AF_UNIX)))
		for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
			for _, protocol := range []uint32{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP} {
				isStreamOrDatagram := seccomp.Low(1, unix.SOCK_DGRAM).Within(0xf).OrLess()
				rules = append(rules, seccomp.Allow(call, seccomp.Low(0, family), isStreamOrDatagram, seccomp.Low(2, protocol)))
			}
		}
		rules = append(rules, seccomp.Answer(unix.EAFNOSUPPORT, call))
	}
	// A socket keeps the buffers that it is charged for.
	for _, option := range []uint32{unix.SO_SNDBUF, unix.SO_RCVBUF} {
		rules = append(rules, seccomp.Answer(0, unix.SYS_SETSOCKOPT, seccomp.Low(1, unix.SOL_SOCKET), seccomp.Low(2, option)))
	}
	// The first two would load code into the kernel.
	return append(rules,
		seccomp.Answer(unix.ENOPROTOOPT, unix.SYS_SETSOCKOPT, seccomp.Low(1, unix.SOL_SOCKET), seccomp.Low(2, unix.SO_ATTACH_FILTER)),
		seccomp.Answer(unix.ENOPROTOOPT, unix.SYS_SETSOCKOPT, seccomp.Low(1, unix.SOL_TCP), seccomp.Low(2, unix.TCP_ULP)),
		seccomp.Allow(unix.SYS_SETSOCKOPT))
}
