//go:build linux && (amd64 || arm64)

package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/slot/confine"
)

const (
	// These are charged for the buffers of each socket and each pipe.
	socketCost = 512 << 10
	pipeCost   = 64 << 10
	// maxBlindSurveys is how many in a row may fail to show the files of a process, as they do while it exits.
	maxBlindSurveys = 10
	deleted         = " (deleted)"
)

// otherMemory is what a task has beyond its resident pages.
type otherMemory struct {
	swapped int64
	// kernel is page tables and buffers, and hidden is shared memory whose size can't be read.
	kernel, hidden int64
}

// survey is what a task holds.
type survey struct {
	disk    int64
	memory  otherMemory
	isBlind bool
}

// surveyor measures what takes more than a glance at each process.
type surveyor struct {
	files  *os.Root
	lowest bool

	// blind counts, by process, the surveys in a row that couldn't read its files.
	blind map[int]int
	// yielded has the sessions that have been given the lowest priority.
	yielded map[int]bool
	// These stand in for deleted files and shared memory that are held with no descriptor.
	hiddenDisk, hiddenMemory growth
}

// growth is by how much something has grown on the whole machine while a task has been hiding some of it.
type growth struct {
	isHiding bool
	before   int64
}

func (g *growth) measure(isHiding bool, inUse func() int64) int64 {
	if isHiding && !g.isHiding {
		g.before = inUse()
	}
	g.isHiding = isHiding
	if !isHiding {
		return 0
	}
	return max(inUse()-g.before, 0)
}

// holdings are the things that a task's processes have open or mapped.
type holdings struct {
	// deleted has the sizes of the open files that have no name, by inode.
	deleted                map[uint64]int64
	pipes                  map[uint64]bool
	hidesDisk, hidesMemory bool
}

func (s *surveyor) survey(all []process) (found survey) {
	held := holdings{deleted: map[uint64]int64{}, pipes: map[uint64]bool{}}
	blind := map[int]int{}
	for _, p := range all {
		if err := held.addDescriptors(p); errors.Is(err, fs.ErrPermission) && p.state != 'Z' {
			blind[p.pid] = s.blind[p.pid] + 1
			found.isBlind = found.isBlind || blind[p.pid] > maxBlindSurveys
		}
		status := readProc(p.dir + "/status")
		found.memory.swapped += kibibytes(status, "VmSwap")
		found.memory.kernel += kibibytes(status, "VmPTE")
		s.keepLowest(p)
	}
	s.blind = blind
	for _, p := range all {
		held.addMappings(p)
	}
	found.memory.kernel += int64(len(held.pipes))*pipeCost + countSockets()*socketCost
	found.memory.hidden = s.hiddenMemory.measure(held.hidesMemory, machineSharedMemory)
	found.disk = confine.UsageOf(s.files, ".").Disk + s.hiddenDisk.measure(held.hidesDisk, diskInUse)
	for _, size := range held.deleted {
		found.disk += size
	}
	return found
}

func (h *holdings) addDescriptors(p process) error {
	descriptors, err := listNames(p.dir + "/fd")
	for _, fd := range descriptors {
		var stat unix.Stat_t
		if err := unix.Stat(p.dir+"/fd/"+fd, &stat); err != nil {
			continue
		}
		switch kind := stat.Mode & unix.S_IFMT; {
		case kind == unix.S_IFIFO:
			h.pipes[stat.Ino] = true
		case kind == unix.S_IFSOCK:
			// A file that is on its way through a socket is open in no process.
			info := readProc(p.dir + "/fdinfo/" + fd)
			h.hidesDisk = h.hidesDisk || bytes.Contains(info, []byte("scm_fds:")) && !bytes.Contains(info, []byte("scm_fds: 0\n"))
		case kind == unix.S_IFREG && stat.Nlink == 0:
			if target, _ := os.Readlink(p.dir + "/fd/" + fd); !isInMemory(target) {
				const blockUnit = 512
				h.deleted[stat.Ino] = stat.Blocks * blockUnit
			}
		}
	}
	return err
}

// isInMemory is true of a file that sharedMemory counts.
func isInMemory(file string) bool {
	return strings.HasPrefix(file, rootDir+shmDir+"/") || strings.HasPrefix(file, "/SYSV")
}

func (h *holdings) addMappings(p process) {
	for _, m := range p.mappedFiles() {
		_, isOpen := h.deleted[m.inode]
		switch {
		case !strings.HasSuffix(m.file, deleted) || isOpen || isInMemory(m.file):
		case m.file == "/dev/zero"+deleted: // shared memory with no name keeps the pages that are no longer mapped
			h.hidesMemory = true
		default:
			h.hidesDisk = true
		}
	}
}

// keepLowest is for a process that has started a session, which the kernel ranks by itself: see child.Yield.
func (s *surveyor) keepLowest(p process) {
	if !s.lowest || p.session <= 1 || s.yielded[p.session] {
		return
	}
	if s.yielded == nil {
		s.yielded = map[int]bool{}
	}
	err := os.WriteFile(fmt.Sprintf("%s/%d/autogroup", procDir, p.pid), []byte("19"), 0)
	s.yielded[p.session] = !errors.Is(err, unix.EAGAIN)
}

func countSockets() (sockets int64) {
	_, _ = fmt.Sscanf(string(readProc(procDir+"/net/sockstat")), "sockets: used %d", &sockets)
	return sockets
}

func machineSharedMemory() int64 { return kibibytes(readProc(procDir+"/meminfo"), "Shmem") }

func diskInUse() int64 { return usedSpace(scratchDir) }

func usedSpace(dir string) int64 {
	var space unix.Statfs_t
	_ = unix.Statfs(dir, &space) // the folders are the supervisor's own mounts
	return int64(space.Blocks-space.Bfree) * space.Bsize
}
