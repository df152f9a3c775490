package child

import (
	"fmt"
	"os"
	"time"
)

// meter remembers a process's time, which can't be read once the process has ended.
type meter struct{ used time.Duration }

func (m *meter) cpu(child *os.Process) time.Duration {
	used, _ := cpuTime(child)
	m.used = max(m.used, used)
	return m.used
}

// residentMemory goes by proc_pid_statm(5), whose second figure is in pages.
func residentMemory(child *os.Process) (int64, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", child.Pid))
	if err != nil {
		return 0, err
	}
	var size, resident int64
	_, err = fmt.Sscan(string(text), &size, &resident)
	return resident * int64(os.Getpagesize()), err
}
