//go:build linux && (amd64 || arm64)

package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/child"
	"github.com/javelin/javelin/internal/slot/confine"
	"github.com/javelin/javelin/internal/storage/tree"
)

const (
	launchVariable = "JAVELIN_SUPERVISOR"
	// taskUser is a task's user and group as it sees them. Outside they are the agent's, or nobody's if that is root.
	taskUser = 1000
	nobody   = 65534

	namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
		unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP
)

func init() { confine.ServeIfAsked(launchVariable, serve) }

// isRoot is false for the root of a rootless container, which is an ordinary user outside.
var isRoot = sync.OnceValue(func() bool {
	var inside, outside int
	users, _ := os.ReadFile("/proc/self/uid_map")
	_, _ = fmt.Sscan(string(users), &inside, &outside) // with no map, root is root
	return os.Geteuid() == 0 && (inside != 0 || outside == 0)
})

// Owner is who owns the files that tasks see.
func Owner() tree.Owner {
	if isRoot() {
		return nobody
	}
	return 0
}

// Launch returns a supervisor that is ready for tasks.
func Launch(ctx context.Context, setup confine.Setup) (*confine.Process, error) {
	cmd, err := child.Self(context.WithoutCancel(ctx), "javelin-supervisor")
	if err != nil {
		return nil, err
	}
	// The supervisor takes no signals, so the runtime can't preempt by one.
	cmd.Env = []string{launchVariable + "=", "GODEBUG=asyncpreemptoff=1", "GOMAXPROCS=2"}
	mapUsers(cmd.SysProcAttr)
	p, err := confine.Launch(cmd, setup)
	if err != nil {
		return nil, fmt.Errorf("making namespaces: %w", err)
	}
	return p, p.Await(ctx)
}

func mapUsers(attr *syscall.SysProcAttr) {
	attr.Cloneflags = namespaces
	if isRoot() {
		attr.UidMappings = []syscall.SysProcIDMap{{Size: 1}, {ContainerID: taskUser, HostID: nobody, Size: 1}}
		attr.GidMappings = attr.UidMappings
		attr.GidMappingsEnableSetgroups = true
		return
	}
	attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: taskUser, HostID: os.Geteuid(), Size: 1}}
	attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: taskUser, HostID: os.Getegid(), Size: 1}}
	// Only these keep its capabilities through the exec, since it isn't root even inside.
	for capability := range uintptr(unix.CAP_AUDIT_READ + 1) {
		attr.AmbientCaps = append(attr.AmbientCaps, capability)
	}
}

// Probe confines a task for real, in a folder below dir, since a kernel, a container and a security module may each
// refuse some step. Its error says how to mend that.
func Probe(ctx context.Context, dir string) error {
	err := probe(ctx, dir)
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w; %s", err, advice(err))
}

// probe starts a file that is no program. The kernel finds that out last, once all else is allowed.
func probe(ctx context.Context, dir string) error {
	scratch, err := os.MkdirTemp(dir, "javelin-probe-")
	if err == nil {
		scratch, err = filepath.Abs(scratch)
	}
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	file := filepath.Join(scratch, "empty")
	area := filepath.Join(scratch, confine.Files, task.Temporary)
	if err := errors.Join(os.WriteFile(file, nil, 0o755), os.Chmod(file, 0o755), os.MkdirAll(area, 0o755)); err != nil {
		return err
	}
	p, err := Launch(ctx, confine.Setup{Trees: scratch, Scratch: scratch, Memory: limit.SlotMemory})
	if err != nil {
		return err
	}
	p.Send(confine.Order{Start: &confine.Start{
		Program: "/empty",
		Args:    []string{"empty"},
		Dir:     "/",
		Mounts:  []confine.Mount{{Path: "/empty", Source: "empty", IsFile: true}},
		Areas:   []string{task.Temporary},
	}})
	end := (<-p.Events).End
	err = p.Close()
	switch {
	case end == nil:
		return err
	case strings.Contains(end.Cause, unix.ENOEXEC.Error()):
		return nil
	case strings.Contains(end.Cause, unix.EACCES.Error()) && end.Outcome == confine.Refused:
		return errNoExec
	}
	return errors.New(end.Cause)
}

var errNoExec = errors.New("no program can run from the host's folder")

// advice names the likeliest obstacle. It goes by the error's text, which is all that a supervisor passes on.
func advice(err error) string {
	const manual = `"Native commands" in docs/deploy.md`
	says := func(text string) bool { return strings.Contains(err.Error(), text) }
	isForbidden := says(unix.EPERM.Error())
	isDenied := says(unix.EACCES.Error())
	profile := procText("self/attr/apparmor/current")
	switch {
	case errors.Is(err, errNoExec):
		return "give --dir a folder on a disk that isn't mounted noexec"
	case errors.Is(err, unix.ENOSPC) && says("making namespaces"):
		return "the kernel allows no more namespaces: as root, raise the limit that `sysctl user` shows as 0, " +
			"as with `sysctl user.max_user_namespaces=10000`"
	case isForbidden && says("mounting /proc"):
		return "a service's or a container's settings cover parts of /proc; " + manual + " has ones that don't"
	case isForbidden && !isRoot() && procText("sys/kernel/unprivileged_userns_clone") == "0":
		return "allow user namespaces, as root, with `sysctl kernel.unprivileged_userns_clone=1`"
	case (isForbidden || isDenied) && profile == "unconfined" && procText("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor denies user namespaces: install Javelin's package, or the profile under " + manual
	case isDenied && strings.HasSuffix(profile, "(enforce)"):
		return "AppArmor's profile " + profile + " may forbid that; " + manual + " has the settings for containers"
	case (isForbidden || says(unix.ENOSYS.Error())) && hasFilter():
		return "a service's or a container's system call filter may forbid that; " + manual + " has ones that allow it"
	}
	return "that needs Linux 5.13 or later, and the right to make user namespaces; see " + manual
}

// procText returns nothing for a file that this kernel lacks.
func procText(name string) string {
	text, _ := os.ReadFile("/proc/" + name)
	return strings.TrimSpace(string(text))
}

// hasFilter reports whether this process was started under a seccomp filter.
func hasFilter() bool {
	mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return mode == unix.SECCOMP_MODE_FILTER
}
