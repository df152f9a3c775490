package wasi

import (
	"io"
	"io/fs"
	"os"
	"path"

	wasisys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/slot/confine"
)

// file is a file or a folder that a module has open.
type file struct {
	view *view
	// path is absolute, and follows the file when that is renamed.
	path string

	// These are a file's.
	os      *os.File
	appends bool
	// These are a folder's. unlisted is nil until it is first read.
	folder   fs.FileInfo
	unlisted []string
}

// use does something to a file that is no folder.
func (f *file) use(do func() (int, error)) (int, wasisys.Errno) {
	if f.folder != nil {
		return 0, wasisys.EISDIR
	}
	defer f.view.enter()()
	n, err := do()
	return n, errno(err)
}

func (f *file) Read(buf []byte) (int, wasisys.Errno) {
	return f.use(func() (int, error) { return f.os.Read(buf) })
}

func (f *file) Pread(buf []byte, offset int64) (int, wasisys.Errno) {
	return f.use(func() (int, error) { return f.os.ReadAt(buf, offset) })
}

func (f *file) Write(buf []byte) (int, wasisys.Errno) {
	return f.use(func() (int, error) {
		whence := io.SeekCurrent
		if f.appends {
			whence = io.SeekEnd
		}
		offset, err := f.os.Seek(0, whence)
		if err == nil {
			err = f.growTo(offset, len(buf))
		}
		if err != nil {
			return 0, err
		}
		return f.os.Write(buf)
	})
}

func (f *file) Pwrite(buf []byte, offset int64) (int, wasisys.Errno) {
	return f.use(func() (int, error) {
		if err := f.growTo(offset, len(buf)); err != nil {
			return 0, err
		}
		return f.os.WriteAt(buf, offset)
	})
}

func (f *file) Truncate(size int64) wasisys.Errno {
	_, failure := f.use(func() (int, error) {
		if err := f.growTo(size, 0); err != nil {
			return 0, err
		}
		return 0, f.os.Truncate(size)
	})
	return failure
}

// growTo charges for a write, and for the gap before it, which some systems fill.
func (f *file) growTo(offset int64, size int) error {
	if !f.view.written[f] {
		return wasisys.EBADF
	}
	if offset > f.view.Disk {
		f.view.server.abort(confine.OverDisk(f.view.Disk))
	}
	info, err := f.os.Stat()
	if err == nil {
		f.view.charge(max(max(offset, 0)+int64(size)-info.Size(), 0))
	}
	return err
}

// sizeIfDeleted is the disk that a walk of the folders would miss.
func (f *file) sizeIfDeleted() int64 {
	if f.os == nil {
		return 0
	}
	opened, err := f.os.Stat()
	_, named, namedErr := f.view.find(f.path)
	if err != nil || namedErr == nil && os.SameFile(opened, named) {
		return 0
	}
	return opened.Size()
}

// byteOffset keeps go vet from taking Seek for a mistyped io.Seeker's.
type byteOffset = int64

func (f *file) Seek(offset byteOffset, whence int) (int64, wasisys.Errno) {
	if f.folder != nil {
		f.unlisted = nil
		return 0, 0
	}
	position, err := f.os.Seek(offset, whence)
	return position, errno(err)
}

func (f *file) Readdir(n int) (entries []wasisys.Dirent, _ wasisys.Errno) {
	if f.folder == nil {
		return nil, wasisys.EBADF
	}
	defer f.view.enter()()
	if f.unlisted == nil {
		f.unlisted = append([]string{}, f.view.list(f.path)...)
	}
	for len(f.unlisted) > 0 && (n <= 0 || len(entries) < n) {
		name := f.unlisted[0]
		f.unlisted = f.unlisted[1:]
		if _, info, err := f.view.find(path.Join(f.path, name)); err == nil {
			entries = append(entries, wasisys.Dirent{Ino: sys.NewStat_t(info).Ino, Name: name, Type: info.Mode().Type()})
		}
	}
	return entries, 0
}

func (f *file) Stat() (sys.Stat_t, wasisys.Errno) {
	if f.folder != nil {
		return sys.NewStat_t(f.folder), 0
	}
	defer f.view.enter()()
	info, err := f.os.Stat()
	if err != nil {
		return sys.Stat_t{}, errno(err)
	}
	return sys.NewStat_t(info), 0
}

func (f *file) Dev() (uint64, wasisys.Errno) {
	stat, failure := f.Stat()
	return stat.Dev, failure
}

func (f *file) Ino() (sys.Inode, wasisys.Errno) {
	stat, failure := f.Stat()
	return stat.Ino, failure
}

func (f *file) IsDir() (bool, wasisys.Errno) { return f.folder != nil, 0 }
func (f *file) IsAppend() bool               { return f.appends }

func (f *file) SetAppend(appends bool) wasisys.Errno {
	f.appends = appends
	return 0
}

// Nothing of a task outlasts a power cut, so these two have nothing to do.
func (*file) Sync() wasisys.Errno     { return 0 }
func (*file) Datasync() wasisys.Errno { return 0 }

func (f *file) Utimens(accessed, modified int64) wasisys.Errno {
	defer f.view.enter()()
	return errno(f.view.setTimes(f.path, accessed, modified))
}

func (f *file) Close() wasisys.Errno {
	defer f.view.enter()()
	wasWritten := f.view.written[f]
	f.release()
	if wasWritten {
		f.view.changed(f.path)
	}
	return 0
}

func (f *file) release() {
	delete(f.view.open, f)
	delete(f.view.written, f)
	if f.os != nil {
		_ = f.os.Close() // each write has reported its own error
	}
}
