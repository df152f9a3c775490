//go:build !unix && !javelin_guest

package client

// outputState can't tell here.
func outputState() (broken, full bool) { return false, false }
