//go:build linux && (amd64 || arm64)

package supervisor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/confine"
)

// The folders in the supervisor's own root.
const (
	treesDir   = "/trees"
	scratchDir = "/scratch"
	// rootDir is a task's root. It has shownProc as its /proc, and devDir as its /dev.
	rootDir   = "/root"
	shownProc = "/shown"
	devDir    = "/dev"
	shmDir    = devDir + "/shm"
	procDir   = "/proc"
	// emptyDir hides a folder.
	emptyDir = "/empty"
	// filesDir has the areas.
	filesDir = scratchDir + "/" + confine.Files

	harmless = unix.MS_NOSUID | unix.MS_NODEV
	hostName = "javelin"
)

var (
	devices  = []string{"null", "zero", "full", "random", "urandom"}
	devLinks = map[string]string{"fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
	// shownInProc is what programs size themselves by. The rest tells of the volunteer's keys, disks and typing.
	shownInProc = []string{
		"self", "thread-self", "mounts", "net", "sys", "sysvipc",
		"cpuinfo", "meminfo", "stat", "uptime", "loadavg", "version", "filesystems",
	}
)

// steps runs named steps until one fails.
type steps struct{ err error }

func (s *steps) do(what string, step func() error) {
	if s.err != nil {
		return
	}
	if err := step(); err != nil {
		s.err = fmt.Errorf("%s: %w", what, err)
	}
}

// enter fills the new namespaces, and leaves the volunteer's files behind for good.
func enter(setup confine.Setup) error {
	base := filepath.Join(setup.Scratch, "base")
	var s steps
	s.do("making a root", func() error { return makeBase(base) })
	s.do("mounting the trees", func() error { return bindReadOnly(setup.Trees, base+treesDir, unix.MOUNT_ATTR_NODEV) })
	s.do("mounting the scratch folder", func() error { return bind(setup.Scratch, base+scratchDir, unix.MOUNT_ATTR_NODEV) })
	s.do("mounting /dev", func() error { return makeDevices(base, setup.Memory) })
	s.do("mounting /proc", func() error { return mountProc(base) })
	s.do("leaving the machine's root", func() error { return pivot(base) })
	s.do("naming the machine", func() error {
		return cmp.Or(unix.Sethostname([]byte(hostName)), unix.Setdomainname(nil))
	})
	s.do("starting the loopback interface", startLoopback)
	return s.err
}

func makeBase(base string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	if err := os.MkdirAll(base, 0o700); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", base, "tmpfs", harmless, "mode=755,size=64k"); err != nil {
		return err
	}
	for _, dir := range []string{treesDir, scratchDir, rootDir, shownProc, devDir, shmDir, procDir, emptyDir} {
		if err := os.Mkdir(base+dir, 0o755); err != nil {
			return err
		}
	}
	return nil
}

// bind adds to the source's own attributes, some of which a user namespace may not drop.
func bind(source, target string, attributes uint64) error {
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return restrict(target, attributes|unix.MOUNT_ATTR_NOSUID)
}

func bindReadOnly(source, target string, attributes uint64) error {
	return bind(source, target, attributes|unix.MOUNT_ATTR_RDONLY)
}

func restrict(mount string, attributes uint64) error {
	return unix.MountSetattr(unix.AT_FDCWD, mount, 0, &unix.MountAttr{Attr_set: attributes})
}

func makeDevices(base string, memory int64) error {
	dev := base + devDir
	for _, name := range devices {
		target := filepath.Join(dev, name)
		if err := os.WriteFile(target, nil, 0o644); err != nil {
			return err
		}
		if err := bindReadOnly(filepath.Join("/dev", name), target, 0); err != nil {
			return err
		}
	}
	for name, target := range devLinks {
		if err := os.Symlink(target, filepath.Join(dev, name)); err != nil {
			return err
		}
	}
	return unix.Mount("tmpfs", base+shmDir, "tmpfs", harmless, fmt.Sprintf("mode=1777,nr_inodes=4096,size=%d", memory))
}

// mountProc makes one for the watcher, and one that tasks are shown.
func mountProc(base string) error {
	const flags = harmless | unix.MS_NOEXEC
	if err := unix.Mount("proc", base+procDir, "proc", flags, ""); err != nil {
		return err
	}
	if err := unix.Mount("proc", base+shownProc, "proc", flags|unix.MS_RDONLY, "hidepid=ptraceable"); err != nil {
		return err
	}
	entries, err := os.ReadDir(base + shownProc)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if _, err := strconv.Atoi(entry.Name()); err == nil || slices.Contains(shownInProc, entry.Name()) {
			continue
		}
		cover := base + devDir + "/null"
		if entry.IsDir() {
			cover = base + emptyDir
		}
		if err := bindReadOnly(cover, filepath.Join(base+shownProc, entry.Name()), 0); err != nil {
			return err
		}
	}
	return nil
}

func pivot(base string) error {
	if err := unix.Chdir(base); err != nil {
		return err
	}
	// The old root ends up on top of the new one, from where it is taken away: see pivot_root(2).
	if err := unix.PivotRoot(".", "."); err != nil {
		return err
	}
	return cmp.Or(unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"), restrict("/", unix.MOUNT_ATTR_RDONLY))
}

// startLoopback lets a task's own processes talk by TCP, as R's and MPI's do. There is no other interface.
func startLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	// A closed connection must not hold its port into the next task, nor an open one more memory than it is charged for.
	buffers := fmt.Sprint("4096 65536 ", socketCost/2)
	for name, value := range map[string]string{"tcp_max_tw_buckets": "0", "tcp_rmem": buffers, "tcp_wmem": buffers} {
		if err := os.WriteFile(procDir+"/sys/net/ipv4/"+name, []byte(value), 0); err != nil {
			return err
		}
	}
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
