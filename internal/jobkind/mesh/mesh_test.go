package mesh

import (
	"strings"
	"testing"

	"github.com/javelin/javelin/internal/jobkind/exchange"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// Package ranksim tests the home with offices. This test is of what would take it gigabytes to bring about.
func TestASeatThatKeepsBeingFloodedEndsTheJob(t *testing.T) {
	h := New(exchange.Config{Ranks: 2}, nil)
	seats := lease.Mint{Origin: 1}
	for flood := 1; flood <= 3; flood++ {
		seat := seats.Next()
		h.Hear(ranks.Mail{Seat: seat, Open: &ranks.Open{}}, 0)
		h.Hear(ranks.Mail{Seat: seat, Close: true, Flooded: true}, 0)
		fatal := h.Flush(0, func() int { return 1 }).Fatal
		if isNamed := fatal != nil && strings.Contains(fatal.Cause, "messages pile up"); isNamed != (flood == 3) {
			t.Errorf("after flood %d: %+v", flood, fatal)
		}
	}
}
