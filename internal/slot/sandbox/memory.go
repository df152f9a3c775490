package sandbox

import "github.com/tetratelabs/wazero/experimental"

// linearMemory is a wasm guest's memory: a range of addresses as large as its limit, of which
// only the part that the guest has asked for is committed. Growing it copies nothing.
//
// A slice from Go's heap would not do, since the runtime may clear all of it, and so make it resident.
type linearMemory struct {
	reserved  []byte
	committed uint64
}

func reserveMemory(size uint64) (*linearMemory, error) {
	reserved, err := reserve(size)
	return &linearMemory{reserved: reserved}, err
}

// Allocate hands over the range. A module has one memory at most, which wazero holds to the same limit.
func (m *linearMemory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate commits the first size bytes. A refusal by the system reads as a lack of memory.
func (m *linearMemory) Reallocate(size uint64) []byte {
	if size > m.committed {
		if err := commit(m.reserved[m.committed:size]); err != nil {
			return nil
		}
		m.committed = size
	}
	return m.reserved[:size:size]
}

// Free leaves the range to the end of the process, which follows at once.
func (*linearMemory) Free() {}
