package ranks

import (
	"github.com/javelin/javelin/internal/protocol/limit"
)

// IsCollective reports whether all of a group's ranks must make the call.
func IsCollective(c *Call) bool { return c.Kind >= ToRoot && c.Kind <= Checkpoint }

// WellFormed reports whether package group could have made a call. placeIn returns the caller's place in a group
// and that group's size, which is zero if the caller is no member.
func WellFormed(c *Call, placeIn func(group int) (place, size int)) bool {
	place, size := placeIn(c.Group)
	in := func(peer int) bool { return peer >= 0 && peer < size }
	parts := 0       // that the call must have
	mayGoOn := false // the call needn't wait for its answer
	valid := true
	switch c.Kind {
	case Message:
		parts = 1
		mayGoOn = c.From == Nobody
		valid = (in(c.To) || c.To == Nobody) && (in(c.From) || c.From == Nobody || c.From == Any) && c.Tag >= OwnTag
	case Match:
		valid = patternsAreWellFormed(c.Patterns, placeIn)
	case ToRoot:
		parts = 1
	case Checkpoint:
		parts = 1
		valid = c.Group == 0
	case ToAll:
		parts = min(len(c.Parts), 1)
	case AllToAll:
		parts = size
	case FromRoot, Scatter:
		if place == c.Root && c.Kind == Scatter {
			parts = size
		} else if place == c.Root {
			parts = 1
		}
	case Clock:
		mayGoOn = true
	case Return:
		parts = 1
		mayGoOn = true
	case Split, Restore:
	default:
		return false
	}
	isSmall := len(c.Name) <= 32 && len(c.Type) <= 256 && len(c.Counts) <= limit.Ranks
	return valid && isSmall && in(c.Root) && len(c.Parts) == parts && (c.Wait || mayGoOn)
}

func patternsAreWellFormed(patterns []Pattern, placeIn func(group int) (place, size int)) bool {
	for _, p := range patterns {
		_, size := placeIn(p.Group)
		if size == 0 || p.From < Any || p.From >= size || p.Tag < Any || len(p.Type) > 256 {
			return false
		}
	}
	return len(patterns) > 0 && len(patterns) <= MaxPosted+1
}
