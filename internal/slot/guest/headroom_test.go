package guest

import (
	"runtime"
	"testing"
)

func TestDroppedLogsAreCollectedAndThePaceIsRestored(t *testing.T) {
	const size = 128 << 20
	ownPace := metric("/gc/gogc:percent")
	h := newHeadroom(1 << 30)
	logs := make([]byte, size)
	runtime.GC()
	h.allowFor(len(logs))
	if pace := metric("/gc/gogc:percent"); ownPace > 0 && pace >= ownPace {
		t.Errorf("with logs the pace is %d%%, and without them %d%%", pace, ownPace)
	}
	runtime.KeepAlive(logs)

	h.allowFor(0)
	if live, pace := liveBytes(), metric("/gc/gogc:percent"); live >= size || pace != ownPace {
		t.Errorf("the collector still counts %d bytes, at a pace of %d%%", live, pace)
	}
}
