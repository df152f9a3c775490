package ranks

import (
	"fmt"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
)

func orAny(what string, n int) string {
	if n == Any {
		return "any " + what
	}
	return fmt.Sprint(what, " ", n)
}

// Describe prints a call for an error message.
func Describe(c *Call) string {
	text := c.Name
	switch {
	case c.Kind == Return:
		return "its return"
	case c.Tag == OwnTag:
	case c.Kind == Message && c.From == Nobody:
		text += fmt.Sprintf(" to rank %d with tag %d", c.To, c.Tag)
	case c.Kind == Match && len(c.Patterns) > 1:
		text += fmt.Sprintf(" for one of %d messages", len(c.Patterns))
	case c.Kind == Message || c.Kind == Match && len(c.Patterns) == 1:
		p := PatternsOf(c)[0]
		text += fmt.Sprintf(" from %s with %s", orAny("rank", p.From), orAny("tag", p.Tag))
	case len(c.Counts) == 1:
		text += fmt.Sprintf(" of %d %s", c.Counts[0], c.Type)
	case len(c.Counts) > 1:
		text += plain.Cut(fmt.Sprintf(" of %d", c.Counts), 100) + " " + c.Type
	case c.Type != "":
		text += " of " + c.Type
	}
	if c.Kind == ToRoot || c.Kind == FromRoot || c.Kind == Scatter {
		text += fmt.Sprintf(" with root %d", c.Root)
	}
	if c.Group != 0 {
		text += fmt.Sprintf(" in sub-group %d", c.Group)
	}
	return text
}

// Disagreement is the error of two ranks whose collective calls, as described, differ.
func Disagreement(a int, callOfA string, b int, callOfB string) string {
	if b < a {
		return Disagreement(b, callOfB, a, callOfA)
	}
	return fmt.Sprintf("the ranks disagree: rank %d calls %s, and rank %d calls %s; "+
		"all of a group's ranks must make the same collective calls, in the same order", a, callOfA, b, callOfB)
}

// WrongType is the error of a receive that finds a message of another type.
func WrongType(sender int, sent string, tag, receiver int, call, taken string) string {
	return fmt.Sprintf("rank %d sent %s with tag %d, and rank %d's %s takes %s; use one type, or a tag for each", sender, sent, tag, receiver, call, taken)
}

// Strayed is the error of a rank that ran again, and didn't do the same.
func Strayed(rank int, host, made, was string) string {
	return fmt.Sprintf("rank %d ran again, on %s, and went another way: it made %s where its first run had made %s. %s", rank, host, made, was, StayAdvice)
}

// StayAdvice ends an error about ranks that didn't do the same twice.
const StayAdvice = "A rank must do the same from the same inputs: seed its random numbers, sort map keys, read the clock by Wtime, " +
	"put all that changes in its checkpoint, and use client.OnePlatform for floating point"

// EarlierCall words the call of a first run, by its name, beside the one that a later run has made in its place.
func EarlierCall(name string, later *Call) string {
	if name == later.Name {
		return name + " with other values or arguments"
	}
	return name
}

// TooMuch is the error of a call whose answer is over the limit.
func TooMuch(rank int, call string) string {
	return fmt.Sprintf("rank %d would get over %s from one %s; pass fewer values in each call", rank, limit.MiB(limit.State), call)
}

// LongPrelude is the error of a rank whose calls before its Restore were too large to keep.
func LongPrelude(rank, room int) string {
	return fmt.Sprintf("rank %d can't make a checkpoint: the ranks passed over %s before its Restore; call that sooner, or use resource.Upload for the input", rank, limit.MiB(room))
}

// TooManyGroups is the error of a job that splits without end.
func TooManyGroups() string {
	return fmt.Sprintf("the job has split off over %d groups; split once, before the loop", MaxGroups)
}
