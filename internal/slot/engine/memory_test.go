package engine

import (
	"runtime/debug"
	"testing"
)

func TestAWasmMemoryIsCommittedAsItGrows(t *testing.T) {
	heapBefore := heapSize()
	memory, err := ReserveMemory(1 << 30)
	if err != nil {
		t.Fatal(err)
	}
	small := memory.Reallocate(Page)
	small[Page-1] = 7
	if !faults(memory.reserved[Page:]) {
		t.Error("the second page is usable before the guest has asked for it")
	}
	large := memory.Reallocate(3 * Page)
	if len(large) != 3*Page || &large[0] != &small[0] || large[Page-1] != 7 || faults(large[3*Page-1:]) {
		t.Error("growing moved, changed or left out some memory")
	}
	if heapSize() > heapBefore+1<<29 {
		t.Error("the memory lies in Go's heap")
	}
}

// faults reports whether writing to the first byte does.
func faults(part []byte) (faulted bool) {
	previous := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(previous)
	defer func() { faulted = recover() != nil }()
	part[0] = 1
	return false
}
