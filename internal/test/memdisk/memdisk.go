// Package memdisk is a journal in memory, on a disk that can fill, tear a write, and go back to a back-up.
package memdisk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"syscall"

	"github.com/javelin/javelin/internal/storage/journal"
)

// entryCost is charged for each value, beyond its bytes.
const entryCost = 32

// Disk has the methods of a journal.Journal. The zero value is empty, and never fills.
type Disk struct {
	// Capacity, unless zero, is the most bytes that a commit may bring the disk to. One that frees space always works.
	Capacity int
	// Tears makes each commit damage the first value that it stores, as a disk might that loses power.
	Tears bool

	jobs map[string]*job
	used int
}

// job has one job's values, by their kinds, each kind in order of Seq.
type job struct {
	kinds map[byte][]journal.Entry
	size  int
}

func sizeOf(entries ...journal.Entry) (size int) {
	for _, entry := range entries {
		size += entryCost + len(entry.Value)
	}
	return size
}

// search returns where the entry with this Seq is, or would go.
func search(entries []journal.Entry, seq uint64) (place int, found bool) {
	return slices.BinarySearchFunc(entries, seq, func(e journal.Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
}

// Used is the bytes on the disk.
func (d *Disk) Used() int { return d.used }

// Has reports whether the disk has anything of a job.
func (d *Disk) Has(name string) bool { return d.jobs[name] != nil }

// Copy returns a back-up, on a disk with no faults.
func (d *Disk) Copy() *Disk {
	backup := &Disk{jobs: map[string]*job{}, used: d.used}
	for name, j := range d.jobs {
		backup.jobs[name] = &job{kinds: map[byte][]journal.Entry{}, size: j.size}
		for kind, entries := range j.kinds {
			backup.jobs[name].kinds[kind] = slices.Clone(entries)
		}
	}
	return backup
}

// Jobs lists the jobs that have values.
func (d *Disk) Jobs() ([]string, error) { return slices.Sorted(maps.Keys(d.jobs)), nil }

// from returns a job's entries of one kind, from a key on.
func (d *Disk) from(name string, key journal.Key) []journal.Entry {
	if d.jobs[name] == nil {
		return nil
	}
	entries := d.jobs[name].kinds[key.Kind]
	place, _ := search(entries, key.Seq)
	return entries[place:]
}

// Get returns a value.
func (d *Disk) Get(name string, key journal.Key) ([]byte, error) {
	entries := d.from(name, key)
	if len(entries) == 0 || entries[0].Key != key {
		return nil, journal.ErrMissing
	}
	return entries[0].Value, nil
}

// Seqs lists, in order, up to most of a job's values of one kind, from a key on.
func (d *Disk) Seqs(name string, from journal.Key, most int) (seqs []uint64, _ error) {
	entries := d.from(name, from)
	for _, entry := range entries[:min(len(entries), most)] {
		seqs = append(seqs, entry.Seq)
	}
	return seqs, nil
}

// Commit makes all the edits, or none.
func (d *Disk) Commit(edits []journal.Edit) error {
	if d.Capacity > 0 {
		trial := d.Copy()
		trial.applyAll(edits)
		if trial.used > max(d.Capacity, d.used) {
			return fmt.Errorf("committing: %w", syscall.ENOSPC)
		}
	}
	d.applyAll(edits)
	return nil
}

func (d *Disk) applyAll(edits []journal.Edit) {
	if d.jobs == nil {
		d.jobs = map[string]*job{}
	}
	for _, edit := range edits {
		j := d.jobs[edit.Job]
		if j != nil {
			d.used -= j.size
		}
		if j == nil || edit.Drop {
			j = &job{kinds: map[byte][]journal.Entry{}}
		}
		j.apply(edit, d.Tears)
		d.used += j.size
		d.jobs[edit.Job] = j
		if j.size == 0 {
			delete(d.jobs, edit.Job)
		}
	}
}

func (j *job) apply(edit journal.Edit, tears bool) {
	for _, last := range edit.Clear {
		entries := j.kinds[last.Kind]
		end, found := search(entries, last.Seq)
		if found {
			end++
		}
		j.size -= sizeOf(entries[:end]...)
		clear(entries[:end])
		j.kinds[last.Kind] = entries[end:]
	}
	for i, entry := range edit.Put {
		if tears && i == 0 {
			entry.Value = entry.Value[:len(entry.Value)/2]
		}
		j.put(entry)
	}
}

func (j *job) put(entry journal.Entry) {
	entries := j.kinds[entry.Kind]
	place, found := search(entries, entry.Seq)
	j.size += sizeOf(entry)
	if found {
		j.size -= sizeOf(entries[place])
		entries[place] = entry
	} else {
		j.kinds[entry.Kind] = slices.Insert(entries, place, entry)
	}
}
