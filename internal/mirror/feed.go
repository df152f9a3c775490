package mirror

import (
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// NextFeed returns the next feed to send, or nil if there is none for now.
func (j *Job) NextFeed() *wire.Feed {
	if j.open.Name != nil && !j.opened {
		return nil // the broker has yet to say which feeds an earlier run has sent
	}
	return j.feeder.next()
}

// FeedErr is the error in encoding a resource's first value, if there was one. The job is then Hopeless.
func (j *Job) FeedErr() error { return j.feeder.err }

// IsHandedOver reports whether the home has the last feed on its disk.
func (j *Job) IsHandedOver() bool { return j.feeder.sealed && len(j.feeder.pending) == 0 }

// feeder packs a job's values and roots into numbered feeds, and keeps each until the home has stored it.
type feeder struct {
	nextRoot  func() ([]byte, bool)
	nextValue func() (lease.Write, error, bool)
	packPool  func(*wire.Feed) bool
	err       error

	// pending are the feeds that the mirror lacks. The first sent of them have gone out on the current stream.
	pending []*wire.Feed
	sent    int
	// packed is the number of the last feed made, and room that of the last one that the broker has stored.
	packed, room uint64
	// released is the last feed that can't be sent again.
	released uint64
	// earlier is how many feeds an earlier run of the program has sent.
	earlier uint64
	// sealed says that there are no more feeds to make.
	sealed bool
}

// next encodes more roots only while the broker has room, so that a long list isn't held twice.
func (f *feeder) next() *wire.Feed {
	for f.sent == len(f.pending) && !f.sealed && f.err == nil && f.packed < f.room+wire.FeedWindow {
		feed := f.pack()
		if feed == nil {
			break
		}
		f.packed++
		f.sealed = feed.Last
		if feed.Seq > f.earlier {
			f.pending = append(f.pending, feed)
		}
	}
	if f.sent == len(f.pending) {
		return nil
	}
	f.sent++
	return f.pending[f.sent-1]
}

// pack makes the next feed, or returns nil if a pool has none for now. All values come before the first root.
func (f *feeder) pack() *wire.Feed {
	feed := &wire.Feed{Seq: f.packed + 1}
	size := 0
	for size < limit.Page && len(feed.Values)+len(feed.Roots) < wire.MaxRoots {
		value, ok := f.takeValue()
		if f.err != nil {
			break
		}
		if ok {
			feed.Values = append(feed.Values, value)
			size += len(value.Value)
			continue
		}
		if f.packPool != nil {
			return f.finishPoolFeed(feed)
		}
		root, ok := f.nextRoot()
		if !ok {
			feed.Last = true
			break
		}
		feed.Roots = append(feed.Roots, root)
		size += len(root)
	}
	return feed
}

func (f *feeder) finishPoolFeed(feed *wire.Feed) *wire.Feed {
	if len(feed.Values) > 0 || f.packPool(feed) {
		return feed
	}
	return nil
}

// unseal lets a pool's feeds go on after what was to be the last.
func (f *feeder) unseal() {
	f.sealed = false
	if n := len(f.pending); n > 0 {
		reopened := *f.pending[n-1] // a copy, since the feed may still wait to be written
		reopened.Last = false
		f.pending[n-1] = &reopened
	}
}

func (f *feeder) takeValue() (value lease.Write, ok bool) {
	if f.nextValue != nil {
		value, f.err, ok = f.nextValue()
	}
	return value, ok
}

// resend has the pending feeds sent again, on a new stream.
func (f *feeder) resend() { f.sent = 0 }

// resume leaves out what an earlier run has sent.
func (f *feeder) resume(earlier wire.Mark) {
	f.earlier = earlier.Fed
	f.released = earlier.Fed
	f.room = earlier.Fed
	f.sealed = earlier.Sealed
	if f.packPool != nil { // its feeds aren't the earlier run's, and follow them
		f.packed = earlier.Fed
	}
}

// release drops the feeds up to and including the given number, which the home has on its disk.
func (f *feeder) release(stored uint64) {
	for len(f.pending) > 0 && f.pending[0].Seq <= stored {
		f.released = f.pending[0].Seq
		f.pending[0] = nil // lets its roots be collected
		f.pending = f.pending[1:]
		f.sent = max(f.sent-1, 0)
	}
}
