package confine

import (
	"testing"
	"time"
)

func TestACheckpointIsTakenRightAfterASaveOrNotAtAll(t *testing.T) {
	const ms = time.Millisecond
	file := func(version int64) Usage { return Usage{Entries: 1, Disk: version} }
	folder := func(version int64) Usage { return Usage{Entries: 3, Disk: version} }
	saves := NewSaves(file(1))
	for _, look := range []struct {
		why   string
		at    time.Duration
		state Usage
		isDue bool
	}{
		{"the state that it started with", 0, file(1), false},
		{"no state", 5 * ms, Usage{}, false},
		{"a saved file", 10 * ms, file(2), true},
		{"a save in the rest after a checkpoint", 500 * ms, file(3), false},
		{"that save, after the rest, when its outputs have moved on", 1500 * ms, file(3), false},
		{"a folder that may be half saved", 2000 * ms, folder(4), false},
		{"a folder that is still changing", 2200 * ms, folder(5), false},
		{"a folder that has been quiet", 2450 * ms, folder(5), true},
	} {
		if saves.IsDue(look.at, look.state) != look.isDue {
			t.Fatalf("%s: want due to be %v", look.why, look.isDue)
		}
		if look.isDue {
			saves.Taken(look.at, look.at+ms, look.state)
		}
	}
}

func TestACostlyCheckpointIsTakenSeldom(t *testing.T) {
	saves := NewSaves(Usage{})
	saves.Taken(0, time.Minute, Usage{Entries: 1, Disk: 1})
	if saves.IsDue(20*time.Minute, Usage{Entries: 1, Disk: 2}) || !saves.IsDue(21*time.Minute, Usage{Entries: 1, Disk: 3}) {
		t.Error("a checkpoint of a minute isn't followed by a rest of twenty")
	}
}
