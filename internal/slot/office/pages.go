package office

import (
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/mail"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// pageEntries bounds the entries of one list in a note or an order.
const pageEntries = 4096

// Pages cuts a rank's luggage into parts that each fit in a message.
func Pages(all mail.Luggage) []*mail.Luggage {
	pages := []*mail.Luggage{{Rank: all.Rank, State: all.State}}
	size := len(all.State)
	entries := 0
	// pageFor returns the page that takes an entry.
	pageFor := func(entrySize int) *mail.Luggage {
		if size+entrySize > limit.Page || entries == pageEntries {
			pages = append(pages, &mail.Luggage{Rank: all.Rank})
			size = 0
			entries = 0
		}
		size += entrySize
		entries++
		return pages[len(pages)-1]
	}
	for _, entry := range all.Prelude {
		page := pageFor(entrySize(entry))
		page.Prelude = append(page.Prelude, entry)
	}
	for _, m := range all.Unread {
		page := pageFor(ranks.Size(m.Data))
		page.Unread = append(page.Unread, m)
	}
	for _, g := range all.Groups {
		page := pageFor(4 * len(g.Members))
		page.Groups = append(page.Groups, g)
	}
	for _, c := range all.Choices {
		page := pageFor(0)
		page.Choices = append(page.Choices, c)
	}
	return pages
}

func entrySize(entry mail.Entry) int {
	if entry.Answer == nil {
		return ranks.Size()
	}
	return ranks.Size(entry.Answer.Parts...)
}
