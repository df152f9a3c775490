package journal

import (
	"crypto/rand"
	"errors"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"

	bolt "go.etcd.io/bbolt"
)

// bbolt reuses free pages but never shrinks its file. The journal returns them in two ways.
// Compacting copies what is live to a new file: that works on any system, but it needs room, and
// commits wait for it. Punching holes where the free pages are needs no room, but it needs Linux,
// and the file keeps its length.
const (
	// leastWaste is the least space that is worth returning while the disk has room.
	leastWaste = 1 << 20
	// quickCompaction is the most live data that is copied where holes could be punched instead.
	quickCompaction = 32 << 20
	// compactionStep bounds the memory that compacting takes.
	compactionStep = 4 << 20
)

// giveSpaceBack waits until the waste is a fair share of the database, so that
// its cost is in proportion to what was deleted. A failure loses nothing but the space.
func (j *Journal) giveSpaceBack() {
	u, err := j.db.usage()
	if err != nil || j.copies > 0 || u.free < leastWaste {
		return
	}
	if u.free >= u.live && (u.live <= quickCompaction || !canPunchHoles) {
		if err := j.compact(); err == nil {
			return
		}
	}
	if waste := spaceTaken(j.db.file) - u.live; waste >= max(leastWaste, u.live/8) {
		j.punchFreePages()
	}
}

func (j *Journal) compact() error {
	err := j.db.writeDraft(func(draft *bolt.DB) error {
		if err := bolt.Compact(draft, j.db.bolt, compactionStep); err != nil {
			return err
		}
		return draft.Update(func(tx *bolt.Tx) error { return putSeal(tx, j.keySum) })
	})
	if err != nil {
		return err
	}
	j.reading.Lock()
	defer j.reading.Unlock()
	return j.db.adoptDraft()
}

// punchFreePages returns the free pages, and all that lies past the last page, to the file system.
func (j *Journal) punchFreePages() {
	if !canPunchHoles || j.copies > 0 || j.db.failure() != nil {
		return
	}
	pages, err := readPageFile(j.db.file)
	if err != nil {
		return
	}
	free, err := pages.freePages()
	if err != nil {
		return
	}
	// The pages are free only as of the last commit, so no reader or power cut may go back before it.
	j.awaitReaders()
	if !j.db.volatile {
		if err := j.db.file.Sync(); err != nil {
			return
		}
	}
	for len(free) > 0 {
		run := 1
		for run < len(free) && free[run] == free[0]+uint64(run) {
			run++
		}
		punchHole(j.db.file, int64(free[0])*pages.pageSize, int64(run)*pages.pageSize)
		free = free[run:]
	}
	if info, err := j.db.file.Stat(); err == nil {
		end := int64(pages.pageCount) * pages.pageSize
		punchHole(j.db.file, end, info.Size()-end)
	}
}

// reserveStep is the least size of the reserve, and the step by which it grows.
const reserveStep = 256 << 10

// fillReserve keeps room for all that dropping any jobs can write: the pages of
// the list of jobs, which has two or more in each, and the list of free pages.
func (j *Journal) fillReserve() {
	u, err := j.db.usage()
	if err != nil {
		return
	}
	listOfJobs := int64(j.jobCount) * int64(os.Getpagesize()) / 2
	listOfFreePages := (u.live + u.free) / 256 // twice the 8 bytes for each page of 4 KiB
	steps := 1 + (listOfJobs+listOfFreePages+reserveStep/2)/reserveStep
	switch want := steps * reserveStep; {
	case j.reserve.size < want:
		j.reserve.grow(want)
	case j.reserve.size > 2*want:
		j.reserve.shrink(want)
	}
}

// reserve is a file that only takes up room. bbolt writes new pages even to delete,
// so a full disk would otherwise keep the jobs that fill it.
type reserve struct {
	path string
	size int64
}

func findReserve(path string) reserve {
	r := reserve{path: path}
	if info, err := os.Stat(path); err == nil {
		r.size = info.Size()
	}
	return r
}

// grow takes what room there is, up to size. The next commit tries for the rest.
func (r *reserve) grow(size int64) {
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	// Zeros would take no room on a file system that compresses.
	written, _ := io.CopyN(file, rand.Reader, size-r.size)
	r.size += written
}

func (r *reserve) shrink(size int64) {
	if err := os.Truncate(r.path, size); err == nil {
		r.size = size
	}
}

// IsFull reports whether more room would cure an error: on the disk, in the user's quota, or in one file.
func IsFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// nameFullDisk lets errors.Is see why a write found no room. bbolt keeps only the
// text of an error in growing its file, and Windows has numbers of its own.
func nameFullDisk(err error) error {
	if err == nil || IsFull(err) {
		return err
	}
	causes := map[syscall.Errno]syscall.Errno{
		syscall.ENOSPC: syscall.ENOSPC,
		syscall.EDQUOT: syscall.EDQUOT,
		syscall.EFBIG:  syscall.EFBIG,
	}
	if runtime.GOOS == "windows" {
		const errorHandleDiskFull, errorDiskFull = 39, 112
		causes[errorHandleDiskFull] = syscall.ENOSPC
		causes[errorDiskFull] = syscall.ENOSPC
	}
	for reported, cause := range causes {
		if strings.HasSuffix(err.Error(), reported.Error()) {
			return fullDiskError{err, cause}
		}
	}
	return err
}

type fullDiskError struct {
	error
	cause syscall.Errno
}

func (e fullDiskError) Unwrap() error { return e.cause }
