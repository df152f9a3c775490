package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/javelin/javelin/internal/storage/statedir"
)

const (
	// lockTimeout lets a process that is just ending release the file.
	lockTimeout = time.Second
	// largestGrowth is the most by which the file is lengthened ahead of need, as in bbolt's default.
	largestGrowth = 16 << 20
)

// database is the bbolt file. It turns bbolt's faults and panics into errors, and can be replaced by a draft.
type database struct {
	dir      string
	volatile bool

	bolt *bolt.DB
	file *os.File // bbolt's own
	// closed is set once the journal has been closed, and not while the file is only being replaced.
	closed bool
	// damage is the error of every call after bbolt has faulted or panicked.
	damage atomic.Pointer[error]
}

func (d *database) path() string      { return filepath.Join(d.dir, DatabaseName) }
func (d *database) draftPath() string { return filepath.Join(d.dir, draftName) }

// create goes by way of a draft, so that a crash leaves no file that looks cut off.
func (d *database) create() error {
	err := d.writeDraft(func(draft *bolt.DB) error {
		return draft.Update(func(tx *bolt.Tx) error {
			if _, err := tx.CreateBucket(jobsBucket); err != nil {
				return err
			}
			format, err := tx.CreateBucket(formatBucket)
			if err != nil {
				return err
			}
			return format.Put(versionKey, []byte(strconv.Itoa(firstVersion)))
		})
	})
	if err != nil {
		return fmt.Errorf("can't create %s: %w", d.path(), err)
	}
	return os.Rename(d.draftPath(), d.path())
}

// writeDraft builds a new database beside the real one. After an error it leaves no file.
func (d *database) writeDraft(fill func(*bolt.DB) error) error {
	d.removeDraft()
	draft, err := bolt.Open(d.draftPath(), 0o600, &bolt.Options{Timeout: lockTimeout, NoSync: true, NoGrowSync: true})
	if err != nil {
		d.removeDraft()
		return err
	}
	err = d.guard(func() error { return fill(draft) })
	if err == nil && !d.volatile {
		err = draft.Sync()
	}
	err = errors.Join(err, draft.Close())
	if err != nil {
		d.removeDraft()
	}
	return err
}

func (d *database) removeDraft() {
	_ = os.Remove(d.draftPath()) // there is usually none
}

func (d *database) open() error { return d.openMapping(0) }

// openMapping opens the file with a mapping of at least that many bytes.
func (d *database) openMapping(size int) error {
	// A draft's new name must be durable before any commit relies on it.
	if !d.volatile {
		if err := statedir.SyncFolder(d.dir); err != nil {
			return err
		}
	}
	db, err := bolt.Open(d.path(), 0o600, &bolt.Options{
		Timeout:         lockTimeout,
		FreelistType:    bolt.FreelistMapType,
		InitialMmapSize: size,
		NoSync:          d.volatile,
		NoGrowSync:      d.volatile,
		OpenFile: func(path string, flag int, mode os.FileMode) (file *os.File, err error) {
			d.file, err = os.OpenFile(path, flag, mode)
			return d.file, err
		},
	})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return inUse(d.path())
	}
	if err != nil {
		return err
	}
	d.bolt = db
	return nil
}

// adoptDraft puts the draft in the database's place. Windows can't rename over a file that is open.
func (d *database) adoptDraft() error {
	_ = d.bolt.Close() // all that it holds is in the draft
	renameErr := os.Rename(d.draftPath(), d.path())
	d.removeDraft()
	return errors.Join(renameErr, d.open())
}

// needsReopening is true when adoptDraft couldn't open the file again, or when bbolt has lost
// its mapping because it couldn't enlarge it, as happens on a full disk on Windows.
func (d *database) needsReopening() bool {
	err := d.view(func(*bolt.Tx) error { return nil })
	return !d.closed && (errors.Is(err, bolterrors.ErrDatabaseNotOpen) || errors.Is(err, bolterrors.ErrInvalidMapping))
}

func (d *database) reopen() error {
	_ = d.bolt.Close() // it is of no use as it is
	return d.open()
}

// widen maps headroom bytes more than the file has now. bbolt can't enlarge its
// mapping while anyone reads, so a long read would otherwise hold up commits.
func (d *database) widen(headroom int) error {
	u, err := d.usage()
	if err != nil || runtime.GOOS == "windows" { // where the file would grow with its mapping
		return err
	}
	_ = d.bolt.Close() // all that it holds is in the file
	if err := d.openMapping(int(u.live+u.free) + headroom); err != nil {
		return d.open() // address space may be limited
	}
	return nil
}

func (d *database) close() error {
	d.closed = true
	return d.bolt.Close()
}

// abandon stands in for close after a panic, which may have left bbolt's own locks held.
func (d *database) abandon() error {
	if err := d.file.Close(); !errors.Is(err, os.ErrClosed) {
		return err
	}
	return nil
}

func (d *database) failure() error {
	if err := d.damage.Load(); err != nil {
		return *err
	}
	return nil
}

// guard runs code that reads bbolt's mapping. The file was sound at the start,
// but a disk can fail later, and another program can cut the file short.
func (d *database) guard(use func() error) (err error) {
	if err := d.failure(); err != nil {
		return err
	}
	wasSet := debug.SetPanicOnFault(true)
	defer debug.SetPanicOnFault(wasSet)
	defer func() {
		if p := recover(); p != nil {
			damage := damaged(d.path(), fmt.Errorf("it has changed or become unreadable while in use: %v", p))
			d.damage.Store(&damage)
			err = damage
		}
	}()
	return use()
}

func (d *database) view(read func(*bolt.Tx) error) error {
	return d.guard(func() error { return d.bolt.View(read) })
}

func (d *database) update(write func(*bolt.Tx) error) error {
	return d.guard(func() error {
		return d.bolt.Update(func(tx *bolt.Tx) error {
			// After widen, bbolt would lengthen even a tiny file by its largest step.
			d.bolt.AllocSize = int(min(tx.Size(), largestGrowth))
			return write(tx)
		})
	})
}

// usage is the state of the database after its latest transaction.
type usage struct {
	transaction int
	// live and free are the bytes in pages that hold something, and in those that don't.
	live, free int64
}

func (d *database) usage() (u usage, err error) {
	err = d.view(func(tx *bolt.Tx) error {
		stats := d.bolt.Stats()
		u.transaction = tx.ID()
		u.free = int64(stats.FreePageN+stats.PendingPageN) * int64(d.bolt.Info().PageSize)
		u.live = tx.Size() - u.free
		return nil
	})
	return u, err
}
