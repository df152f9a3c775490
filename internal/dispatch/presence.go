package dispatch

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/ui/progress"
)

const (
	// maxHistories bounds the hosts whose comings and goings a broker remembers.
	maxHistories = 100_000
	// shortBreak is an absence that costs so little that it isn't held against a host.
	shortBreak = 30 * time.Second
	// A host counts as having had one stay of this length before it was first seen.
	firstStay        = 2 * time.Hour
	firstBrowserStay = 20 * time.Minute
)

var errTooManyPaused = errors.New("the broker has its limit of paused hosts")

// history is how a host has come and gone since this broker started. It is passive.
type history struct {
	// lent adds up its earlier stays, of which breaks have ended in an absence.
	lent   time.Duration
	breaks int
	// It has been lending its slots, or not, since changed.
	isLending bool
	changed   time.Duration
	// lastHeard is when its last connection ended.
	lastHeard time.Duration
}

func (d *Dispatcher) historyOf(id string) *history {
	known := d.histories.Get(id)
	if known != nil {
		return known
	}
	if d.histories.Len() >= maxHistories {
		d.histories.Delete(d.histories.Keys()[d.random.IntN(maxHistories)])
	}
	known = &history{changed: d.now(), lastHeard: d.now()}
	d.histories.Put(id, known)
	return known
}

func (h *history) setLending(isLending bool, now time.Duration) {
	switch {
	case isLending == h.isLending:
		return
	case !isLending:
		h.lent += now - h.changed
	case now-h.changed >= shortBreak:
		h.breaks++
	}
	h.isLending = isLending
	h.changed = now
}

// usualStay is how long the host tends to lend its slots without a break.
func (h *history) usualStay(now time.Duration, isBrowser bool) time.Duration {
	lent := h.lent + firstStay
	if isBrowser {
		lent = h.lent + firstBrowserStay
	}
	if h.isLending {
		lent += now - h.changed
	}
	return lent / time.Duration(h.breaks+1)
}

// setPause withdraws a host's slots. A paused host takes no room from one that works, and so has a limit of its own.
func (h *Host) setPause(cause wire.Pause) error {
	d := h.d
	if d.hosts.Get(h.info.ID) != h {
		return nil // this connection has been replaced
	}
	if h.pause == "" && d.pausedHosts() >= d.config.MaxHosts {
		return errTooManyPaused
	}
	if !slices.Contains([]wire.Pause{wire.PausedOnBattery, wire.PausedForHours, wire.PausedWhileBusy}, cause) {
		cause = wire.PausedByHand
	}
	h.withdraw()
	h.forgetPause()
	h.pause = cause
	d.paused[cause]++
	return nil
}

func (h *Host) forgetPause() {
	if h.pause == "" {
		return
	}
	h.d.paused[h.pause]--
	if h.d.paused[h.pause] == 0 {
		delete(h.d.paused, h.pause)
	}
}

func (d *Dispatcher) pausedHosts() (count int) {
	for _, hosts := range d.paused {
		count += hosts
	}
	return count
}

// pausedReason says how many of this broker's hosts are paused, and why, or nothing if none is.
func (d *Dispatcher) pausedReason() string {
	var parts []string
	for _, cause := range slices.Sorted(maps.Keys(d.paused)) {
		verb := "are"
		if d.paused[cause] == 1 {
			verb = "is"
		}
		parts = append(parts, fmt.Sprintf("%s %s paused %s", progress.Count(uint64(d.paused[cause]), "host"), verb, cause))
	}
	return strings.Join(parts, ", and ")
}
