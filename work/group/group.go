// Package group is for programs of n ranks in step, with MPI's operations.
//
// client.Ranks runs a registered type's Do once for each rank, and [World] tells it which it is.
// A rank whose host dies runs again elsewhere, and is given what it had received. So it must do
// the same from the same inputs, and return any error that it gets from here.
//
// A rank makes one call at a time. Ranks may share a process, so they must change no globals.
package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/javelin/javelin/internal/slot/guest"
	"github.com/javelin/javelin/internal/slot/ranks"
)

func init() { guest.EnableRanks(neverRestores) }

// Group is one rank's handle on all the job's ranks, or on some of them.
type Group struct {
	own        *ranks.Rank
	number     int // by which the home knows the group; zero for the world
	rank, size int
	// until, unless zero, is the checkpoint at which the group ends.
	until int
}

// World returns the group of all the job's ranks.
func World(ctx context.Context) (*Group, error) {
	r := ranks.Of(ctx)
	if r == nil {
		return nil, errors.New("group.World needs a rank's context; start the job with client.Ranks, and pass on the context that Do was given")
	}
	return &Group{own: r, rank: r.Rank, size: r.Size}, nil
}

// Rank is the caller's place in the group, from 0.
func (g *Group) Rank() int { return g.rank }

// Size is the number of ranks in the group.
func (g *Group) Size() int { return g.size }

// Wtime returns about the seconds since the job began. It never goes back, and a rank that runs again gets the same readings.
func (g *Group) Wtime() float64 { return g.own.Seconds() }

// Wtick returns the unit of Wtime's readings. A volunteer's clock may step by several.
func (g *Group) Wtick() float64 { return 1e-9 }

// Barrier returns when all the group's ranks have called it.
func (g *Group) Barrier() error {
	_, err := g.call(ranks.Call{Kind: ranks.ToAll, Name: "Barrier"})
	return err
}

// Split makes a group of the ranks that give the same colour, in the order of their keys and
// then of their ranks. All the group's ranks call it; one that gives a negative colour gets nil.
//
// A group that is made after [Restore] ends at the next [Save].
func (g *Group) Split(colour, key int) (*Group, error) {
	a, err := g.call(ranks.Call{Kind: ranks.Split, Name: "Split", Colour: colour, Key: key})
	if err != nil || colour < 0 {
		return nil, err
	}
	part := &Group{own: g.own, number: a.Group, rank: a.Rank, size: a.Size}
	if g.own.Restored {
		part.until = g.own.Checkpoints + 1
	}
	return part, nil
}

var errGroupEnded = errors.New("this group ended at a checkpoint; make it before Restore, or anew after each Save")

func (g *Group) hasEnded() bool { return g.until != 0 && g.own.Checkpoints >= g.until }

func (g *Group) call(c ranks.Call) (a ranks.Answer, err error) {
	c.Group = g.number
	switch {
	case g.hasEnded():
		err = errGroupEnded
	case c.Root < 0 || c.Root >= g.size:
		err = g.noSuchRank("root", c.Root)
	default:
		a, err = g.own.Call(c)
	}
	return a, failed(c.Name, err)
}

func (g *Group) noSuchRank(role string, rank int) error {
	return fmt.Errorf("the %s is %d, and the group's ranks are 0 to %d", role, rank, g.size-1)
}

func failed(call string, err error) error {
	if err != nil {
		return fmt.Errorf("group.%s: %w", call, err)
	}
	return nil
}
