//go:build !wasm

package guest

import (
	"bytes"
	"runtime/pprof"
	"time"
)

// A slot isn't told of its job's end in time to say more, so it sends its profile in stretches: each second,
// and when it has finished a piece. A stretch must be a few samples long, or none would ever be taken.
const (
	profileEvery    = time.Second
	shortestProfile = 30 * time.Millisecond
)

// profiler takes a slot's CPU profile.
type profiler struct {
	running bool
	began   time.Duration
	data    bytes.Buffer
}

// start leaves alone a profile that the program is taking itself.
func (p *profiler) start(now time.Duration) {
	if !p.running {
		p.began = now
		p.running = pprof.StartCPUProfile(&p.data) == nil
	}
}

// take returns the stretch so far, if it is time to send one, and starts the next.
func (p *profiler) take(now time.Duration, pieceEnds bool) []byte {
	if !p.running || now-p.began < shortestProfile || !pieceEnds && now-p.began < profileEvery {
		return nil
	}
	pprof.StopCPUProfile()
	stretch := bytes.Clone(p.data.Bytes())
	p.data.Reset()
	p.running = false
	p.start(now)
	return stretch
}
