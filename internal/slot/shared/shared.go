// Package shared is the memory that a native slot shares with its host. Large messages cross in it, which spares
// each the kernel's two copies. The pipes still say when one has come and where it lies, so nobody waits on this memory.
//
// Neither side trusts the other. A reader checks a Place against the bounds, and copies the bytes out before it looks
// at them. A writer reads only the count of what has been taken, and a false count spoils only the liar's own messages.
package shared

import (
	"bytes"
	"errors"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// FD is the memory's descriptor in a guest.
	FD = 5
	// Size is that of the whole memory, which has a lane for each direction. Only the pages that are used take room.
	Size     = 2 * laneSize
	laneSize = 2 << 20
	// A lane starts with the count of the messages that its reader has taken, on a cache line of its own.
	laneHeader = 64
	// Smaller messages cost no more in a pipe.
	leastShared = 8 << 10
)

// Memory is one side's view. It is safe for concurrent use. A nil Memory has room for nothing.
type Memory struct {
	mu sync.Mutex
	// mapped, and the lanes in it, are nil once it is closed.
	mapped, in, out []byte
	// puts and takes count this side's messages. used is how much of the outgoing lane may be unread.
	puts, takes uint32
	used        int
}

// Place is where a message lies in its lane.
type Place struct{ Offset, Size uint32 }

func takenFrom(lane []byte) *atomic.Uint32 { return (*atomic.Uint32)(unsafe.Pointer(&lane[0])) }

// Put copies a message for the other side, which must Take it once. It reports false if the message is to go by the pipe.
func (m *Memory) Put(message []byte) (Place, bool) {
	if m == nil || len(message) < leastShared {
		return Place{}, false
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// Starting again whenever the lane is empty keeps to the pages that are in the cache.
	if m.out != nil && takenFrom(m.out).Load() == m.puts {
		m.used = laneHeader
	}
	if len(message) > len(m.out)-m.used {
		return Place{}, false
	}
	place := Place{Offset: uint32(m.used), Size: uint32(len(message))}
	m.used += copy(m.out[m.used:], message)
	m.puts++
	return place, true
}

var errOutside = errors.New("a message lies outside the memory that a slot shares with its host")

// Take returns a copy of a message that the other side has Put.
func (m *Memory) Take(p Place) ([]byte, error) {
	if m == nil {
		return nil, errOutside
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	end := uint64(p.Offset) + uint64(p.Size)
	if p.Offset < laneHeader || end > uint64(len(m.in)) {
		return nil, errOutside
	}
	message := bytes.Clone(m.in[p.Offset:end])
	m.takes++
	takenFrom(m.in).Store(m.takes)
	return message, nil
}

// Close gives the memory back. Calls that follow find no room and no messages.
func (m *Memory) Close() {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	unmap(m.mapped)
	m.mapped = nil
	m.in = nil
	m.out = nil
}
