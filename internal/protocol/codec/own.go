//go:build !javelin_guest

package codec

import (
	"runtime/debug"
	"strings"
)

// isOwnPackage reports whether a package is in the program's own module, so that the researcher can change it.
func isOwnPackage(path string) bool {
	path = strings.TrimSuffix(path, "_test")
	info, known := debug.ReadBuildInfo()
	return path == "main" || known && strings.HasPrefix(path+"/", info.Main.Path+"/")
}
