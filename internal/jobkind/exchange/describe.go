package exchange

import (
	"fmt"
	"strings"

	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/ranks"
)

func orAny(what string, n int) string {
	if n == ranks.Any {
		return "any " + what
	}
	return fmt.Sprint(what, " ", n)
}

// describe prints a call for an error message.
func describe(c *ranks.Call) string {
	text := c.Name
	switch {
	case c.Kind == ranks.Return:
		return "its return"
	case c.Tag == ranks.OwnTag:
	case c.Kind == ranks.Message && c.From == ranks.Nobody:
		text += fmt.Sprintf(" to rank %d with tag %d", c.To, c.Tag)
	case c.Kind == ranks.Message:
		text += fmt.Sprintf(" from %s with %s", orAny("rank", c.From), orAny("tag", c.FromTag))
	case len(c.Counts) == 1:
		text += fmt.Sprintf(" of %d %s", c.Counts[0], c.Type)
	case len(c.Counts) > 1:
		text += plain.Cut(fmt.Sprintf(" of %d", c.Counts), 100) + " " + c.Type
	case c.Type != "":
		text += " of " + c.Type
	}
	if c.Kind == ranks.ToRoot || c.Kind == ranks.FromRoot || c.Kind == ranks.Scatter {
		text += fmt.Sprintf(" with root %d", c.Root)
	}
	if c.Group != 0 {
		text += fmt.Sprintf(" in sub-group %d", c.Group)
	}
	return text
}

// standstill lists what each rank waits for. Neighbours that do the same share an entry.
func (x *Exchange) standstill() string {
	const most = 20
	doing := func(r *rank) string {
		switch c := r.open; {
		case r.returned:
			return "has returned"
		case c.Kind == ranks.Message && c.From == ranks.Nobody:
			return fmt.Sprintf("is in %s, with over %s of its messages unread", describe(c), limit.MiB(maxUnread))
		}
		return "is in " + describe(r.open)
	}
	var entries []string
	for first, last := 0, 0; first < x.Ranks; first = last + 1 {
		what := doing(x.ranks[first])
		last = first
		for last+1 < x.Ranks && doing(x.ranks[last+1]) == what {
			last++
		}
		if last == first {
			entries = append(entries, fmt.Sprintf("rank %d %s", first, what))
		} else {
			entries = append(entries, fmt.Sprintf("each of ranks %d to %d %s", first, last, what))
		}
	}
	if len(entries) > most {
		entries = append(entries[:most], "and so on")
	}
	return strings.Join(entries, "; ")
}
