//go:build javelin_guest

package segment

import "errors"

// ReadDOT fails in a slot, which has no files. That keeps the parser out of guests.
func ReadDOT(string) (Topology, error) {
	return Topology{}, errors.New("a slot has no files; call segment.ReadDOT in the client, and put the topology in the program's fields")
}
