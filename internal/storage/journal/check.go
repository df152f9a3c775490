package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/cespare/xxhash/v2"
	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
)

// damaged is the error for a database that can't be used. The file is left as it is.
func damaged(path string, cause error) error {
	return fmt.Errorf("%s is damaged (%w); bring back a back-up with `javelin restore`, "+
		"or move it away to start without its jobs", path, cause)
}

// damagedValue is the error for damage that costs one job.
func damagedValue(job string, key Key, cause error) error {
	return fmt.Errorf("value %c%d of job %s in the journal is damaged (%w); "+
		"run the job again, or bring back a back-up with `javelin restore`", key.Kind, key.Seq, job, cause)
}

// keyHash is one key's share of the sum of all keys. Values have checksums of their own, and the
// sum stands in for the checksums that keys and jobs' names lack. A commit can keep it up to date
// at the cost of what it changes.
func keyHash(job string, key []byte) uint64 {
	var digest xxhash.Digest
	digest.Reset()
	_, _ = digest.WriteString(job)
	_, _ = digest.Write(key)
	return digest.Sum64()
}

// putSeal stores the sum of all keys with the number of its transaction. Release 1 doesn't keep the
// sum, so a seal counts only while its transaction is the latest.
func putSeal(tx *bolt.Tx, keySum uint64) error {
	seal := binary.BigEndian.AppendUint64(nil, uint64(tx.ID()))
	seal = binary.BigEndian.AppendUint64(seal, keySum)
	return tx.Bucket(formatBucket).Put(sealKey, seal)
}

const sealSize = 16

// survey is what a reading of the whole database finds.
type survey struct {
	version     int
	seal        []byte
	hasJobs     bool
	jobCount    int
	keySum      uint64
	usedFiles   map[string]bool
	damagedJobs map[string]error
}

// Check reads the whole journal of a stopped broker, and changes nothing.
// It returns the error with which Open would refuse the journal.
func Check(dir string) error {
	_, err := inspect(dir)
	return err
}

func inspect(dir string) (*survey, error) {
	path := filepath.Join(dir, DatabaseName)
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// The read-only database serves only as a lock: a file that is being written would look damaged.
	lock, lockErr := bolt.Open(path, 0o600, &bolt.Options{ReadOnly: true, Timeout: lockTimeout})
	if errors.Is(lockErr, bolterrors.ErrTimeout) {
		return nil, inUse(path)
	}
	if lockErr == nil {
		defer lock.Close()
	}

	found := &survey{usedFiles: map[string]bool{}, damagedJobs: map[string]error{}}
	err = found.read(file, valueFiles{dir: filepath.Join(dir, ValuesName)})
	_, isSystemError := errors.AsType[syscall.Errno](err)
	switch {
	case found.version > version:
		return nil, fmt.Errorf("%s is in format %d, and this Javelin reads up to %d; upgrade it", path, found.version, version)
	case isSystemError:
		return nil, fmt.Errorf("%w; check the disk, and the file's permissions", err)
	case err != nil:
		return nil, damaged(path, err)
	case lockErr != nil:
		return nil, fmt.Errorf("can't open %s: %w", path, lockErr)
	}
	return found, nil
}

func inUse(path string) error {
	return fmt.Errorf("%s is in use by another process; stop that one, or give this one its own --dir", path)
}

func (s *survey) read(file *os.File, files valueFiles) error {
	pages, err := readPageFile(file)
	if err != nil {
		return err
	}
	if _, err := pages.freePages(); err != nil {
		return err
	}
	err = pages.walkRoot(func(bucket element) error {
		switch string(bucket.key) {
		case string(formatBucket):
			return pages.walkBucket(bucket, s.readFormat)
		case string(jobsBucket):
			s.hasJobs = true
			return pages.walkBucket(bucket, func(job element) error { return s.readJob(pages, job, files) })
		}
		return fmt.Errorf("it has a bucket %q, which no journal has", bucket.key)
	})
	if err != nil {
		return err
	}
	if s.version < 1 || !s.hasJobs {
		return errors.New("it lacks its version or its jobs")
	}
	isSealed := s.seal != nil && binary.BigEndian.Uint64(s.seal) == pages.transaction
	if isSealed && binary.BigEndian.Uint64(s.seal[8:]) != s.keySum {
		return errors.New("its keys fail their checksum")
	}
	return nil
}

func (s *survey) readFormat(e element) error {
	switch {
	case !e.isBucket && string(e.key) == string(versionKey):
		s.version, _ = strconv.Atoi(string(e.value)) // what is no number counts as no version
	case !e.isBucket && string(e.key) == string(sealKey) && len(e.value) == sealSize:
		s.seal = e.value
	default:
		return fmt.Errorf("its format has a wrong entry %q", e.key)
	}
	return nil
}

func (s *survey) readJob(pages *pageFile, bucket element, files valueFiles) error {
	job := string(bucket.key)
	s.jobCount++
	return pages.walkBucket(bucket, func(e element) error {
		if e.isBucket || len(e.key) != keySize {
			return fmt.Errorf("job %q has a wrong key", job)
		}
		s.keySum += keyHash(job, e.key)
		stored := storedValue(e.value)
		if name, ok := stored.fileName(); ok {
			s.usedFiles[name] = true
		}
		if err := files.check(stored); err != nil && s.damagedJobs[job] == nil {
			s.damagedJobs[job] = damagedValue(job, parseKey(e.key), err)
		}
		return nil
	})
}
