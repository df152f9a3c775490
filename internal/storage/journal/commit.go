package journal

import (
	"bytes"
	"slices"
	"strconv"

	bolt "go.etcd.io/bbolt"
)

// Commit makes all the edits, durably, or none. After an error the journal can still be used.
//
// On a full disk the error is syscall.ENOSPC, by errors.Is. A commit whose edits do nothing
// but drop jobs succeeds even then, and frees their space.
func (j *Journal) Commit(edits []Edit) error {
	j.writing.Lock()
	defer j.writing.Unlock()
	if err := j.reopenIfNeeded(); err != nil {
		return nameFullDisk(err)
	}
	err := j.write(edits)
	if IsFull(err) {
		err = j.writeOnFullDisk(edits)
	}
	if err == nil && slices.ContainsFunc(edits, func(e Edit) bool { return e.Drop }) {
		j.giveSpaceBack()
	}
	j.fillReserve()
	return err
}

// writeOnFullDisk tries again with all the room that the journal can make.
func (j *Journal) writeOnFullDisk(edits []Edit) error {
	j.punchFreePages()
	if onlyDrops(edits) {
		j.reserve.shrink(0)
	}
	err := j.write(edits)
	// This returns the pages of dropped jobs, or those that a failed write has filled.
	j.punchFreePages()
	return err
}

func onlyDrops(edits []Edit) bool {
	doesMore := func(e Edit) bool { return !e.Drop || len(e.Put) > 0 }
	return len(edits) > 0 && !slices.ContainsFunc(edits, doesMore)
}

func (j *Journal) reopenIfNeeded() error {
	if !j.db.needsReopening() {
		return nil
	}
	j.reading.Lock()
	defer j.reading.Unlock()
	return j.db.reopen()
}

// write is one attempt at a commit.
func (j *Journal) write(edits []Edit) error {
	t := transaction{files: j.files, keySum: j.keySum, jobCount: j.jobCount}
	err := j.db.update(func(tx *bolt.Tx) error { return t.run(tx, edits) })
	switch {
	case err == nil:
		j.adopt(&t)
		j.discard(t.obsoleteFiles)
	case j.db.failure() != nil:
		// Nothing is known of a damaged database, so all files stay.
	case j.isLatest(&t):
		// Only the last sync failed. The disk may hold either state, so the files of both stay.
		j.adopt(&t)
	default:
		j.files.remove(t.writtenFiles)
		_ = j.reopenIfNeeded() // or the next commit does, and reports why it can't
	}
	return nameFullDisk(err)
}

func (j *Journal) isLatest(t *transaction) bool {
	u, err := j.db.usage()
	return err == nil && u.transaction == t.id
}

// adopt takes over what a transaction has changed.
func (j *Journal) adopt(t *transaction) {
	j.keySum = t.keySum
	j.jobCount = t.jobCount
	for _, job := range t.droppedJobs {
		if j.damagedJobs[job] != nil {
			j.reading.Lock()
			delete(j.damagedJobs, job)
			j.reading.Unlock()
		}
	}
}

// discard removes files that the database no longer names, as soon as no copy needs them.
func (j *Journal) discard(names []string) {
	j.obsoleteFiles = append(j.obsoleteFiles, names...)
	if len(j.obsoleteFiles) == 0 || j.copies > 0 {
		return
	}
	j.awaitReaders()
	j.files.remove(j.obsoleteFiles)
	j.obsoleteFiles = nil
}

// awaitReaders returns when all reads that began before the last commit have ended.
func (j *Journal) awaitReaders() {
	j.reading.Lock()
	defer j.reading.Unlock()
}

// transaction applies edits, and collects what follows from them outside the database.
type transaction struct {
	id    int
	jobs  *bolt.Bucket
	files valueFiles

	keySum        uint64
	jobCount      int
	droppedJobs   []string
	writtenFiles  []string
	obsoleteFiles []string
}

func (t *transaction) run(tx *bolt.Tx, edits []Edit) error {
	t.id = tx.ID()
	t.jobs = tx.Bucket(jobsBucket)
	for _, e := range edits {
		if err := t.apply(e); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(edits, func(e Edit) bool { return e.IsBeyondRelease1 }) {
		if err := tx.Bucket(formatBucket).Put(versionKey, []byte(strconv.Itoa(version))); err != nil {
			return err
		}
	}
	if err := t.files.settle(t.writtenFiles); err != nil {
		return err
	}
	return putSeal(tx, t.keySum)
}

func (t *transaction) apply(e Edit) error {
	if e.Drop {
		if err := t.drop(e.Job); err != nil {
			return err
		}
	}
	bucket := t.jobs.Bucket([]byte(e.Job))
	if bucket == nil && len(e.Put) == 0 {
		return nil
	}
	if bucket == nil {
		created, err := t.jobs.CreateBucket([]byte(e.Job))
		if err != nil {
			return err
		}
		bucket = created
		t.jobCount++
	}
	for _, last := range e.Clear {
		if err := t.clear(e.Job, bucket, last); err != nil {
			return err
		}
	}
	for _, entry := range e.Put {
		if err := t.put(e.Job, bucket, entry); err != nil {
			return err
		}
	}
	if len(e.Put) == 0 && isEmpty(bucket) {
		return t.drop(e.Job)
	}
	return nil
}

func isEmpty(bucket *bolt.Bucket) bool {
	first, _ := bucket.Cursor().First()
	return first == nil
}

// forget accounts for a value that is about to be deleted or replaced.
func (t *transaction) forget(job string, key []byte, stored storedValue) {
	t.keySum -= keyHash(job, key)
	if name, ok := stored.fileName(); ok {
		t.obsoleteFiles = append(t.obsoleteFiles, name)
	}
}

func (t *transaction) drop(job string) error {
	bucket := t.jobs.Bucket([]byte(job))
	if bucket == nil {
		return nil
	}
	cursor := bucket.Cursor()
	for key, stored := cursor.First(); key != nil; key, stored = cursor.Next() {
		t.forget(job, key, stored)
	}
	t.jobCount--
	t.droppedJobs = append(t.droppedJobs, job)
	return t.jobs.DeleteBucket([]byte(job))
}

func (t *transaction) clear(job string, bucket *bolt.Bucket, last Key) error {
	var keys [][]byte // collected first, since deleting under a cursor can skip keys
	end := last.bytes()
	cursor := bucket.Cursor()
	key, stored := cursor.Seek([]byte{last.Kind})
	for key != nil && bytes.Compare(key, end) <= 0 {
		t.forget(job, key, stored)
		keys = append(keys, bytes.Clone(key))
		key, stored = cursor.Next()
	}
	for _, key := range keys {
		if err := bucket.Delete(key); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) put(job string, bucket *bolt.Bucket, entry Entry) error {
	stored, err := t.files.store(entry.Value)
	if err != nil {
		return err
	}
	if name, ok := stored.fileName(); ok {
		t.writtenFiles = append(t.writtenFiles, name)
	}
	key := entry.bytes()
	if old := bucket.Get(key); old != nil {
		t.forget(job, key, old)
	}
	t.keySum += keyHash(job, key)
	return bucket.Put(key, stored)
}
