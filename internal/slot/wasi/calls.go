package wasi

import (
	"io/fs"
	"os"
	"path"
	"time"

	wasisys "github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/sys"

	"github.com/javelin/javelin/internal/protocol/task"
)

// These make a preopen a file system for wazero. A module can make no links.

// maxOpen bounds a module's open files. wazero has no error for too many.
const maxOpen = 1024

func errno(err error) wasisys.Errno { return wasisys.UnwrapOSError(err) }

// call is one of the module's, which does something to the absolute path of a name.
func (p preopen) call(name string, how intent, do func(absolute string) error) wasisys.Errno {
	defer p.enter()()
	absolute, err := p.locate(name, how)
	if err != nil {
		return errno(err)
	}
	return errno(do(absolute))
}

func (p preopen) OpenFile(name string, flags wasisys.Oflag, _ fs.FileMode) (opened wasisys.File, failure wasisys.Errno) {
	var how intent
	if flags&wasisys.O_NOFOLLOW == 0 {
		how |= follows
	}
	if flags&wasisys.O_CREAT != 0 {
		how |= creates
	}
	failure = p.call(name, how, func(absolute string) error {
		if isDevice(absolute) {
			opened = devices[absolute](p.run)
			return nil
		}
		if len(p.open) >= maxOpen {
			return wasisys.EIO
		}
		f, err := p.openFile(absolute, flags)
		if err != nil {
			return err
		}
		p.open[f] = true
		opened = f
		return nil
	})
	return opened, failure
}

func (v *view) openFile(name string, flags wasisys.Oflag) (*file, error) {
	const exclusive = wasisys.O_CREAT | wasisys.O_EXCL
	f := &file{view: v, path: name, appends: flags&wasisys.O_APPEND != 0}
	writes := flags&(wasisys.O_RDWR|wasisys.O_WRONLY|wasisys.O_TRUNC) != 0
	p, info, err := v.find(name)
	switch {
	case err != nil && flags&wasisys.O_CREAT == 0:
		return nil, err
	case err != nil:
		v.chargeEntry()
		return f, f.openForWriting(os.O_CREATE)
	case flags&exclusive == exclusive:
		return nil, wasisys.EEXIST
	case info.Mode()&fs.ModeSymlink != 0:
		return nil, wasisys.ELOOP
	case info.IsDir() && flags&(wasisys.O_WRONLY|wasisys.O_CREAT|wasisys.O_TRUNC) != 0:
		return nil, wasisys.EISDIR
	case info.IsDir():
		f.folder = info
		return f, nil
	case flags&wasisys.O_TRUNC != 0:
		return f, f.openForWriting(os.O_TRUNC)
	case writes:
		return f, f.openForWriting(0)
	}
	f.os, err = p.root.Open(p.name)
	return f, err
}

func (f *file) openForWriting(flags int) error {
	p, err := f.view.writable(f.path)
	if err != nil {
		return err
	}
	f.os, err = p.root.OpenFile(p.name, os.O_RDWR|flags, 0o644)
	if err != nil {
		return err
	}
	f.view.written[f] = true
	return nil
}

func (p preopen) Stat(name string) (sys.Stat_t, wasisys.Errno)  { return p.stat(name, follows) }
func (p preopen) Lstat(name string) (sys.Stat_t, wasisys.Errno) { return p.stat(name, 0) }

func (p preopen) stat(name string, how intent) (stat sys.Stat_t, failure wasisys.Errno) {
	failure = p.call(name, how, func(absolute string) error {
		if isDevice(absolute) {
			stat = deviceStat
			return nil
		}
		_, info, err := p.find(absolute)
		if err == nil {
			stat = sys.NewStat_t(info)
		}
		return err
	})
	return stat, failure
}

func (p preopen) Readlink(name string) (target string, failure wasisys.Errno) {
	failure = p.call(name, 0, func(absolute string) error {
		target = p.targetOf(absolute)
		switch {
		case target != "":
			return nil
		case p.exists(absolute):
			return wasisys.EINVAL
		}
		return wasisys.ENOENT
	})
	return target, failure
}

func (p preopen) Mkdir(name string, _ fs.FileMode) wasisys.Errno {
	return p.call(name, creates, func(absolute string) error {
		if p.exists(absolute) {
			return wasisys.EEXIST
		}
		folder, err := p.writable(absolute)
		if err != nil {
			return err
		}
		p.chargeEntry()
		return folder.root.Mkdir(folder.name, 0o755)
	})
}

func (p preopen) Rename(from, to string) wasisys.Errno {
	return p.call(from, 0, func(oldName string) error {
		newName, err := p.locate(to, creates)
		if err != nil {
			return err
		}
		return p.rename(oldName, newName)
	})
}

func (v *view) rename(from, to string) error {
	source, err := v.writable(from)
	if err != nil {
		return err
	}
	target, err := v.writable(to)
	if err != nil {
		return err
	}
	if err := v.files.Rename(source.name, target.name); err != nil {
		return err
	}
	for f := range v.open {
		if relative, hasMoved := task.Within(from, f.path); hasMoved {
			f.path = path.Join(to, relative)
		}
	}
	v.changed(to)
	return nil
}

func (p preopen) Rmdir(name string) wasisys.Errno  { return p.remove(name, true) }
func (p preopen) Unlink(name string) wasisys.Errno { return p.remove(name, false) }

func (p preopen) remove(name string, isFolder bool) wasisys.Errno {
	return p.call(name, 0, func(absolute string) error {
		_, info, err := p.find(absolute)
		switch {
		case err != nil:
			return err
		case isFolder && !info.IsDir():
			return wasisys.ENOTDIR
		case !isFolder && info.IsDir():
			return wasisys.EISDIR
		}
		own, err := p.writable(absolute)
		if err != nil {
			return err
		}
		return own.root.Remove(own.name)
	})
}

func (p preopen) Utimens(name string, accessed, modified int64) wasisys.Errno {
	return p.call(name, follows, func(absolute string) error { return p.setTimes(absolute, accessed, modified) })
}

// setTimes takes Unix nanoseconds.
func (v *view) setTimes(name string, accessed, modified int64) error {
	timeOf := func(nanoseconds int64) time.Time {
		if nanoseconds == wasisys.UTIME_OMIT {
			return time.Time{}
		}
		return time.Unix(0, nanoseconds)
	}
	p, err := v.writable(name)
	if err != nil {
		return err
	}
	return p.root.Chtimes(p.name, timeOf(accessed), timeOf(modified))
}

func (preopen) Chmod(string, fs.FileMode) wasisys.Errno { return wasisys.ENOSYS }
func (preopen) Link(_, _ string) wasisys.Errno          { return wasisys.ENOTSUP }
func (preopen) Symlink(_, _ string) wasisys.Errno       { return wasisys.ENOTSUP }
