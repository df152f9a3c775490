//go:build linux && (amd64 || arm64)

package supervisor

import (
	"bytes"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/javelin/javelin/internal/protocol/task"
)

// clockTick is the unit of the times in /proc, on both architectures.
const clockTick = 10 * time.Millisecond

// process is one of a task's, as /proc/PID/stat has it.
type process struct {
	// dir is its folder in /proc or, if its first thread has exited, that of another thread.
	dir                   string
	state                 byte
	pid, session, threads int
	// cpu includes that of the children that it has waited for.
	cpu      time.Duration
	resident int64
}

// readProc returns nothing for a process that has gone. It makes fewer system calls than os.ReadFile.
func readProc(file string) []byte {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd)
	text := make([]byte, 0, 2<<10)
	for {
		text = slices.Grow(text, 1<<10)
		n, _ := unix.Read(fd, text[len(text):cap(text)])
		if n <= 0 {
			return text
		}
		text = text[:len(text)+n]
	}
}

func listNames(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdirnames(0)
}

// listIDs returns the numbers of all processes but the supervisor.
func listIDs() []string {
	names, _ := listNames(procDir)
	return slices.DeleteFunc(names, func(name string) bool { return name[0] > '9' || name == "1" })
}

func listProcesses() []process { return readProcesses(listIDs()) }

func readProcesses(ids []string) (all []process) {
	for _, id := range ids {
		p, found := readProcess(path.Join(procDir, id))
		if found && p.state == 'Z' && p.threads > 1 {
			p = p.liveThread()
		}
		if found {
			all = append(all, p)
		}
	}
	return all
}

func readProcess(dir string) (p process, found bool) {
	p, found = parseStat(readProc(dir + "/stat"))
	p.dir = dir
	return p, found
}

// parseStat counts the fields from the end of the name, which can have any characters.
func parseStat(stat []byte) (p process, found bool) {
	// These are the fields' numbers in proc_pid_stat(5).
	const state, session, firstTime, lastTime, threads, resident = 3, 6, 14, 17, 20, 24
	pid, _, _ := bytes.Cut(stat, []byte(" "))
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= resident-state {
		return p, false
	}
	field := func(number int) int {
		n, _ := strconv.Atoi(string(fields[number-state]))
		return n
	}
	p = process{state: fields[0][0], session: field(session), threads: field(threads), resident: int64(field(resident) * os.Getpagesize())}
	p.pid, _ = strconv.Atoi(string(pid))
	for number := firstTime; number <= lastTime; number++ {
		p.cpu += time.Duration(field(number)) * clockTick
	}
	return p, true
}

func (p process) eachThread() (threads []process) {
	dir := path.Join(procDir, strconv.Itoa(p.pid), "task")
	ids, _ := listNames(dir)
	for _, id := range ids {
		if thread, found := readProcess(path.Join(dir, id)); found {
			threads = append(threads, thread)
		}
	}
	return threads
}

// liveThread is for a process whose first thread has exited, and so shows no memory and no files.
func (p process) liveThread() process {
	for _, thread := range p.eachThread() {
		if thread.state != 'Z' {
			p.dir = thread.dir
			p.state = thread.state
			p.resident = thread.resident
		}
	}
	return p
}

// isRunning is for a process that has been told to stop. One that waits for its child's exec never does, and is harmless.
func (p process) isRunning() bool {
	return slices.ContainsFunc(p.eachThread(), func(thread process) bool { return thread.state == 'R' || thread.state == 'S' })
}

// kibibytes adds up some figures of a file like status or meminfo, and returns bytes.
func kibibytes(text []byte, names ...string) (bytes int64) {
	for line := range strings.Lines(string(text)) {
		name, value, _ := strings.Cut(line, ":")
		if slices.Contains(names, name) {
			n, _ := strconv.ParseInt(strings.TrimSpace(strings.TrimSuffix(value, "kB\n")), 10, 64)
			bytes += n << 10
		}
	}
	return bytes
}

// mapping is a line of /proc/PID/maps.
type mapping struct {
	rights, file string
	inode        uint64
}

// mappedFiles leaves out the mappings of plain memory.
func (p process) mappedFiles() (files []mapping) {
	for line := range strings.Lines(string(readProc(p.dir + "/maps"))) {
		const rights, inode, file = 1, 4, 5
		if fields := strings.SplitN(line, " ", file+1); len(fields) > file && fields[inode] != "0" {
			m := mapping{rights: fields[rights], file: strings.TrimSpace(fields[file])}
			m.inode, _ = strconv.ParseUint(fields[inode], 10, 64)
			files = append(files, m)
		}
	}
	return files
}

// writesWithin reports whether the process has a file open for writing, or so mapped, at a path or below it.
func (p process) writesWithin(name string) bool {
	descriptors, _ := listNames(p.dir + "/fd")
	for _, fd := range descriptors {
		link := p.dir + "/fd/" + fd
		target, _ := os.Readlink(link)
		// The link's own mode says how the file was opened.
		if info, err := os.Lstat(link); err == nil && info.Mode()&0o200 != 0 && task.IsWithin(name, target) {
			return true
		}
	}
	return slices.ContainsFunc(p.mappedFiles(), func(m mapping) bool {
		return strings.Contains(m.rights, "w") && strings.HasSuffix(m.rights, "s") && task.IsWithin(name, m.file)
	})
}
