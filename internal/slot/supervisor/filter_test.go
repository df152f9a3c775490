//go:build linux && (amd64 || arm64)

package supervisor

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/test/seccomptest"
)

func TestTheFilterKeepsOutWhatNamespacesDont(t *testing.T) {
	calling := seccomptest.Calling
	const fork, thread = uint64(unix.SIGCHLD), unix.CLONE_VM | unix.CLONE_FILES | unix.CLONE_THREAD
	allowed := map[string]seccomptest.Call{
		"a process":      calling(unix.SYS_CLONE, fork),
		"a thread":       calling(unix.SYS_CLONE, thread),
		"a program":      calling(unix.SYS_EXECVE),
		"a local socket": calling(unix.SYS_SOCKET, unix.AF_UNIX, unix.SOCK_STREAM),
		"TCP":            calling(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC),
		"its own limits": calling(unix.SYS_PRLIMIT64, 0),
	}
	refused := map[string]seccomptest.Call{
		"a user namespace":            calling(unix.SYS_CLONE, fork|unix.CLONE_NEWUSER),
		"clone3, with hidden flags":   calling(unix.SYS_CLONE3),
		"a thread with its own files": calling(unix.SYS_CLONE, thread&^unix.CLONE_FILES),
		"unshare":                     calling(unix.SYS_UNSHARE),
		"setns":                       calling(unix.SYS_SETNS),
		"mount":                       calling(unix.SYS_MOUNT),
		"ptrace":                      calling(unix.SYS_PTRACE),
		"another's memory":            calling(unix.SYS_PROCESS_VM_READV),
		"another's descriptor":        calling(unix.SYS_PIDFD_GETFD),
		"the supervisor's limits":     calling(unix.SYS_PRLIMIT64, 1),
		"bpf":                         calling(unix.SYS_BPF),
		"io_uring":                    calling(unix.SYS_IO_URING_SETUP),
		"keyrings":                    calling(unix.SYS_KEYCTL),
		"performance counters":        calling(unix.SYS_PERF_EVENT_OPEN),
		"userfaultfd":                 calling(unix.SYS_USERFAULTFD),
		"typing on a terminal":        calling(unix.SYS_IOCTL, 0, unix.TIOCSTI),
		"the same, with high bits":    calling(unix.SYS_IOCTL, 0, 1<<32|unix.TIOCSTI),
		"vsock":                       calling(unix.SYS_SOCKET, unix.AF_VSOCK, unix.SOCK_STREAM),
		"netlink":                     calling(unix.SYS_SOCKET, unix.AF_NETLINK, unix.SOCK_RAW),
		"a raw socket":                calling(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_RAW),
		"SCTP":                        calling(unix.SYS_SOCKET, unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_SCTP),
		"a file in memory":            calling(unix.SYS_MEMFD_CREATE),
		"a message queue":             calling(unix.SYS_MSGGET),
		"huge pages":                  calling(unix.SYS_MMAP, 0, 0, 0, unix.MAP_HUGETLB),
		"the disk in one call":        calling(unix.SYS_FALLOCATE),
		"another processor's call":    {Number: unix.SYS_READ, Arch: unix.AUDIT_ARCH_I386},
	}
	for name, call := range allowed {
		if seccomptest.Verdict(t, filter(), call) != unix.SECCOMP_RET_ALLOW {
			t.Error("it refuses", name)
		}
	}
	for name, call := range refused {
		if seccomptest.Verdict(t, filter(), call) == unix.SECCOMP_RET_ALLOW {
			t.Error("it allows", name)
		}
	}
}
