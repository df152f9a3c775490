//go:build unix

package statedir

import (
	"os"
	"path/filepath"
	"syscall"
)

// Bequeath gives a file that root has just created to the owner of its folder. Otherwise
// `sudo javelin invite` would leave a file that the service, as its own user, can't read.
func Bequeath(f *os.File) {
	if os.Geteuid() != 0 {
		return
	}
	folder, err := os.Stat(filepath.Dir(f.Name()))
	if err != nil {
		return
	}
	if owner, ok := folder.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
		_ = f.Chown(int(owner.Uid), int(owner.Gid)) // some file systems have no owners
	}
}
