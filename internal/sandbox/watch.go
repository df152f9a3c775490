//go:build linux && (amd64 || arm64)

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"
)

const (
	watchEvery = 25 * time.Millisecond
	maxThreads = 64
)

// watchNative enforces what an unprivileged process can't ask of the kernel: a
// bound on one process's threads, and on the one mapping that RLIMIT_DATA lets
// through. It returns the reason to kill the slot, or nil once that has exited.
func watchNative(pid int, memory int64, exited <-chan struct{}) error {
	status, err := os.Open(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		<-exited // /proc started this process, so only its exit can explain this
		return nil
	}
	defer status.Close()
	tick := time.NewTicker(watchEvery)
	defer tick.Stop()
	buf := make([]byte, 8<<10)
	for headless := 0; ; {
		select {
		case <-exited:
			return nil
		case <-tick.C:
		}
		n, _ := status.ReadAt(buf, 0)
		text := buf[:n]
		switch {
		case bytes.HasPrefix(text, []byte("Name:\texe\n")): // still the launcher; a guest can't rename itself
		case field(text, "\nThreads:") > maxThreads:
			return fmt.Errorf("it started more than %d threads", maxThreads)
		case bytes.Contains(text, []byte("\nState:\tZ")):
			// Without its first thread a process shows no memory here. A slot
			// that is merely exiting has long gone by the second look.
			if headless++; headless > 4 {
				return errors.New("its main thread exited")
			}
		case (field(text, "\nVmData:")+field(text, "\nVmPTE:"))<<10 > memory:
			return errMemory
		}
	}
}

func field(status []byte, name string) int64 {
	_, rest, _ := bytes.Cut(status, []byte(name))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	n, _ := strconv.ParseInt(string(bytes.TrimSpace(bytes.TrimSuffix(line, []byte("kB")))), 10, 64)
	return n
}
