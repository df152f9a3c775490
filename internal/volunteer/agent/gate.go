package agent

import (
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Other programs' load must last this long to stop the work, and be gone for this long to let it go on.
const busyAfter, calmAfter = 15 * time.Second, 30 * time.Second

// reading is one look at the machine.
type reading struct {
	now       time.Time
	onBattery bool
	load      float64 // other programs' percent of the machine, since the last look
}

// gate decides whether the host works. It is passive.
type gate struct {
	busy    bool      // other programs count as keeping the machine busy
	turning time.Time // since when the load has disagreed with busy, or zero if it agrees
}

// look returns why the host must not work, for its broker and for its volunteer, or nothing.
func (g *gate) look(s *Settings, paused bool, r reading) (cause wire.Pause, reason string) {
	high := s.busyAt > 0 && r.load >= float64(s.busyAt)
	switch {
	case high == g.busy || s.busyAt == 0:
		g.busy = high
		g.turning = time.Time{}
	case g.turning.IsZero():
		g.turning = r.now
	case high && r.now.Sub(g.turning) >= busyAfter, !high && r.now.Sub(g.turning) >= calmAfter:
		g.busy = high
		g.turning = time.Time{}
	}
	switch {
	case paused:
		return wire.PausedByHand, "it is paused; `javelin host resume` lets it go on"
	case r.onBattery && !s.onBattery:
		return wire.PausedOnBattery, "the machine is on battery; `javelin host set --on-battery` would allow that"
	case !s.hours.allow(r.now):
		return wire.PausedForHours, fmt.Sprintf("it is outside the hours %v", s.hours)
	case g.busy:
		return wire.PausedWhileBusy, fmt.Sprintf("other programs are using over %d%% of the machine", s.busyAt)
	}
	return "", ""
}
