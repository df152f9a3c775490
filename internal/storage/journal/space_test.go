package journal

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

func databaseSize(t *testing.T, dir string) int64 {
	t.Helper()
	info, err := os.Stat(filepath.Join(dir, DatabaseName))
	must(t, err)
	return info.Size()
}

func TestTheFileShrinksWhenJobsAreDropped(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	want := model{}
	want.commit(t, j, fill("gone", 4000, 1000), fill("kept", 100, 200), fill("large", 1, maxInline+1))
	before := databaseSize(t, dir)
	want.commit(t, j, Edit{Job: "gone", Drop: true})
	if after := databaseSize(t, dir); before < 4<<20 || after > 256<<10 {
		t.Errorf("the file went from %d to %d bytes", before, after)
	}
	want.commit(t, j, fill("later", 10, 10))
	want.compare(t, j)
	must(t, j.Close())
	want.compare(t, open(t, dir))
}

func TestAnErrorThatBboltHasFlattenedIsStillAFullDisk(t *testing.T) {
	flattened := errors.New("file sync error: sync journal.db: " + syscall.ENOSPC.Error())
	if err := nameFullDisk(flattened); !errors.Is(err, syscall.ENOSPC) || err.Error() != flattened.Error() {
		t.Error(err)
	}
	if err := nameFullDisk(fmt.Errorf("sync: %w", syscall.EIO)); IsFull(err) {
		t.Error("a failing disk was called full")
	}
}

func TestACopyShowsOneInstantWhileCommitsGoOn(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("on Windows a commit that grows the database waits for the copy")
	}
	dir := t.TempDir()
	j := openVolatile(t, dir)
	want := model{}
	want.commit(t, j, fill("small", 2000, 1000), fill("large", 3, maxInline+1))
	copyDir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(copyDir, ValuesName), 0o700))

	must(t, j.Copy(Copier{
		AtInstant: func() {},
		Database: func(_ int64, write func(io.Writer) error) error {
			commit(t, j, Edit{Job: "small", Drop: true}, Edit{Job: "large", Drop: true})
			commit(t, j, fill("later", 3000, 1000))
			commit(t, j, Edit{Job: "later", Drop: true})
			file, err := os.Create(filepath.Join(copyDir, DatabaseName))
			must(t, err)
			return errors.Join(write(file), file.Close())
		},
		File: func(name string) error { return os.Link(filepath.Join(dir, name), filepath.Join(copyDir, name)) },
	}))

	want.compare(t, open(t, copyDir))
	if size := databaseSize(t, dir); fileCount(dir) != 0 || size > 1<<20 {
		t.Errorf("after the copy, the dropped jobs leave %d files and %d bytes", fileCount(dir), size)
	}
}

func TestACopyDoesntMakeASmallFileGrowByLeaps(t *testing.T) {
	dir := t.TempDir()
	j := open(t, dir)
	must(t, j.Copy(Copier{
		AtInstant: func() {},
		Database:  func(_ int64, write func(io.Writer) error) error { return write(io.Discard) },
	}))
	commit(t, j, fill("job", 100, 1000))
	if size := databaseSize(t, dir); size > 1<<20 {
		t.Errorf("100 KB of values take %d bytes", size)
	}
}
