//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"syscall"
)

const (
	// A slot may have maxThreads, and threadsPerCore more for each core after its first.
	maxThreads     = 64
	threadsPerCore = 2
	// maxBlindLooks is how many looks in a row may fail to show a guest's memory.
	maxBlindLooks = 4
)

// statusFile is /proc/PID/status.
type statusFile struct {
	*os.File
	buf []byte
}

func openStatus(pid int) (*statusFile, error) {
	file, err := os.Open(fmt.Sprintf("/proc/%d/status", pid))
	return &statusFile{File: file, buf: make([]byte, 4<<10)}, err
}

// read returns the whole text, or nothing after an error. The user's groups come
// before the figures on memory, and the kernel allows 65,536 of them.
func (f *statusFile) read() []byte {
	for {
		text := readQuietly(syscall.SYS_PREAD64, f.Fd(), f.buf)
		if len(text) < len(f.buf) {
			return text
		}
		f.buf = make([]byte, 2*len(f.buf))
	}
}

// guard holds a native guest to its limits, by the text of its status. It is passive.
type guard struct {
	memory int64 // the most bytes that the guest may hold
	// moreThreads is how many it may have beyond maxThreads.
	moreThreads int64
	blindLooks  int
}

// look returns the reason to kill the guest, if there is one.
func (g *guard) look(status []byte) error {
	if bytes.HasPrefix(status, []byte("Name:\texe\n")) {
		return nil // still the launcher; a guest can't rename itself
	}
	figures := statusFigures{text: status}
	threads := figures.get("Threads")
	// The kernel files each mapping under data or stack, or under neither. What is resident or swapped covers them all.
	mappedKiB := figures.get("VmData") + figures.get("VmStk")
	touchedKiB := figures.get("RssAnon") + figures.get("VmSwap")
	heldKiB := max(mappedKiB, touchedKiB) + figures.get("VmPTE")
	if most := maxThreads + g.moreThreads; threads > most {
		return fmt.Errorf("it started more than %d threads", most)
	}
	if heldKiB<<10 > g.memory {
		return errMemory
	}
	if figures.missing == "" {
		g.blindLooks = 0
		return nil
	}
	g.blindLooks++
	if g.blindLooks > maxBlindLooks {
		return fmt.Errorf("%w: its status has no %s, as when its main thread has exited", errUnwatched, figures.missing)
	}
	return nil
}

// statusFigures reads numbers from a status, and remembers one that wasn't there.
type statusFigures struct {
	text    []byte
	missing string
}

func (f *statusFigures) get(name string) int64 {
	_, rest, _ := bytes.Cut(f.text, []byte("\n"+name+":"))
	line, _, whole := bytes.Cut(rest, []byte("\n"))
	digits := bytes.TrimSpace(bytes.TrimSuffix(line, []byte("kB")))
	n, err := strconv.ParseInt(string(digits), 10, 64)
	if err != nil || !whole {
		f.missing = name
		return 0
	}
	return n
}
