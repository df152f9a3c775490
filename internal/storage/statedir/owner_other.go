//go:build !unix

package statedir

import "os"

func bequeath(*os.File) {}
