package jobkind

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/spec"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// Traits are the facts about a job's kind that the rest of a broker acts on.
type Traits struct {
	// Stays says that the home has state that the ledger doesn't, so the job can't move.
	Stays bool
	// AllAtOnce says that the job gets nowhere until it has all the slots that it needs.
	AllAtOnce bool
	// JudgesCrashes says that the kind itself ends a job that keeps crashing.
	JudgesCrashes bool
	// HasBounds says that hosts prune by scores, which must not be better than the home's.
	HasBounds bool
	// Quorum is how many hosts must say a thing before it counts.
	Quorum int
	// Verify is how the job is verified, as users see it.
	Verify string
}

// TraitsOf returns those of a job's kind.
func TraitsOf(s *wire.Spec) Traits {
	isBound := func(r spec.Resource) bool { return r.Kind == spec.Bound }
	traits := Traits{
		Stays:         len(s.Job.Resources) > 0 || s.Job.Ranks > 0,
		AllAtOnce:     s.Job.Ranks > 0 && s.Memory > 0,
		JudgesCrashes: s.Job.Ranks > 0 || s.Verify != nil,
		HasBounds:     slices.ContainsFunc(s.Job.Resources, isBound),
		Quorum:        1,
	}
	if s.Verify != nil {
		traits.Quorum = s.Verify.Quorum
		traits.Verify = strconv.Itoa(s.Verify.Quorum)
		if s.Verify.Spot {
			traits.Verify = "spot"
		}
	}
	return traits
}

// Validate refuses a job that no kind can run.
func Validate(s *wire.Spec) error {
	if s.Job.Ranks < 0 || s.Job.Ranks > limit.Ranks {
		return fmt.Errorf("a job has at most %d ranks", limit.Ranks)
	}
	if s.Pool && (s.Job.Mode != spec.Map || s.Job.Ranks > 0) {
		return errors.New("a pool has only items")
	}
	if v := s.Verify; v != nil && (v.Quorum < 2 || v.Quorum > limit.Quorum || TraitsOf(s).Stays) {
		return fmt.Errorf("a verified job has a quorum of 2 to %d, and no ranks or named resources", limit.Quorum)
	}
	return nil
}
