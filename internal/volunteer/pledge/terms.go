// Package pledge holds what a volunteer lends, and what a host tells of it in return.
package pledge

import (
	"reflect"

	"github.com/javelin/javelin/internal/slot/sandbox"
	"github.com/javelin/javelin/internal/transport/link"
)

// Terms are what a volunteer lends, and to whom.
type Terms struct {
	Name   string
	Slots  int
	Runner sandbox.Runner
	// Memory is each slot's limit, in bytes. A job that needs more may have up to MaxMemory.
	Memory, MaxMemory int64
	// Disk bounds the caches, in bytes.
	Disk int64
	// Share, unless zero, is each slot's percent of a core. Lowest gives slots the lowest priority.
	Share  int
	Lowest bool
	// Allow, unless empty, lists the only researchers to work for.
	Allow []string
	Route link.Route
	// Browser says that its slots are in one.
	Browser bool
}

// Equal reports whether nothing differs.
func (t Terms) Equal(other Terms) bool { return reflect.DeepEqual(t, other) }
