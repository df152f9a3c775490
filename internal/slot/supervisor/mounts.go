//go:build linux && (amd64 || arm64)

package supervisor

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/confine"
)

// overlaysDir has the folders that overlayfs works in.
const overlaysDir = scratchDir + "/overlays"

// systemFiles are what the C library reads to name the user and the machine.
var systemFiles = map[string]string{
	"/etc/passwd": fmt.Sprintf("task:x:%d:%[1]d::%s:/bin/sh\n", taskUser, task.Temporary),
	"/etc/group":  fmt.Sprintf("task:x:%d:\n", taskUser),
	"/etc/hosts":  "127.0.0.1 localhost " + hostName + "\n",
}

// mounts is the state of a task's root. The part outside the areas stays from one task to the next.
type mounts struct {
	// givesAway says that what is made in an area must be given to the task's user.
	givesAway bool

	// These are what the root was built from, if it is built.
	layout  int
	lasting []confine.Mount
	areas   []string
	// These belong to the running task: the areas that have mounts, and the inputs that are overlays.
	filled   []string
	overlays []overlay
}

type overlay struct{ source, path string }

// prepare readies the root for a task.
func (m *mounts) prepare(start *confine.Start) error {
	var lasting, passing []confine.Mount
	for _, mount := range start.Mounts {
		if slices.ContainsFunc(start.Areas, func(area string) bool { return task.IsWithin(area, mount.Path) }) {
			passing = append(passing, mount)
		} else {
			lasting = append(lasting, mount)
		}
	}
	isBuilt := m.areas != nil && m.layout == start.Layout && slices.Equal(m.lasting, lasting)
	if isBuilt && len(passing) == 0 {
		return nil
	}
	return unfiltered(func() error {
		if !isBuilt {
			m.layout = start.Layout
			if err := m.build(lasting, start.Areas); err != nil {
				return err
			}
		}
		return m.fill(passing)
	})
}

