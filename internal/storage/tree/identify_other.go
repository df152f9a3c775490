//go:build !linux && !darwin

package tree

import "io/fs"

// identify knows nothing here, so every file is read on every run.
func identify(fs.FileInfo) (inode uint64, changed int64) { return 0, 0 }
