//go:build javelin_guest

package codec

// isOwnPackage only chooses the advice in a refusal, which isn't worth the size of the build's record in a guest.
func isOwnPackage(path string) bool { return path == "main" }
