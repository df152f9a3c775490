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

func advice(err error) string {
	setting := func(name string) string {
		value, _ := os.ReadFile("/proc/sys/" + name)
		return strings.TrimSpace(string(value))
	}
	switch {
	case errors.Is(err, errNoExec):
		return "give --dir a folder on a disk that isn't mounted noexec"
	case setting("user/max_user_namespaces") == "0":
		return "allow user namespaces, as root, with `sysctl user.max_user_namespaces=10000`"
	case setting("kernel/unprivileged_userns_clone") == "0":
		return "allow user namespaces, as root, with `sysctl kernel.unprivileged_userns_clone=1`"
	case setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor denies user namespaces: install Javelin's package, or the profile that docs/deploy.md names"
	}
	return "that needs Linux 5.13 or later, user namespaces and a /proc with nothing mounted over it; " +
		"docs/deploy.md has the settings for services and containers"
}
