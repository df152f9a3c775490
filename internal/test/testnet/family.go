package testnet

import (
	"os"
	"strconv"
)

// Descendants lists the live processes that this one has started, and all that they have. It needs Linux.
func (p *Process) Descendants() []int {
	children := map[string][]int{}
	entries, _ := os.ReadDir("/proc")
	for _, e := range entries {
		if pid, err := strconv.Atoi(e.Name()); err == nil && Alive(pid) {
			parent := ProcStatus(pid, "PPid")
			children[parent] = append(children[parent], pid)
		}
	}
	family := []int{p.Pid()}
	for i := 0; i < len(family); i++ {
		family = append(family, children[strconv.Itoa(family[i])]...)
	}
	return family[1:]
}
