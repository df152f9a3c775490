// Package ratelimit limits how often each of many callers may do something.
package ratelimit

import (
	"maps"
	"net/netip"
	"time"

	"golang.org/x/time/rate"
)

// maxCallers bounds those that are told apart. Any more share one allowance.
const maxCallers = 100_000

// Ration is not safe for concurrent use.
type Ration struct {
	burst   int
	every   time.Duration
	callers map[string]*rate.Limiter
	swept   time.Time
}

// New allows each caller a burst, and one more turn at each interval.
func New(burst int, every time.Duration) *Ration {
	return &Ration{burst: burst, every: every, callers: map[string]*rate.Limiter{}}
}

// Take uses one of a caller's turns, if it has any.
func (r *Ration) Take(caller string, now time.Time) bool {
	if now.Sub(r.swept) > time.Minute {
		r.swept = now
		maps.DeleteFunc(r.callers, func(_ string, l *rate.Limiter) bool { return l.TokensAt(now) >= float64(r.burst) })
	}
	if r.callers[caller] == nil && len(r.callers) >= maxCallers {
		caller = ""
	}
	if r.callers[caller] == nil {
		r.callers[caller] = rate.NewLimiter(rate.Every(r.every), r.burst)
	}
	return r.callers[caller].AllowN(now, 1)
}

// Source names the caller at an address. With IPv6 one subscriber has a whole /64.
func Source(address netip.Addr) string {
	address = address.Unmap()
	if address.Is6() {
		network, _ := address.Prefix(64)
		return network.String()
	}
	return address.String()
}
