//go:build linux && (amd64 || arm64)

package sandbox

import (
	"testing"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/seccomp"
	"github.com/javelin/javelin/internal/slot/shared"
	"github.com/javelin/javelin/internal/test/seccomptest"
)

func TestWhatAGuestMayCall(t *testing.T) {
	const (
		pid, memory, key = 100, 5 << 30, 0x1122334455667788
		readWrite        = unix.PROT_READ | unix.PROT_WRITE
		private          = unix.MAP_PRIVATE | unix.MAP_ANONYMOUS
		yes              = unix.SECCOMP_RET_ALLOW
		no               = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
		noMemory         = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOMEM)
		clockOfInit      = uint64(1<<64 + ^1<<3 | 2)
		x32              = 1 << 30
		futexLockPI      = 6
	)
	filter := seccomp.Assemble(allowList(pid, memory, key), unix.EPERM)
	for name, c := range map[string]struct {
		call seccomptest.Call
		want uint32
	}{
		"its own CPU time":           {seccomptest.Calling(unix.SYS_CLOCK_GETTIME, unix.CLOCK_PROCESS_CPUTIME_ID), yes},
		"another process's CPU time": {seccomptest.Calling(unix.SYS_CLOCK_GETTIME, clockOfInit), no},
		"sleeping on that clock":     {seccomptest.Calling(unix.SYS_CLOCK_NANOSLEEP, clockOfInit), no},
		"waking the machine":         {seccomptest.Calling(unix.SYS_CLOCK_NANOSLEEP, unix.CLOCK_REALTIME_ALARM), no},
		"a private futex":            {seccomptest.Calling(unix.SYS_FUTEX, 0, futexWaitPrivate), yes},
		"a shared futex":             {seccomptest.Calling(unix.SYS_FUTEX, 0, 0), no},
		"a futex with an owner":      {seccomptest.Calling(unix.SYS_FUTEX, 0, futexWaitPrivate|futexLockPI), no},
		"counting cores":             {seccomptest.Calling(unix.SYS_SCHED_GETAFFINITY), no},
		"preempting its thread":      {seccomptest.Calling(unix.SYS_TGKILL, pid, pid, uint64(unix.SIGURG)), yes},
		"signalling another process": {seccomptest.Calling(unix.SYS_TGKILL, pid+1, pid+1, 0), no},
		"continuing itself":          {seccomptest.Calling(unix.SYS_TGKILL, pid, pid, uint64(unix.SIGCONT)), no},
		"queueing signals":           {seccomptest.Calling(unix.SYS_TGKILL, pid, pid, 40), no},
		"forking":                    {seccomptest.Calling(unix.SYS_CLONE, uint64(unix.SIGCHLD)), no},
		"the launcher's exec":        {seccomptest.Calling(unix.SYS_EXECVEAT, 0, 0, 0, 0, 0, key), yes},
		"an exec with half the key":  {seccomptest.Calling(unix.SYS_EXECVEAT, 0, 0, 0, 0, 0, key&(1<<32-1)), no},
		"enlarging a pipe":           {seccomptest.Calling(unix.SYS_FCNTL, 1, unix.F_SETPIPE_SZ), no},
		"huge pages":                 {seccomptest.Calling(unix.SYS_MADVISE, 0, 0, unix.MADV_HUGEPAGE), no},
		"mapping its limit":          {seccomptest.Calling(unix.SYS_MMAP, 0, memory, readWrite, private), yes},
		"mapping just under 4 GiB":   {seccomptest.Calling(unix.SYS_MMAP, 0, 4<<30-1, readWrite, private), yes},
		"mapping a byte too many":    {seccomptest.Calling(unix.SYS_MMAP, 0, memory+1, readWrite, private), noMemory},
		"mapping 8 GiB":              {seccomptest.Calling(unix.SYS_MMAP, 0, 8<<30, readWrite, private), noMemory},
		"reserving a terabyte":       {seccomptest.Calling(unix.SYS_MMAP, 0, 1<<40, unix.PROT_NONE, private), yes},
		"mapping a stack":            {seccomptest.Calling(unix.SYS_MMAP, 0, 4096, readWrite, private|unix.MAP_GROWSDOWN), noMemory},
		"mapping the shared memory":  {seccomptest.Calling(unix.SYS_MMAP, 0, shared.Size, readWrite, unix.MAP_SHARED, shared.FD), yes},
		"mapping more of it":         {seccomptest.Calling(unix.SYS_MMAP, 0, 1<<32+shared.Size, readWrite, unix.MAP_SHARED, shared.FD), noMemory},
		"mapping it as code":         {seccomptest.Calling(unix.SYS_MMAP, 0, shared.Size, readWrite|unix.PROT_EXEC, unix.MAP_SHARED, shared.FD), noMemory},
		"mapping another file":       {seccomptest.Calling(unix.SYS_MMAP, 0, shared.Size, readWrite, unix.MAP_SHARED, 0), noMemory},
		"sharing fresh memory":       {seccomptest.Calling(unix.SYS_MMAP, 0, shared.Size, readWrite, unix.MAP_SHARED|unix.MAP_ANONYMOUS, shared.FD), noMemory},
		"mapping code":               {seccomptest.Calling(unix.SYS_MMAP, 0, 4096, readWrite|unix.PROT_EXEC, private), noMemory},
		"writing by the x32 ABI":     {seccomptest.Calling(x32 | unix.SYS_WRITE), no},
	} {
		if got := seccomptest.Verdict(t, filter, c.call); got != c.want {
			t.Errorf("%s: got %#x, want %#x", name, got, c.want)
		}
	}
}
