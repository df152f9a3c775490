//go:build !linux

package sandbox

import "os"

// setPipeSize does nothing, since only Linux can resize a pipe.
func setPipeSize(*os.File, int) {}
