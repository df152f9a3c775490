package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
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
	// AllMemory and MostSlots, unless zero, bound all the slots together, frozen ones included.
	AllMemory int64
	MostSlots int
	// Freezes says that a leaf which loses its slot may stay in memory.
	Freezes bool
	// Share, unless zero, is each slot's percent of a core. Speed, unless zero, is a whole core's, in percent of a usual one.
	Share, Speed int
	// Allow, unless empty, lists the only researchers to work for.
	Allow []string
	// Commands are the features for those that the host runs, and Disk is the most that one may have.
	Commands wire.Features
	Disk     int64
}

// SetTerms ends the jobs that the new terms rule out. The slots in hand were set up under the old ones, so each only
// finishes its leaf, and waits frozen if there is no core for it. The broker learns of the terms from the next Hello.
func (s *Scheduler) SetTerms(now time.Duration, terms Terms) {
	s.CountTime(now)
	hasOtherGuests := terms.Class != s.terms.Class
	s.terms = terms
	for _, slot := range slices.Clone(s.slots) {
		slot.isOutdated = true
		s.freezeOrKill(slot)
	}
	for _, job := range slices.Clone(s.jobs) {
		job.memory = terms.slotMemory(job.spec.Memory)
		_, job.refusal = s.vet(job.Guest, &job.spec)
		if hasOtherGuests || job.refusal != nil || job.settings.Cores > terms.Slots {
			s.endJob(job)
		}
	}
}

func (t *Terms) features() wire.Features {
	features := t.Commands | wire.MoreTries | wire.LongLeaves
	if t.Threads {
		features |= wire.WideSlots
	}
	return features
}

func (t *Terms) percent() int { return cmp.Or(t.Share, 100) }

// slotSpeed is in percent of a usual core.
func (t *Terms) slotSpeed() int { return max(cmp.Or(t.Speed, 100)*t.percent()/100, 1) }

// slotMemory is the limit for the slots of a job that needs so many bytes.
func (t *Terms) slotMemory(need int64) int64 { return min(max(t.Memory, need), t.MaxMemory) }

// wallTime is how long a slot takes, at its share of a core, to get so much of the core's time.
func (t *Terms) wallTime(coreTime time.Duration) time.Duration {
	const forever = 365 * 24 * time.Hour // keeps the product from overflowing
	return min(coreTime, forever) / time.Duration(t.percent()) * 100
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
