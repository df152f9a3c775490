package ranks

import "slices"

// Suits reports whether a receive that names one tag takes a message with another.
func Suits(wanted, tag int) bool { return wanted == Any && tag >= 0 || wanted == tag }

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
