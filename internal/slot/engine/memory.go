package engine

import "github.com/tetratelabs/wazero/experimental"

// Memory is a wasm guest's memory: a range of addresses as large as its limit, of which
// only the part that the guest has asked for is committed. Growing it copies nothing.
//
// A slice from Go's heap would not do, since the runtime may clear all of it, and so make it resident.
type Memory struct {
	reserved  []byte
	committed uint64
}

// ReserveMemory takes addresses, and no memory yet.
func ReserveMemory(size uint64) (*Memory, error) {
	reserved, err := reserve(size)
	return &Memory{reserved: reserved}, err
}

// Allocate hands over the range. A module has one memory at most, which wazero holds to the same limit.
func (m *Memory) Allocate(_, _ uint64) experimental.LinearMemory { return m }

// Reallocate commits the first size bytes. A refusal by the system reads as a lack of memory.
func (m *Memory) Reallocate(size uint64) []byte {
	if size > m.committed {
		if err := commit(m.reserved[m.committed:size]); err != nil {
			return nil
		}
		m.committed = size
	}
	return m.reserved[:size:size]
}

// Free does nothing, since wazero calls it from inside a module that exits. The range lasts until Release.
func (*Memory) Free() {}

// Release gives the range back, once its module has returned.
func (m *Memory) Release() error { return release(m.reserved) }
