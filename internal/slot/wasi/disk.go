package wasi

import (
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/task"
	"github.com/javelin/javelin/internal/slot/confine"
)

// A count walks all of a task's files, so it is made only when they could have passed a limit, and no sooner than
// after this much growth. A task can pass its limits by no more than that.
const (
	bytesBetweenCounts   = 1 << 20
	entriesBetweenCounts = 1000
)

// diskAccount is what a task has written and printed.
type diskAccount struct {
	printed int64
	// counted is what the last count found.
	counted confine.Usage
	// These are what has been added since, with nothing taken off for what has been removed.
	newBytes   int64
	newEntries int
}

// chargeEntry is called before the task makes a file or a folder.
func (t *run) chargeEntry() {
	t.disk.newEntries++
	t.charge(task.EntryCost)
}

// charge is called before the task's files or its printed text grow. It ends a task that has no room for that.
func (t *run) charge(growth int64) {
	d := &t.disk
	d.newBytes += growth
	bytesFit := d.newBytes < bytesBetweenCounts || d.counted.Disk+d.printed+d.newBytes <= t.Disk
	entriesFit := d.newEntries < entriesBetweenCounts || d.counted.Entries+d.newEntries <= limit.ScratchEntries
	if bytesFit && entriesFit {
		return
	}
	t.countFiles()
	d.newBytes = growth
	if d.counted.Disk+d.printed+growth > t.Disk {
		t.server.abort(confine.OverDisk(t.Disk))
	}
}

func (t *run) countFiles() {
	counted := confine.UsageOf(t.view.files, ".")
	for f := range t.view.open {
		counted.Disk += f.sizeIfDeleted()
	}
	t.disk = diskAccount{printed: t.disk.printed, counted: counted}
}
