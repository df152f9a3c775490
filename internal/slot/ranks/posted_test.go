package ranks

import (
	"errors"
	"testing"
	"time"
)

func TestOnlyAHomeThatMatchesIsGivenOpenReceives(t *testing.T) {
	for matches, want := range map[bool]error{true: nil, false: errOldHome} {
		r := NewRank(Start{Size: 2, Matches: matches}, func() time.Duration { return 0 }, nil)
		err := r.Post(&Posted{})
		if !errors.Is(err, want) || r.HasPosted() != matches {
			t.Errorf("when Matches is %v: %v, and a receive is open: %v", matches, err, r.HasPosted())
		}
	}
}
