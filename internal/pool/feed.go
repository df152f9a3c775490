package pool

import (
	"cmp"
	"maps"
	"slices"

	"github.com/javelin/javelin/internal/kept"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
	"github.com/javelin/javelin/internal/slot/guest"
)

const (
	// feedSize is the size past which a feed takes nothing more.
	feedSize = 2 * limit.Page
	// A root has at most largestBatch items, and its share of the unfinished ones, so that no host gets a large part.
	largestBatch  = 1 << 15
	fewestBatches = 32
	// A job with this many items to go on with can wait for a full feed.
	wellFed     = 4096
	fewestFeeds = 12
)

// unsent is what the next feeds are to say.
type unsent struct {
	items []*Item
	// unsorted says that the items may not be in the order of their priorities.
	unsorted bool
	cancels  []int
	uses     []byte
	reused   int

	// isDue says that a moment has passed, or that an item has a priority, so that nothing is to wait for a fuller feed.
	isDue bool

	// bringAll says that the next home to open the job may lack what the catalogue has.
	bringAll bool
	// The catalogue's entries between these offsets are yet to be brought to the home.
	bringFrom, bringTo int64
}

func (p *Pool) enqueue(item *Item) {
	u := &p.unsent
	item.state = queued
	if n := len(u.items); n > 0 && u.items[n-1].Priority < item.Priority {
		u.unsorted = true
	}
	u.isDue = u.isDue || item.Priority != 0
	u.items = append(u.items, item)
}

func (i *Item) appendNote(notes []byte) []byte {
	note := kept.Item{Position: i.position, Index: i.Index, Key: i.key, Label: i.label()}
	return note.Append(notes)
}

func (i *Item) label() []byte {
	if i.Label != nil || i.isStray {
		return i.Label
	}
	return kept.Label(i.Data)
}

// pack is the mirror's source of feeds.
func (p *Pool) pack(feed *wire.Feed) bool {
	if !p.ready {
		return false
	}
	u := &p.unsent
	hasNews := len(u.items)+len(u.cancels)+len(u.uses)+u.reused > 0
	// Results that are being brought along take every other feed. Their notes are large, and so go alone.
	if u.bringFrom < u.bringTo && (!hasNews || feed.Seq%2 == 0) {
		p.packBrought(feed)
		return true
	}
	if p.sealed {
		p.cancelStrays()
	} else if !p.HasFeedDue() {
		return false
	}
	p.packUses(feed)
	p.packItems(feed)

	cancels := min(len(u.cancels), wire.MaxRoots)
	feed.Cancel = u.cancels[:cancels:cancels]
	u.cancels = u.cancels[cancels:]
	feed.Reused = uint32(u.reused)
	u.reused = 0
	isAllSent := len(u.items)+len(u.cancels)+len(u.uses) == 0
	u.isDue = u.isDue && !isAllSent
	feed.Last = p.sealed && isAllSent && u.bringFrom == u.bringTo
	return feed.Last || feed.Reused > 0 || len(feed.Roots)+len(feed.Cancel)+len(feed.Uses) > 0
}

// HasFeedDue reports whether what is unsent is worth a feed. Each costs its home a commit, and each root
// costs a host a round trip. So while the job or the program has plenty to do, items wait until they make a whole root.
func (p *Pool) HasFeedDue() bool {
	u := &p.unsent
	atHome := p.counts.Unfinished - len(u.items)
	inHand := atHome + p.finished.count()
	if p.isNamed() {
		inHand = max(inHand, p.pace.submitted) // more are on their way
	}
	itemsAreDue := len(u.items) > 0 && (inHand < wellFed || len(u.items) > inHand/fewestFeeds)
	return u.isDue || itemsAreDue || len(u.cancels) > 0 || len(u.uses) >= feedSize/2
}

// pace has how many items were submitted between the last two messages of progress, and in all before the last.
type pace struct{ submitted, before int }

func (p *Pool) hearProgress() {
	p.pace = pace{submitted: p.counts.Submitted - p.pace.before, before: p.counts.Submitted}
	p.Hurry()
}

// EndBurst says that the pace of submitting so far is no reason to expect more items soon.
func (p *Pool) EndBurst() { p.pace.submitted = 0 }

// Hurry has all that is unsent go with the next feeds. Each message of progress does that too.
func (p *Pool) Hurry() { p.unsent.isDue = true }

func (p *Pool) packBrought(feed *wire.Feed) {
	u := &p.unsent
	feed.Notes, feed.Uses, u.bringFrom = p.shelf.Export(u.bringFrom, u.bringTo, feedSize)
	feed.HasResults = len(feed.Notes) > 0
	if u.bringFrom == u.bringTo {
		p.shelf.home = p.broker
	}
}

// cancelStrays stops the earlier runs' items that this one hasn't asked for.
func (p *Pool) cancelStrays() {
	p.unsent.cancels = append(p.unsent.cancels, slices.Sorted(maps.Values(p.strays))...)
	clear(p.strays)
}

func (p *Pool) packUses(feed *wire.Feed) {
	u := &p.unsent
	size := kept.WholeUses(u.uses, feedSize/2)
	feed.Uses = u.uses[:size:size]
	u.uses = u.uses[size:]
}

func (p *Pool) packItems(feed *wire.Feed) {
	u := &p.unsent
	if u.unsorted {
		slices.SortStableFunc(u.items, func(a, b *Item) int { return cmp.Compare(b.Priority, a.Priority) })
		u.unsorted = false
	}
	size := len(feed.Uses)
	for len(u.items) > 0 && size+len(feed.Notes) < feedSize && len(feed.Roots) < wire.MaxRoots {
		size += p.packBatch(feed)
	}
	if !slices.ContainsFunc(feed.Priorities, func(priority int) bool { return priority != 0 }) {
		feed.Priorities = nil
	}
}

// packBatch makes a root of the first queued items that have one priority, and returns its size.
func (p *Pool) packBatch(feed *wire.Feed) (size int) {
	u := &p.unsent
	most := min((p.counts.Unfinished+p.finished.count())/fewestBatches+1, largestBatch)
	first, priority, notesBefore := p.next, u.items[0].Priority, len(feed.Notes)
	var data []byte
	for len(u.items) > 0 && u.items[0].Priority == priority && p.next-first < most {
		if len(data)+len(feed.Notes)-notesBefore >= limit.Page {
			break
		}
		item := u.items[0]
		u.items[0] = nil
		u.items = u.items[1:]
		if item.state == cancelled {
			continue
		}
		item.state = sent
		item.position = p.next
		p.next++
		p.open.Put(item.position, item)
		data = append(data, item.Data...)
		if p.isNamed() {
			feed.Notes = item.appendNote(feed.Notes)
		}
	}
	if count := p.next - first; count > 0 {
		feed.Roots = append(feed.Roots, guest.Bundle(data, count, first))
		feed.Priorities = append(feed.Priorities, priority)
		feed.Items += uint32(count)
	}
	return len(data)
}
