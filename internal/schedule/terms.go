package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/javelin/javelin/internal/protocol/wire"
)

// Terms are the part of a volunteer's terms that bears on scheduling.
type Terms struct {
	// Label names the host in a piece's failure.
	Label   string
	Class   wire.Class
	Browser bool
	// Threads says that a slot can compute on several cores.
	Threads bool
	Slots   int
	// Memory is each slot's limit, in bytes. A job that needs more may have up to MaxMemory, which must not be less.
	Memory, MaxMemory int64
	// Share, unless zero, is each slot's percent of a core.
	Share int
	// Allow, unless empty, lists the only researchers to work for.
	Allow []string
	// Commands are the features for those that the host runs, and Disk is the most that one may have.
	Commands wire.Features
	Disk     int64
}

// SetTerms is a Reset to new terms, since the jobs and slots in hand were set up under the old ones.
// The host must have no broker, which learns of the terms from the next Hello.
func (s *Scheduler) SetTerms(now time.Duration, terms Terms) {
	s.Reset(now)
	s.terms = terms
}

func (t *Terms) features() wire.Features {
	if t.Threads {
		return t.Commands | wire.MoreTries | wire.WideSlots
	}
	return t.Commands | wire.MoreTries
}

// slotMemory is the limit for the slots of a job that needs so many bytes.
func (t *Terms) slotMemory(need int64) int64 { return min(max(t.Memory, need), t.MaxMemory) }

// wallTime is how long a slot takes, at its share of a core, to get so much of the core's time.
func (t *Terms) wallTime(coreTime time.Duration) time.Duration {
	const forever = 365 * 24 * time.Hour // keeps the product from overflowing
	return min(coreTime, forever) / time.Duration(cmp.Or(t.Share, 100)) * 100
}

// coreTime is the inverse of wallTime.
func (t *Terms) coreTime(wallTime time.Duration) time.Duration {
	if t.Share == 0 {
		return wallTime
	}
	return wallTime / 100 * time.Duration(t.Share)
}

// vet returns the researcher who signed a guest, and an error if the guest must not run.
// The broker's word on who that is doesn't count.
func (s *Scheduler) vet(program wire.Guest, asked *wire.Spec) (researcher string, err error) {
	signer, err := s.checkSignature(program)
	if err != nil {
		return "", err
	}
	researcher = signer.Researcher()
	if len(s.terms.Allow) > 0 && !signer.Among(s.terms.Allow) {
		return researcher, fmt.Errorf("its volunteer doesn't work for %s", researcher)
	}
	commands := asked.Needs() & (wire.Commands | wire.NativeCommands)
	if !s.terms.Commands.Include(commands) || asked.Job.IsPlan() && commands == 0 {
		return researcher, errors.New("it doesn't run such commands")
	}
	return researcher, nil
}
