//go:build linux && (amd64 || arm64)

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/seccomp"
	"github.com/javelin/javelin/internal/slot/shared"
)

// probeNative confines a child for real, since a kernel, a container and a
// security module may each refuse some step.
func probeNative(ctx context.Context) error {
	cmd, err := command(ctx, launch{Spec: Spec{Runner: Native, Guest: os.DevNull, Memory: 1 << 40}, Probe: true}, nil, nil)
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s (%w)", firstLine(string(out)), err)
	}
	return nil
}

// becomeNative confines this thread and replaces the process by the guest.
func becomeNative(l launch) error {
	// This is the main thread, whose parent-death signal survives the exec.
	runtime.LockOSThread()
	parent := os.Getppid()
	if err := unix.Prctl(unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL), 0, 0, 0); err != nil {
		return fmt.Errorf("tying the slot to its host: %w", err)
	}
	if !l.Probe && (os.Getppid() != parent || hostIsGone()) {
		return errors.New("the host is gone")
	}
	program, err := copyToMemory(l.Guest)
	if err != nil {
		return fmt.Errorf("loading the guest: %w", err)
	}
	if err := emptyStdin(); err != nil {
		return err
	}
	// The filter admits only an exec that knows this number, and the guest can't read it.
	key := uintptr(rand.Uint64())
	filter := seccomp.Assemble(allowList(uint32(os.Getpid()), l.Memory, key), unix.EPERM)
	name, empty := []byte("javelin-guest\x00"), []byte{0}
	argv, env := []*byte{&name[0], nil}, []*byte{nil}
	if err := confine(l.Memory, filter); err != nil {
		return err
	}
	_, _, errno := unix.RawSyscall6(unix.SYS_EXECVEAT, program.Fd(), uintptr(unsafe.Pointer(&empty[0])),
		uintptr(unsafe.Pointer(&argv[0])), uintptr(unsafe.Pointer(&env[0])), unix.AT_EMPTY_PATH, key)
	runtime.KeepAlive(program)
	if l.Probe && errno == unix.ENOEXEC {
		return nil // allowed to run it, had it been a program
	}
	return fmt.Errorf("running the guest from memory: %w", errno)
}

// hostIsGone covers a host that died before the death signal was set.
func hostIsGone() bool {
	stdin := []unix.PollFd{{Fd: 0}}
	_, _ = unix.Poll(stdin, 0)
	return stdin[0].Revents&unix.POLLHUP != 0
}

func emptyStdin() error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	return unix.Dup3(int(null.Fd()), 0, 0)
}

// copyToMemory lets the guest run with no path open to it.
func copyToMemory(path string) (*os.File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	fd, err := unix.MemfdCreate("javelin-guest", unix.MFD_CLOEXEC|unix.MFD_EXEC)
	if errors.Is(err, unix.EINVAL) { // before Linux 6.3, which had no such flag
		fd, err = unix.MemfdCreate("javelin-guest", unix.MFD_CLOEXEC)
	}
	if err != nil {
		return nil, fmt.Errorf("memfd_create: %w", err)
	}
	program := os.NewFile(uintptr(fd), "guest")
	_, err = io.Copy(program, source)
	return program, err
}

func confine(memory int64, filter []unix.SockFilter) error {
	// Whatever the host inherited without close-on-exec must not reach the guest.
	if err := unix.CloseRange(shared.FD+1, ^uint(0)>>32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("close_range: %w", err)
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("no_new_privs: %w", err)
	}
	if err := denyAllPaths(); err != nil {
		return fmt.Errorf("the kernel offers no Landlock, which needs Linux 5.13 with it enabled: %w", err)
	}
	for _, l := range []struct {
		resource int
		most     uint64
	}{{unix.RLIMIT_CORE, 0}, {unix.RLIMIT_NOFILE, 16}, {unix.RLIMIT_STACK, 8 << 20}, {unix.RLIMIT_DATA, uint64(memory)}} {
		if err := child.LowerLimit(l.resource, l.most); err != nil {
			return fmt.Errorf("setting a resource limit: %w", err)
		}
	}
	if err := dropCapabilities(); err != nil {
		return fmt.Errorf("dropping root's capabilities: %w", err)
	}
	return seccomp.Install(filter)
}

// dropCapabilities matters on a host that root runs, whose guest could otherwise map the page at address zero.
// With no_new_privs, the exec doesn't give them back.
func dropCapabilities() error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held, none [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return err
	}
	if held == none {
		return nil // a service's own filter may forbid the next call
	}
	return unix.Capset(&header, &none[0])
}

// denyAllPaths enforces a ruleset that handles every right of Landlock's first
// version and grants none. It also covers the interpreter that an ELF file may name.
func denyAllPaths() error {
	handled := uint64(unix.LANDLOCK_ACCESS_FS_MAKE_SYM<<1 - 1)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&handled)), unsafe.Sizeof(handled), 0)
	if errno == 0 {
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
	if errno != 0 {
		return errno
	}
	return nil
}
