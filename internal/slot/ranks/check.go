package ranks

import (
	"encoding/binary"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// Digest is stored with a prelude, so what goes into it must not change.
func Digest(name string, parts [][]byte, numbers ...int) uint64 {
	d := xxhash.New()
	buf := append(make([]byte, 0, 128), name...)
	for _, n := range numbers {
		buf = binary.AppendVarint(buf, int64(n))
	}
	for _, part := range parts {
		buf = binary.AppendVarint(buf, int64(len(part)))
	}
	_, _ = d.Write(buf) // it never fails
	for _, part := range parts {
		_, _ = d.Write(part)
	}
	return d.Sum64()
}

// DigestOf is the same for two calls if they have the same effects.
func DigestOf(c *Call) uint64 {
	if c.Digest != 0 {
		return c.Digest
	}
	numbers := append([]int{int(c.Kind), c.Group, c.Root, c.To, c.Tag, c.From, c.FromTag, c.Colour, c.Key}, c.Counts...)
	for _, p := range c.Patterns {
		numbers = append(numbers, p.Group, p.From, p.Tag)
	}
	return Digest(c.Name+" "+c.Type, c.Parts, numbers...)
}

// Suits reports whether a receive that names one tag takes a message with another.
func Suits(wanted, tag int) bool { return wanted == Any && tag >= 0 || wanted == tag }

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

// PatternsOf returns what a Match, or a Message that receives, takes.
func PatternsOf(c *Call) []Pattern {
	if c.Kind == Match {
		return c.Patterns
	}
	return []Pattern{{Group: c.Group, From: c.From, Tag: c.FromTag, Type: c.Type}}
}

// Agree reports whether two ranks' calls belong to the same collective.
func Agree(a, b *Call) bool {
	return a.Kind == b.Kind && a.Name == b.Name && a.Type == b.Type && a.Root == b.Root && slices.Equal(a.Counts, b.Counts)
}

// Without removes an entry from a queue. It closes the gap from the front, which costs no more than the search for it did.
func Without[T any](queue []T, place int) []T {
	copy(queue[1:], queue[:place])
	clear(queue[:1])
	if len(queue) == 1 {
		return queue[:0] // so that a queue which seldom has two needs no new memory
	}
	return queue[1:]
}
