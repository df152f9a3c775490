package mirror

import (
	"errors"
	"slices"
	"testing"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// largeRoots returns roots that fill a feed each.
func largeRoots(n int) [][]byte { return slices.Repeat([][]byte{make([]byte, limit.Page)}, n) }

// expectFeeds takes all the feeds that are ready, after the greeting's if there is one.
func expectFeeds(t *testing.T, j *Job, first *wire.Feed, want ...uint64) {
	t.Helper()
	var got []uint64
	if first != nil {
		got = append(got, first.Seq)
	}
	for feed := j.NextFeed(); feed != nil; feed = j.NextFeed() {
		got = append(got, feed.Seq)
	}
	if !slices.Equal(got, want) {
		t.Errorf("sent the feeds %v, and not %v", got, want)
	}
}

func TestFeedsWaitForRoomAndAreRepeatedUntilStored(t *testing.T) {
	j := newJob(t, "", largeRoots(10)...)
	greeting, _ := openAt(t, j, "a")
	expectFeeds(t, j, greeting.Feed, 1, 2, 3, 4)
	j.Hear(wire.ToClient{Room: 2})
	expectFeeds(t, j, nil, 5, 6)
	deliver(j, wire.Delivery{Follows: true, Mark: wire.Mark{Fed: 3}})
	expectFeeds(t, j, nil)

	expectFeeds(t, j, connect(t, j, "a").Feed, 4, 5, 6)
}

func TestANamedJobLeavesOutWhatAnEarlierRunSent(t *testing.T) {
	j := newJob(t, "sweep", largeRoots(7)...)
	expectFeeds(t, j, connect(t, j, "a").Feed)
	j.Hear(wire.ToClient{Opened: &wire.Opened{ID: "earlier", Earlier: &wire.Mark{Fed: 5}}})
	expectFeeds(t, j, nil, 6, 7, 8)
	if j.ID() != "earlier" || j.CanMove() {
		t.Errorf("the job has the ID %q, and CanMove is %v", j.ID(), j.CanMove())
	}
}

func TestAFeedHasABoundedNumberOfRoots(t *testing.T) {
	j := newJob(t, "", slices.Repeat([][]byte{{1}}, wire.MaxRoots+1)...)
	first := connect(t, j, "a").Feed
	second := j.NextFeed()
	if len(first.Roots) != wire.MaxRoots || first.Last || len(second.Roots) != 1 || !second.Last {
		t.Errorf("the feeds have %d and %d roots", len(first.Roots), len(second.Roots))
	}
	expectFeeds(t, j, nil)
}

func TestAValueThatCannotBeEncodedStopsTheFeeds(t *testing.T) {
	unsendable := errors.New("unsendable")
	j := newJob(t, "", []byte("root"))
	calls := 0
	j.feeder.nextValue = func() (lease.Write, error, bool) {
		calls++
		if calls == 2 {
			return lease.Write{}, unsendable, true
		}
		return lease.Write{Value: []byte("value")}, nil, true
	}
	feed := connect(t, j, "a").Feed
	if len(feed.Values) != 1 || len(feed.Roots) != 0 || feed.Last || !errors.Is(j.FeedErr(), unsendable) {
		t.Errorf("the feed is %+v, and the error %v", feed, j.FeedErr())
	}
	expectFeeds(t, j, nil)
}
