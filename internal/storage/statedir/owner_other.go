//go:build !unix

package statedir

import "os"

// Bequeath does nothing on a system without root.
func Bequeath(*os.File) {}
