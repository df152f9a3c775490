package backoff

import (
	"testing"
	"time"
)

func TestDelaysAreJitteredCappedAndResetOnlyByAUsefulConnection(t *testing.T) {
	var b Backoff
	seen := map[time.Duration]bool{}
	for try := range 500 {
		b.Lasted(time.Second)
		d := b.Next()
		seen[d] = true
		if d > Longest || try > 10 && d < Longest/2 {
			t.Fatalf("try %d waits %v", try, d)
		}
	}
	b.Lasted(time.Minute)
	if b.Next() > first || len(seen) < 400 {
		t.Errorf("no reset, or only %d different delays", len(seen))
	}
}
