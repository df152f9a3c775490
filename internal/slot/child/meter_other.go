//go:build !linux

package child

import (
	"os"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// readEvery spares a slot's frequent calls the cost of asking the system.
const readEvery = 100 * time.Millisecond

// meter remembers a process's time, which can't be read once the process has ended.
type meter struct {
	used   time.Duration
	readAt time.Time
}

func (m *meter) cpu(child *os.Process) time.Duration {
	if time.Since(m.readAt) < readEvery {
		return m.used
	}
	m.readAt = time.Now()
	if times, err := (&process.Process{Pid: int32(child.Pid)}).Times(); err == nil {
		m.used = max(m.used, time.Duration((times.User+times.System)*float64(time.Second)))
	}
	return m.used
}

func residentMemory(child *os.Process) (int64, error) {
	memory, err := (&process.Process{Pid: int32(child.Pid)}).MemoryInfo()
	if err != nil {
		return 0, err
	}
	return int64(memory.RSS), nil
}
