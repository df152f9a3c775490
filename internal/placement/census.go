package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/ordered"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

const (
	// MaxPlatforms bounds the guests of one job, and so the platforms that a client is told of.
	MaxPlatforms = 8
	// A lending broker tells of at most this many classes, and of the terms of at most this many groups.
	maxClasses = 32
	maxGroups  = 64
	// maxWord bounds a class, and a name that a volunteer allows.
	maxWord = 64
	// maxClassSlots keeps the sums of what lending brokers claim from overflowing.
	maxClassSlots = limit.Slots << 20
)

// Census counts slots by their hosts' terms. The zero value is empty.
type Census struct {
	groups  ordered.Map[string, *wire.HostGroup]
	classes map[wire.Class]int
	// version rises with each change.
	version uint64
	// platforms is the answer of Platforms, or nil if that must be worked out again.
	platforms []string
}

// Add counts more slots with these terms or, if the number is negative, fewer.
func (c *Census) Add(terms wire.Terms, slots int) {
	key := fmt.Sprintf("%q %d %d %t %q %d %d %d",
		terms.Class, terms.Memory, terms.UsualMemory, terms.Untold, terms.Allow, terms.Features, terms.Slots, terms.Disk)
	group := c.groups.Get(key)
	if group == nil {
		group = &wire.HostGroup{Terms: terms}
		c.groups.Put(key, group)
	}
	group.Slots += slots
	if group.Slots == 0 {
		c.groups.Delete(key)
	}

	if c.classes == nil {
		c.classes = map[wire.Class]int{}
	}
	c.classes[terms.Class] += slots
	if c.classes[terms.Class] == 0 {
		delete(c.classes, terms.Class)
	}
	c.version++
	c.platforms = nil
}

// Replace takes out the slots of one census, and counts those of another.
func (c *Census) Replace(old, next *Census) {
	for _, group := range old.groups.Values() {
		c.Add(group.Terms, -group.Slots)
	}
	for _, group := range next.groups.Values() {
		c.Add(group.Terms, group.Slots)
	}
}

// Version differs after any change.
func (c *Census) Version() uint64 { return c.version }

// Empty reports whether there are no slots.
func (c *Census) Empty() bool { return c.groups.Len() == 0 }

// Platforms lists those of the hosts, that of the class with most slots first. The caller must not change the list.
func (c *Census) Platforms() []string {
	if c.platforms != nil {
		return c.platforms
	}
	for _, class := range bySlots(c.classes) {
		if len(c.platforms) < MaxPlatforms && !slices.Contains(c.platforms, class.Platform()) {
			c.platforms = append(c.platforms, class.Platform())
		}
	}
	return c.platforms
}

// bySlots lists the classes, the one with most slots first.
func bySlots(slots map[wire.Class]int) []wire.Class {
	return slices.SortedFunc(maps.Keys(slots), func(a, b wire.Class) int {
		return cmp.Or(cmp.Compare(slots[b], slots[a]), cmp.Compare(a, b))
	})
}

// Message is the census as a lending broker sends it: the largest classes, and the terms of their largest groups.
func (c *Census) Message() *wire.Census {
	msg := &wire.Census{Slots: map[wire.Class]int{}}
	classes := bySlots(c.classes)
	for _, class := range classes[:min(len(classes), maxClasses)] {
		msg.Slots[class] = c.classes[class]
	}
	for _, group := range c.groups.Values() {
		if !group.Untold && msg.Slots[group.Class] > 0 {
			msg.Groups = append(msg.Groups, *group)
		}
	}
	slices.SortStableFunc(msg.Groups, func(a, b wire.HostGroup) int { return cmp.Compare(b.Slots, a.Slots) })
	msg.Groups = msg.Groups[:min(len(msg.Groups), maxGroups)]
	return msg
}

// ReadCensus takes what is within bounds of a lending broker's message. The terms of the slots that are
// in no group are untold, which is all of them if the broker is of release 1.
func ReadCensus(msg *wire.Census) *Census {
	ungrouped := map[wire.Class]int{}
	classes := bySlots(msg.Slots)
	for _, class := range classes[:min(len(classes), maxClasses)] {
		if len(class) <= maxWord {
			ungrouped[class] = min(msg.Slots[class], maxClassSlots)
		}
	}
	census := &Census{}
	for _, group := range msg.Groups[:min(len(msg.Groups), maxGroups)] {
		if group.Slots > 0 && group.Slots <= ungrouped[group.Class] {
			group.Allow = BoundAllowed(group.Allow)
			census.Add(group.Terms, group.Slots)
			ungrouped[group.Class] -= group.Slots
		}
	}
	for _, class := range bySlots(ungrouped) {
		if ungrouped[class] > 0 {
			census.Add(wire.Terms{Class: class, Untold: true}, ungrouped[class])
		}
	}
	return census
}

// BoundAllowed cuts a volunteer's list of researchers down to the limits. A name that is too long matches nobody.
func BoundAllowed(names []string) (bounded []string) {
	for _, name := range names[:min(len(names), limit.Allowed)] {
		if len(name) > maxWord {
			name = "?"
		}
		bounded = append(bounded, name)
	}
	return bounded
}
