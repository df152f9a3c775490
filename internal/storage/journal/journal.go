// Package journal keeps a broker's jobs on disk: small values in bbolt, and
// large ones in files beside it, which bbolt would rewrite with their neighbours.
package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const version = 1

var (
	formatBucket, versionKey = []byte("format"), []byte("version")
	jobsBucket               = []byte("jobs")
)

// Key names a value of a job. Values of one Kind are ordered by Seq.
type Key struct {
	Kind byte
	Seq  uint64
}

func (k Key) bytes() []byte { return binary.BigEndian.AppendUint64([]byte{k.Kind}, k.Seq) }

// Entry is a value to store.
type Entry struct {
	Key
	Value []byte
}

// Edit changes one job, in field order.
type Edit struct {
	Job  string
	Drop bool
	// Clear removes, for each key, the values of its kind up to and including it.
	Clear []Key
	Put   []Entry
}

// Journal may be read while one goroutine commits.
type Journal struct {
	db    *bolt.DB
	files files
}

// Open opens or creates the journal in dir. A volatile one is never synced.
func Open(dir string, volatile bool) (j *Journal, err error) {
	path := filepath.Join(dir, "journal.db")
	j = &Journal{files: files{dir: filepath.Join(dir, "journal-values"), sync: !volatile}}
	defer func() {
		if p := recover(); p != nil { // bbolt's way of reporting some damage
			j, err = nil, statedir.Damaged(path, fmt.Errorf("%v", p))
		}
	}()
	if err := os.MkdirAll(j.files.dir, 0o700); err != nil {
		return nil, err
	}
	j.db, err = bolt.Open(path, 0o600, &bolt.Options{Timeout: time.Second, FreelistType: bolt.FreelistMapType, NoSync: volatile, NoGrowSync: volatile})
	if _, isIO := errors.AsType[*os.PathError](err); isIO {
		return nil, err
	} else if err != nil {
		return nil, statedir.Damaged(path, err)
	}
	if err := j.db.Update(j.prepare); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), j.Close())
	}
	return j, nil
}

// prepare checks the format, and removes the files of commits that never happened.
func (j *Journal) prepare(tx *bolt.Tx) error {
	format, formatErr := tx.CreateBucketIfNotExists(formatBucket)
	jobs, jobsErr := tx.CreateBucketIfNotExists(jobsBucket)
	if err := errors.Join(formatErr, jobsErr); err != nil {
		return err
	}
	if stored, _ := strconv.Atoi(string(format.Get(versionKey))); stored > version {
		return fmt.Errorf("it is in format %d, and this Javelin reads up to %d; upgrade it", stored, version)
	}
	var used []string
	err := jobs.ForEachBucket(func(name []byte) error {
		used = append(used, filesIn(jobs.Bucket(name))...)
		return nil
	})
	return errors.Join(err, j.files.keepOnly(used), format.Put(versionKey, []byte(strconv.Itoa(version))))
}

func filesIn(job *bolt.Bucket) (names []string) {
	_ = job.ForEach(func(_, stored []byte) error {
		names = appendFile(names, stored)
		return nil
	})
	return names
}

// Close ends all use of the journal.
func (j *Journal) Close() error { return j.db.Close() }

// Commit makes all the edits, durably, or none.
func (j *Journal) Commit(edits []Edit) error {
	var written, obsolete []string
	err := j.db.Update(func(tx *bolt.Tx) (err error) {
		for _, e := range edits {
			if err := j.apply(tx.Bucket(jobsBucket), e, &written, &obsolete); err != nil {
				return err
			}
		}
		return j.files.settle(written)
	})
	if err != nil {
		obsolete = written
	}
	j.files.remove(obsolete)
	return err
}

func (j *Journal) apply(jobs *bolt.Bucket, e Edit, written, obsolete *[]string) error {
	name := []byte(e.Job)
	if old := jobs.Bucket(name); e.Drop && old != nil {
		*obsolete = append(*obsolete, filesIn(old)...)
		if err := jobs.DeleteBucket(name); err != nil {
			return err
		}
	}
	if len(e.Put) == 0 {
		return nil
	}
	job, err := jobs.CreateBucketIfNotExists(name)
	if err != nil {
		return err
	}
	for _, last := range e.Clear {
		var keys [][]byte // deleting under a cursor can skip keys
		cursor, end := job.Cursor(), last.bytes()
		for key, stored := cursor.Seek([]byte{last.Kind}); key != nil && bytes.Compare(key, end) <= 0; key, stored = cursor.Next() {
			keys, *obsolete = append(keys, bytes.Clone(key)), appendFile(*obsolete, stored)
		}
		for _, key := range keys {
			err = errors.Join(err, job.Delete(key))
		}
	}
	for i := 0; i < len(e.Put) && err == nil; i++ {
		key := e.Put[i].bytes()
		var stored []byte
		stored, err = j.files.store(e.Put[i].Value)
		*written, *obsolete = appendFile(*written, stored), appendFile(*obsolete, job.Get(key))
		if err == nil {
			err = job.Put(key, stored)
		}
	}
	return err
}

// Jobs lists the jobs that have values.
func (j *Journal) Jobs() (names []string, err error) {
	err = j.db.View(func(tx *bolt.Tx) error {
		return tx.Bucket(jobsBucket).ForEachBucket(func(name []byte) error {
			names = append(names, string(name))
			return nil
		})
	})
	return names, err
}

// Seqs lists, in order, up to most of a job's values of one kind, from a key on.
func (j *Journal) Seqs(job string, from Key, most int) (seqs []uint64, err error) {
	err = j.db.View(func(tx *bolt.Tx) error {
		bucket := tx.Bucket(jobsBucket).Bucket([]byte(job))
		if bucket == nil {
			return fmt.Errorf("job %s: %w", job, ErrMissing)
		}
		cursor := bucket.Cursor()
		for key, _ := cursor.Seek(from.bytes()); len(key) == len(from.bytes()) && key[0] == from.Kind && len(seqs) < most; key, _ = cursor.Next() {
			seqs = append(seqs, binary.BigEndian.Uint64(key[1:]))
		}
		return nil
	})
	return seqs, err
}

// ErrMissing is the error for a value that was never stored.
var ErrMissing = errors.New("it is not in the journal")

// Get returns a value.
func (j *Journal) Get(job string, key Key) ([]byte, error) {
	var stored []byte
	err := j.db.View(func(tx *bolt.Tx) error {
		if bucket := tx.Bucket(jobsBucket).Bucket([]byte(job)); bucket != nil {
			stored = bytes.Clone(bucket.Get(key.bytes()))
		}
		return nil
	})
	if err == nil && len(stored) == 0 {
		err = fmt.Errorf("value %c%d of job %s: %w", key.Kind, key.Seq, job, ErrMissing)
	}
	if err != nil {
		return nil, err
	}
	return j.files.load(stored)
}
