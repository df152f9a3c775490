package guest

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A ballast is never touched. It spares a small heap a collection, and the faults that follow, for every few large messages.
	largestBallast = 16 << 20
	// headroomStep is by how much the logs must change for the collector to be paced again.
	headroomStep = 4 << 20
)

// headroom paces a seat's collector. Go lets garbage grow as large as the live heap, so an office's
// logs would take twice their size, and all of it in pages that have to be faulted in.
type headroom struct {
	ballast []byte
	logs    int // bytes, when the pace was last set
	// ownPercent is the program's own pace, while another is set.
	ownPercent int
	isSet      bool
}

func newHeadroom(slotMemory int64) *headroom {
	return &headroom{ballast: make([]byte, min(slotMemory/128, largestBallast))}
}

// allowFor leaves about as much room for garbage as there would be without so many bytes of logs. It does nothing to a nil headroom.
func (h *headroom) allowFor(logs int) {
	if h == nil || logs >= h.logs && logs < h.logs+headroomStep {
		return
	}
	freed := h.logs - logs
	h.logs = logs
	if h.isSet {
		debug.SetGCPercent(h.ownPercent)
		h.isSet = false
	}
	if freed > len(h.ballast) && int64(freed) > liveBytes()/2 {
		runtime.GC() // or the heap would first grow to twice the size that it had with the logs
	}
	if logs < headroomStep {
		return
	}
	live := liveBytes()
	h.ownPercent = int(metric("/gc/gogc:percent"))
	if others := max(live-int64(logs), int64(len(h.ballast))); h.ownPercent > 0 && others < live {
		h.isSet = true
		debug.SetGCPercent(int(max(int64(h.ownPercent)*others/live, 1)))
	}
}

// liveBytes is what the last collection found in use.
func liveBytes() int64 { return metric("/gc/heap/live:bytes") }

func metric(name string) int64 {
	samples := []metrics.Sample{{Name: name}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