func merge(mounts []confine.Mount) (*node, error) {
	root := &node{}
	for _, mount := range mounts {
		if err := root.put(mount.Path, nodeOf(mount)); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func (m *mounts) build(lasting []confine.Mount, areas []string) error {
	if m.areas != nil {
		if err := unix.Unmount(rootDir, unix.MNT_DETACH); err != nil {
			return err
		}
	}
	m.lasting = lasting
	m.areas = areas
	root, err := merge(lasting)
	if err != nil {
		return err
	}
	err = errors.Join(root.put("/proc", &node{}), root.put("/dev", &node{}))
	for name, text := range systemFiles {
		err = errors.Join(err, root.putIfMissing(name, text))
	}
	for _, area := range areas {
		err = errors.Join(err, root.put(area, &node{isArea: true}))
	}
	s := steps{err}
	s.do("making its root", func() error {
		return unix.Mount("tmpfs", rootDir, "tmpfs", harmless, "mode=755,size=1m,nr_inodes=100k")
	})
	s.do("filling its root", func() error { return m.makeChildren(root, "/", false) })
	s.do("mounting /proc", func() error { return unix.Mount(shownProc, rootDir+"/proc", "", unix.MS_BIND|unix.MS_REC, "") })
	s.do("mounting /dev", func() error { return unix.Mount(devDir, rootDir+"/dev", "", unix.MS_BIND|unix.MS_REC, "") })
	s.do("closing its root", func() error { return restrict(rootDir, unix.MOUNT_ATTR_RDONLY) })
	return s.err
}

// fill mounts what lies in the areas.
func (m *mounts) fill(passing []confine.Mount) error {
	root, err := merge(passing)
	if err != nil {
		return err
	}
	for _, area := range m.areas {
		n, err := root.at(area)
		if err != nil {
			return err
		}
		if n.source == "" && n.children == nil {
			continue
		}
		m.filled = append(m.filled, area)
		if err := m.make(n, area, true); err != nil {
			return err
		}
	}
	return nil
}

// make makes what a task sees at a path. A bind mount is read-only as the trees' is.
func (m *mounts) make(n *node, name string, inArea bool) error {
	target := rootDir + name
	switch {
	case n.link != "":
		return os.Symlink(n.link, target)
	case n.text != "":
		return os.WriteFile(target, []byte(n.text), 0o644)
	case n.isFile:
		if err := unix.Mknod(target, unix.S_IFREG|unix.S_ISVTX, 0); err != nil { // see confine.MountPoint
			return &fs.PathError{Op: "make", Path: name, Err: err}
		}
		return unix.Mount(n.source, target, "", unix.MS_BIND, "")
	}
	if err := m.makeFolder(target, inArea); err != nil {
		return err
	}
	switch {
	case n.isArea:
		return bindArea(name)
	case n.source != "" && (!inArea || !n.isInput):
		return unix.Mount(n.source, target, "", unix.MS_BIND, "")
	case n.source != "" && n.isLarge:
		if err := m.overlay(n.source, name); err == nil {
			return nil
		}
	}
	return m.makeChildren(n, name, inArea)
}

func (m *mounts) makeFolder(target string, inArea bool) error {
	err := os.Mkdir(target, 0o755)
	switch {
	case errors.Is(err, fs.ErrExist): // the host has made it, and makes no links
		return nil
	case err == nil && inArea && m.givesAway:
		return os.Lchown(target, taskUser, taskUser)
	}
	return err
}

func (m *mounts) makeChildren(n *node, name string, inArea bool) error {
	if err := n.open(); err != nil {
		return err
	}
	for childName, child := range n.children {
		if err := m.make(child, path.Join(name, childName), inArea); err != nil {
			return err
		}
	}
	return nil
}

func bindArea(area string) error {
	return unix.Mount(filesDir+area, rootDir+area, "", unix.MS_BIND, "")
}

// overlay shows a large input in one mount. What the task makes there lands in the scratch folder, at the same path.
// Some file systems can't take that, such as NFS.
func (m *mounts) overlay(source, name string) error {
	work := path.Join(overlaysDir, strconv.Itoa(len(m.overlays)))
	if err := os.MkdirAll(work, 0o700); err != nil {
		return err
	}
	// By descriptors, since a path in these options can't have every character.
	options := "userxattr,volatile"
	for option, dir := range map[string]string{"lowerdir": source, "upperdir": filesDir + name, "workdir": work} {
		folder, err := os.Open(dir)
		if err != nil {
			return err
		}
		defer folder.Close()
		options += fmt.Sprintf(",%s=%s/self/fd/%d", option, procDir, folder.Fd())
	}
	if err := unix.Mount("overlay", rootDir+name, "overlay", harmless, options); err != nil {
		return err
	}
	m.overlays = append(m.overlays, overlay{source, name})
	return nil
}

// changedInput names a file that the task has changed or removed in an overlay, which can't forbid that.
func (m *mounts) changedInput() (changed string) {
	for _, o := range m.overlays {
		upper := filesDir + o.path
		_ = filepath.WalkDir(upper, func(file string, entry fs.DirEntry, err error) error {
			name := file[len(upper):]
			if _, missing := os.Lstat(o.source + name); err == nil && missing == nil && !entry.IsDir() {
				changed = o.path + name
				return fs.SkipAll
			}
			return nil
		})
	}
	return changed
}

// clear takes away what fill has mounted.
func (m *mounts) clear() error {
	if len(m.filled) == 0 {
		return nil
	}
	return unfiltered(func() (err error) {
		for _, area := range m.filled {
			err = cmp.Or(err, unmountAll(rootDir+area), bindArea(area))
		}
		if len(m.overlays) > 0 {
			err = cmp.Or(err, os.RemoveAll(overlaysDir))
		}
		m.filled = nil
		m.overlays = nil
		return err
	})
}

// unmountAll takes away an area, and an input that covers all of it.
func unmountAll(target string) error {
	for {
		err := unix.Unmount(target, unix.MNT_DETACH)
		if errors.Is(err, unix.EINVAL) { // nothing is mounted there
			return nil
		}
		if err != nil {
			return err
		}
	}
}
