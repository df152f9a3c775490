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

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"
)

// sensors are how the agent sees its machine.
type sensors interface {
	onBattery() (bool, error)
	// load is the percent of all cores that other programs have used since the last call.
	load() (float64, error)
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
	own       map[int32]float64 // of the agent and its slots, by process ID
}

func (*machine) onBattery() (bool, error) { return onBattery() }

func (m *machine) load() (float64, error) {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return 0, errors.Join(errors.New("the system gives no processor times"), err)
	}
	t, was := times[0], *m
	m.idle = t.Idle + t.Iowait + t.Steal
	m.own = map[int32]float64{}
	m.all = m.idle + t.User + t.Nice + t.System + t.Irq + t.Softirq
	self := &process.Process{Pid: int32(os.Getpid())}
	slots, _ := self.Children() // an error if there are none
	own := 0.0
	for _, p := range append(slots, self) {
		if t, err := p.Times(); err == nil {
			m.own[p.Pid] = t.User + t.System
			own += m.own[p.Pid] - was.own[p.Pid]
		}
	}
	switch passed := m.all - was.all; {
	case m.all == 0:
		return 0, errors.New("the system's processor times stand still")
	case was.all == 0 || passed <= 0:
		return 0, nil
	default:
		return 100 * (passed - (m.idle - was.idle) - own) / passed, nil
	}
}
