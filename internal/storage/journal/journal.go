// Package journal keeps a broker's jobs on disk: small values in bbolt, and
// large ones in files beside it, which bbolt would rewrite with their neighbours.
//
// Open reads the whole database before bbolt may use it. Damage to the database's structure or
// keys refuses the journal. Damage to a value costs only its job, whose reads all fail until
// the job is dropped.
package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	bolt "go.etcd.io/bbolt"
)

// A journal is in the first format until an Edit raises that, so that one which release 1 can read stays so.
const (
	firstVersion = 1
	version      = 2
)

// The journal's names in a broker's folder.
const (
	DatabaseName = "journal.db"
	ValuesName   = "journal-values"
	reserveName  = "journal-reserve"
	// draftName is a database that is being built, to take the place of DatabaseName.
	draftName = "journal.db.new"
)

var (
	formatBucket = []byte("format")
	versionKey   = []byte("version")
	sealKey      = []byte("seal")
	// jobsBucket holds a bucket for each job.
	jobsBucket = []byte("jobs")
)

// ErrMissing is the error for a value that was never stored.
var ErrMissing = errors.New("it is not in the journal")

// Key names a value of a job. Values of one Kind are ordered by Seq.
type Key struct {
	Kind byte
	Seq  uint64
}

const keySize = 9

func (k Key) bytes() []byte { return binary.BigEndian.AppendUint64([]byte{k.Kind}, k.Seq) }

func parseKey(key []byte) Key { return Key{key[0], binary.BigEndian.Uint64(key[1:])} }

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
	// IsBeyondRelease1 says that release 1 would misread the job, and must refuse the journal from now on.
	IsBeyondRelease1 bool
}

// Journal may be read while one goroutine commits.
type Journal struct {
	files valueFiles

	// reading is shared by readers. The writer takes it alone to remove what a reader might be using.
	reading     sync.RWMutex
	db          *database
	damagedJobs map[string]error

	// writing is taken before reading, and guards the fields below.
	writing  sync.Mutex
	keySum   uint64
	jobCount int
	reserve  reserve
	// copies counts the calls of Copy under way, for which obsolete files and free pages are kept.
	copies        int
	obsoleteFiles []string
}

// Open opens or creates the journal in dir. A volatile one is never synced.
// A journal that exists opens on a full disk too, so that jobs can be dropped.
func Open(dir string, volatile bool) (*Journal, error) {
	files := valueFiles{dir: filepath.Join(dir, ValuesName), sync: !volatile}
	if err := os.MkdirAll(files.dir, 0o700); err != nil {
		return nil, err
	}
	db := &database{dir: dir, volatile: volatile}
	found, err := inspect(dir)
	if errors.Is(err, fs.ErrNotExist) {
		found = &survey{}
		err = db.create()
	}
	if err != nil {
		return nil, err
	}
	if err := db.open(); err != nil {
		return nil, err
	}
	j := &Journal{
		files: files, db: db, damagedJobs: found.damagedJobs, keySum: found.keySum, jobCount: found.jobCount,
		reserve: findReserve(filepath.Join(dir, reserveName)),
	}
	if err := j.tidy(found); err != nil {
		return nil, errors.Join(err, j.Close())
	}
	return j, nil
}

// tidy clears away what the last run left behind.
func (j *Journal) tidy(found *survey) error {
	j.db.removeDraft()
	// A file that looks unused may be the one whose name was damaged.
	if len(found.damagedJobs) == 0 {
		if err := j.files.keepOnly(found.usedFiles); err != nil {
			return err
		}
	}
	// An empty commit seals a journal of release 1, and shows that the file can be written.
	if err := j.Commit(nil); err != nil && !IsFull(err) {
		return err
	}
	j.giveSpaceBack()
	return nil
}

// Close ends all use of the journal.
func (j *Journal) Close() error {
	if j.db.failure() != nil {
		return j.db.abandon()
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.reading.Lock()
	defer j.reading.Unlock()
	return j.db.close()
}

// Jobs lists the jobs that have values.
func (j *Journal) Jobs() (names []string, err error) {
	j.reading.RLock()
	defer j.reading.RUnlock()
	err = j.db.view(func(tx *bolt.Tx) error {
		return tx.Bucket(jobsBucket).ForEachBucket(func(name []byte) error {
			names = append(names, string(name))
			return nil
		})
	})
	return names, err
}

// viewJob calls read with a job's bucket. The caller holds j.reading.
func (j *Journal) viewJob(job string, read func(*bolt.Bucket)) error {
	if err := j.damagedJobs[job]; err != nil {
		return err
	}
	return j.db.view(func(tx *bolt.Tx) error {
		bucket := tx.Bucket(jobsBucket).Bucket([]byte(job))
		if bucket == nil {
			return fmt.Errorf("job %s: %w", job, ErrMissing)
		}
		read(bucket)
		return nil
	})
}

// Seqs lists, in order, up to most of a job's values of one kind, from a key on.
func (j *Journal) Seqs(job string, from Key, most int) (seqs []uint64, err error) {
	j.reading.RLock()
	defer j.reading.RUnlock()
	err = j.viewJob(job, func(bucket *bolt.Bucket) {
		cursor := bucket.Cursor()
		key, _ := cursor.Seek(from.bytes())
		for len(key) == keySize && key[0] == from.Kind && len(seqs) < most {
			seqs = append(seqs, parseKey(key).Seq)
			key, _ = cursor.Next()
		}
	})
	return seqs, err
}

// Get returns a value.
func (j *Journal) Get(job string, key Key) ([]byte, error) {
	j.reading.RLock()
	defer j.reading.RUnlock()
	var stored storedValue
	err := j.viewJob(job, func(bucket *bolt.Bucket) {
		stored = bytes.Clone(bucket.Get(key.bytes()))
	})
	if err != nil {
		return nil, err
	}
	if stored == nil {
		return nil, fmt.Errorf("value %c%d of job %s: %w", key.Kind, key.Seq, job, ErrMissing)
	}
	value, err := j.files.load(stored)
	if errors.Is(err, errChecksum) || errors.Is(err, errNoFile) {
		return nil, damagedValue(job, key, err)
	}
	return value, err
}
