//go:build !javelin_guest

package client

import (
	"math/rand/v2"

	"github.com/javelin/javelin/deque"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/wire"
)

// job is a submission on its way, across any number of streams and homes. It is passive.
type job struct {
	open   wire.Open
	home   string // the broker that last opened it
	moving bool   // its home has lost it, or another has been asked to take it
	opened bool   // on this stream

	// mirror is the home's ledger as of the last results received, or nil.
	mirror *deque.Level
	mark   wire.Mark
	pages  []lease.Node

	nextValue func() (lease.Write, error, bool)
	err       error // in encoding a value
	nextRoot  func() ([]byte, bool)
	feeds     []*wire.Feed // that the mirror lacks
	sent      int          // of feeds, on this stream
	fed, room uint64
	skip      uint64 // feeds that an earlier run has sent
	sealed    bool
}

func (j *job) newMirror() *deque.Level { return deque.NewHome(j.open.Spec.Policy, rand.Uint64()) }

// request returns what opens a stream to a broker, unless the job would have to move there and can't.
func (j *job) request(broker string) (open wire.Open, ledger []wire.Page, ok bool) {
	j.opened, j.sent, j.pages = false, 0, nil
	if j.moving = j.moving || j.open.Resume && broker != j.home; !j.moving {
		return j.open, nil, true
	}
	if j.mirror == nil {
		return open, nil, false
	}
	j.open.Epoch++
	open = j.open
	open.Carry = new(j.mark)
	return open, wire.Pages(j.mirror.Snapshot()), true
}

func (j *job) welcome(o *wire.Opened, broker string) {
	j.open.ID, j.open.Epoch, j.open.Resume = o.ID, o.Epoch, true
	j.home, j.moving, j.opened = broker, false, true
	if o.Earlier != nil {
		j.mirror, j.skip, j.room, j.sealed = nil, o.Earlier.Fed, o.Earlier.Fed, o.Earlier.Sealed
	}
}

// nextFeed returns a feed to send, or nil. It encodes more roots only while the broker has room.
func (j *job) nextFeed() *wire.Feed {
	if j.open.Name != nil && !j.opened {
		return nil // an earlier run may have sent them
	}
	for j.sent == len(j.feeds) && !j.sealed && j.err == nil && j.fed < j.room+wire.FeedWindow {
		j.fed++
		f := j.gather()
		if j.sealed = f.Last; f.Seq > j.skip {
			j.feeds = append(j.feeds, f)
		}
	}
	if j.sent == len(j.feeds) {
		return nil
	}
	j.sent++
	return j.feeds[j.sent-1]
}

func (j *job) gather() *wire.Feed {
	f := &wire.Feed{Seq: j.fed}
	for size := 0; size < limit.Page && len(f.Values)+len(f.Roots) < wire.MaxRoots && !f.Last && j.err == nil; {
		if value, err, ok := j.nextValue(); err != nil {
			j.err = err
		} else if ok {
			f.Values, size = append(f.Values, value), size+len(value.Value)
		} else if root, ok := j.nextRoot(); ok {
			f.Roots, size = append(f.Roots, root), size+len(root)
		} else {
			f.Last = true
		}
	}
	return f
}

// take brings the mirror up to d in the same step in which d's results are
// received. It reports whether there are results that the program hasn't had.
func (j *job) take(d *wire.Delivery) (fresh bool) {
	if fresh = d.Seq == j.open.Received+1; fresh {
		j.open.Received = d.Seq
	}
	switch {
	case d.Mark.Stays:
		j.mirror, j.pages = nil, nil
	case d.Page != nil:
		if j.pages = append(j.pages, d.Page.Nodes...); !d.Page.Last {
			return false
		}
		if j.mirror = j.newMirror(); j.mirror.Restore(j.pages) != nil {
			j.mirror = nil
		}
		j.pages = nil
	case d.Follows:
		for i := 0; j.mirror != nil && i < len(d.Changes); i++ {
			if j.mirror.Replay(d.Changes[i]) != nil {
				j.mirror = nil // the home is of a version that keeps its ledger differently
			}
		}
	case fresh:
		j.mirror = nil
	default:
		return false
	}
	for j.mark = d.Mark; len(j.feeds) > 0 && j.feeds[0].Seq <= d.Mark.Fed; {
		j.feeds[0] = nil
		j.feeds, j.sent = j.feeds[1:], max(j.sent-1, 0)
	}
	return fresh
}
