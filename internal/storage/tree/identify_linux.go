package tree

import (
	"io/fs"
	"syscall"
)

// identify returns a file's inode, and when that last changed, in Unix nanoseconds.
func identify(info fs.FileInfo) (inode uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, stat.Ctim.Nano()
}
