package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"
)

// sensors are how the agent sees its machine.
type sensors interface {
	onBattery() (bool, error)
	// load is the percent of all cores that other programs have used since the last call.
	// It takes all the processor time that the host's slots have used so far.
	load(slots time.Duration) (float64, error)
}

// Memory returns the machine's memory in bytes, or the limit of this container or service if that is less.
func Memory() (int64, error) {
	m, err := mem.VirtualMemory()
	if err != nil {
		return 0, fmt.Errorf("can't tell how much memory this machine has: %w", err)
	}
	return int64(min(m.Total, groupMemory(os.DirFS("/")))), nil
}

// groupMemory is the lowest memory limit on this process's control group and the groups above it, in cgroups v2.
func groupMemory(root fs.FS) uint64 {
	least := uint64(math.MaxUint64)
	groups, _ := fs.ReadFile(root, "proc/self/cgroup") // only Linux has it
	_, own, _ := strings.Cut("\n"+string(groups), "\n0::")
	own, _, _ = strings.Cut(own, "\n")
	for group := path.Clean("/" + own); ; group = path.Dir(group) {
		text, _ := fs.ReadFile(root, path.Join("sys/fs/cgroup", group, "memory.max"))
		if most, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			least = min(least, most)
		}
		if group == "/" {
			return least
		}
	}
}

// machine is the real sensors. It keeps the processor times of its last reading, in seconds.
type machine struct {
	all, idle float64
	own       float64 // of the agent and its slots
}

func (*machine) onBattery() (bool, error) { return onBattery() }

func (m *machine) load(slots time.Duration) (float64, error) {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return 0, errors.Join(errors.New("the system gives no processor times"), err)
	}
	t, was := times[0], *m
	m.idle = t.Idle + t.Iowait + t.Steal

	m.all = m.idle + t.User + t.Nice + t.System + t.Irq + t.Softirq
	m.own = slots.Seconds()
	if agent, err := (&process.Process{Pid: int32(os.Getpid())}).Times(); err == nil {
		m.own += agent.User + agent.System
	}
	own := m.own - was.own
	switch passed := m.all - was.all; {
	case m.all == 0:
		return 0, errors.New("the system's processor times stand still")
	case was.all == 0 || passed <= 0:
		return 0, nil
	default:
		return 100 * (passed - (m.idle - was.idle) - own) / passed, nil
	}
}
