package engine

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"time"
)

// These bound the process's own heap: while it compiles, and afterwards for
// the module's tables and call stack, which lie outside its memory.
const (
	compileRoom = 2 << 30
	runRoom     = 128 << 20
)

// Heap is that of a process which runs a module. Compiled code can't be preempted, so a garbage collection
// would stop every goroutine for as long as the module computes. The collector is therefore off, and run by
// hand while the module is in a call, which keeps the process's watchers alive.
type Heap struct {
	// Waiting is held while the module can't run, and so needs no watching.
	Waiting sync.Mutex

	limit    atomic.Uint64
	littered atomic.Bool // the heap has grown enough for a collection at the module's next call
	began    time.Time
}

// WatchHeap calls exceeded, which must end the process, if the heap passes its bound. The watcher lasts as long as the process.
func WatchHeap(exceeded func()) *Heap {
	runtime.GOMAXPROCS(2)
	h := &Heap{began: time.Now()}
	h.limit.Store(compileRoom)
	go h.watch(exceeded)
	return h
}

// Compiled says that the module is about to run for the first time.
func (h *Heap) Compiled() {
	debug.FreeOSMemory()
	debug.SetGCPercent(-1)
	h.limit.Store(heapSize() + runRoom)
}

// Tidy collects garbage if that is due. It must not be called while the module computes.
func (h *Heap) Tidy() {
	if h.littered.Load() {
		runtime.GC()
		h.littered.Store(false)
	}
}

// Nanotime is a module's monotonic clock, and a chance to tidy.
func (h *Heap) Nanotime() int64 {
	h.Tidy()
	return int64(time.Since(h.began)) + 1 // the Go runtime refuses a reading of zero
}

func (h *Heap) watch(exceeded func()) {
	for range time.Tick(25 * time.Millisecond) {
		h.Waiting.Lock()
		size, most := heapSize(), h.limit.Load()
		h.Waiting.Unlock()
		switch {
		case size > most:
			exceeded()
		case size > most-runRoom+runRoom/8:
			h.littered.Store(true)
		}
	}
}

func heapSize() uint64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
