package ranks

import (
	"errors"
	"fmt"
	"slices"
)

// Posted is a receive that its rank has yet to wait for, or a probe.
type Posted struct {
	Pattern
	// Answer is nil until a message has been found.
	Answer *Answer
}

var errOldHome = errors.New("the job's broker is of release 1, which lacks this call; ask its operator to upgrade")

// Post adds a receive. Of those that a message suits, the earliest gets it.
func (r *Rank) Post(p *Posted) error {
	switch {
	case !r.Matches:
		return errOldHome
	case len(r.posted) >= MaxPosted && !p.Peek:
		return fmt.Errorf("this rank has %d open receives, which is the limit; wait for some first", MaxPosted)
	}
	r.posted = append(r.posted, p)
	return nil
}

// Withdraw removes a receive, if it is still open.
func (r *Rank) Withdraw(p *Posted) {
	r.posted = slices.DeleteFunc(r.posted, func(other *Posted) bool { return other == p })
}

// HasPosted reports whether the rank has an open receive.
func (r *Rank) HasPosted() bool { return len(r.posted) > 0 }

// Await gives messages to open receives until one of the wanted has its own. With poll, it also ends when no more have come.
func (r *Rank) Await(name string, poll bool, wanted ...*Posted) error {
	for !slices.ContainsFunc(wanted, func(p *Posted) bool { return p.Answer != nil }) {
		rivals := r.rivalsOf(wanted)
		c := Call{Kind: Match, Name: name, Poll: poll, Group: wanted[0].Group}
		for _, p := range rivals {
			c.Patterns = append(c.Patterns, p.Pattern)
		}
		a, err := r.Call(c)
		switch {
		case err != nil || a.Sender == Nobody:
			return err
		case a.Pattern < 0 || a.Pattern >= len(rivals):
			return errors.New("the answer suits no open receive")
		}
		rivals[a.Pattern].Answer = &a
		r.Withdraw(rivals[a.Pattern])
	}
	return nil
}

// rivalsOf returns the open receives that must be matched along with the wanted. It leaves out other senders' where
// it can, since a Match with only one possible sender needn't be logged.
func (r *Rank) rivalsOf(wanted []*Posted) []*Posted {
	first := wanted[0]
	isOfAnother := func(p *Posted) bool { return p.Group != first.Group || p.From != first.From }
	isOfAny := func(p *Posted) bool { return p.Group == first.Group && p.From == Any }
	rivals := slices.Clone(r.posted)
	if slices.ContainsFunc(wanted, isOfAnother) || slices.ContainsFunc(rivals, isOfAny) {
		return rivals
	}
	return slices.DeleteFunc(rivals, isOfAnother)
}
