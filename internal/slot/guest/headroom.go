package guest

import (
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
	h.logs = logs
	if h.isSet {
		debug.SetGCPercent(h.ownPercent)
		h.isSet = false
	}
	if logs < headroomStep {
		return
	}
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gogc:percent"}}
	metrics.Read(samples)
	live := int64(samples[0].Value.Uint64())
	h.ownPercent = int(int64(samples[1].Value.Uint64()))
	if others := max(live-int64(logs), int64(len(h.ballast))); h.ownPercent > 0 && others < live {
		h.isSet = true
		debug.SetGCPercent(int(max(int64(h.ownPercent)*others/live, 1)))
	}
}
