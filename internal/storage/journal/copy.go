package journal

import (
	"io"
	"os"
	"path"

	bolt "go.etcd.io/bbolt"
)

// copyHeadroom is how much the database can grow during Copier.Database before commits
// have to wait for that call to return. On Windows they may have to at any growth.
const copyHeadroom = 256 << 20

// Copier receives a copy of a journal that is in use.
type Copier struct {
	// AtInstant is called at the instant that the copy shows. Commits wait for it.
	AtInstant func()
	// Database must call write, which gives size bytes.
	Database func(size int64, write func(io.Writer) error) error
	// File is given each file of a large value, by its slash-separated path in the broker's folder.
	File func(name string) error
}

// Copy hands out the journal as it is at one instant, while commits go on.
func (j *Journal) Copy(to Copier) error {
	tx, files, err := j.beginCopy(to.AtInstant)
	if err != nil {
		return err
	}
	defer j.endCopy()
	err = to.Database(tx.Size(), func(w io.Writer) error {
		_, err := tx.WriteTo(w) // which reads the file, and not the mapping
		return err
	})
	_ = tx.Rollback() // which can't fail for a transaction that only reads
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := to.File(path.Join(ValuesName, file.Name())); err != nil {
			return err
		}
	}
	return nil
}

func (j *Journal) beginCopy(atInstant func()) (tx *bolt.Tx, files []os.DirEntry, err error) {
	j.writing.Lock()
	defer j.writing.Unlock()
	files, err = os.ReadDir(j.files.dir)
	if err != nil {
		return nil, nil, err
	}
	if j.copies == 0 {
		j.reading.Lock()
		err = j.db.widen(copyHeadroom)
		j.reading.Unlock()
	}
	if err != nil {
		return nil, nil, err
	}
	err = j.db.guard(func() (err error) {
		tx, err = j.db.bolt.Begin(false)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	j.copies++
	atInstant()
	return tx, files, nil
}

// endCopy catches up on the deletions that the copy has put off.
func (j *Journal) endCopy() {
	j.writing.Lock()
	defer j.writing.Unlock()
	j.copies--
	j.discard(nil)
	j.giveSpaceBack()
}
