package wasi

import (
	"errors"
	"io/fs"
	"os"
	"time"

	wasisys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/protocol/task"
)

// These make a view a file system for wazero. A module can make no links.

// maxOpen bounds a module's open files.
const maxOpen = 1024

func errno(err error) wasisys.Errno {
	if errors.Is(err, errReadOnly) {
		return wasisys.EROFS
	}
	return wasisys.UnwrapOSError(err)
}

func (v *view) OpenFile(name string, flags wasisys.Oflag, _ fs.FileMode) (wasisys.File, wasisys.Errno) {
	defer v.enter()()
	if len(v.open) >= maxOpen {
		return nil, wasisys.EIO
	}
	f, err := v.openFile(v.absolute(name), flags)
	if err != nil {
		return nil, errno(err)
	}
	if v.open == nil {
		v.open = map[*file]bool{}
	}
	v.open[f] = true
	return f, 0
}

func (v *view) openFile(name string, flags wasisys.Oflag) (*file, error) {
	f := &file{view: v, path: name, appends: flags&wasisys.O_APPEND != 0}
	mode := os.O_RDONLY
	for flag, own := range map[wasisys.Oflag]int{wasisys.O_CREAT: os.O_CREATE, wasisys.O_EXCL: os.O_EXCL, wasisys.O_TRUNC: os.O_TRUNC} {
		if flags&flag != 0 {
			mode |= own
		}
	}
	writes := mode != os.O_RDONLY || flags&(wasisys.O_RDWR|wasisys.O_WRONLY) != 0
	p, info, err := v.find(name, (*os.Root).Stat)
	switch {
	case err == nil && info.IsDir() && flags&(wasisys.O_WRONLY|wasisys.O_CREAT) != 0:
		return nil, wasisys.EISDIR
	case err == nil && info.IsDir():
		f.folder = info
		return f, nil
	case writes:
		v.charge(task.EntryCost)
		mode |= os.O_RDWR
		p, err = v.writable(name)
	}
	if err != nil {
		return nil, err
	}
	f.os, err = p.root.OpenFile(p.name, mode, 0o644)
	if err == nil && writes {
		v.written[f] = true
	}
	return f, err
}

func (v *view) stat(name string, how func(*os.Root, string) (fs.FileInfo, error)) (sys.Stat_t, wasisys.Errno) {
	defer v.enter()()
	_, info, err := v.find(v.absolute(name), how)
	if err != nil {
		return sys.Stat_t{}, errno(err)
	}
	return sys.NewStat_t(info), 0
}

func (v *view) Stat(name string) (sys.Stat_t, wasisys.Errno)  { return v.stat(name, (*os.Root).Stat) }
func (v *view) Lstat(name string) (sys.Stat_t, wasisys.Errno) { return v.stat(name, (*os.Root).Lstat) }

func (v *view) Readlink(name string) (string, wasisys.Errno) {
	defer v.enter()()
	p, _, err := v.find(v.absolute(name), (*os.Root).Lstat)
	if err != nil {
		return "", errno(err)
	}
	target, err := p.root.Readlink(p.name)
	return target, errno(err)
}

// change does something to a path that must be writable.
func (v *view) change(name string, do func(place) error) wasisys.Errno {
	defer v.enter()()
	p, err := v.writable(v.absolute(name))
	if err == nil {
		err = do(p)
	}
	return errno(err)
}

func (v *view) Mkdir(name string, _ fs.FileMode) wasisys.Errno {
	if _, missing := v.Lstat(name); missing == 0 {
		return wasisys.EEXIST
	}
	return v.change(name, func(p place) error {
		v.charge(task.EntryCost)
		return p.root.Mkdir(p.name, 0o755)
	})
}

func (v *view) Rename(from, to string) wasisys.Errno {
	return v.change(from, func(source place) error {
		name := v.absolute(to)
		target, err := v.writable(name)
		if err != nil {
			return err
		}
		defer v.changed(name)
		return v.files.Rename(source.name, target.name)
	})
}

func (v *view) Rmdir(name string) wasisys.Errno  { return v.remove(name, true) }
func (v *view) Unlink(name string) wasisys.Errno { return v.remove(name, false) }

func (v *view) remove(name string, isFolder bool) wasisys.Errno {
	return v.change(name, func(p place) error {
		info, err := p.root.Lstat(p.name)
		switch {
		case err != nil:
			return err
		case isFolder && !info.IsDir():
			return wasisys.ENOTDIR
		case !isFolder && info.IsDir():
			return wasisys.EISDIR
		}
		return p.root.Remove(p.name)
	})
}

func (v *view) Utimens(name string, accessed, modified int64) wasisys.Errno {
	timeOf := func(nanoseconds int64) time.Time {
		if nanoseconds == wasisys.UTIME_OMIT {
			return time.Time{}
		}
		return time.Unix(0, nanoseconds)
	}
	return v.change(name, func(p place) error { return p.root.Chtimes(p.name, timeOf(accessed), timeOf(modified)) })
}

func (*view) Chmod(string, fs.FileMode) wasisys.Errno { return wasisys.ENOSYS }
func (*view) Link(_, _ string) wasisys.Errno          { return wasisys.ENOTSUP }
func (*view) Symlink(_, _ string) wasisys.Errno       { return wasisys.ENOTSUP }
