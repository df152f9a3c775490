package spec

import (
	"fmt"
	"math"

	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
)

// ResourceKind is one of package resource's types.
type ResourceKind uint8

// The kinds of named resource.
const (
	Value ResourceKind = iota
	Array
	Bound
)

func (k ResourceKind) String() string { return [...]string{"Value", "Array", "Bound"}[min(k, Bound)] }

// Resource is a named resource as its job lists it.
type Resource struct {
	Name  string       `cbor:"1,keyasint"`
	Kind  ResourceKind `cbor:"2,keyasint,omitempty"`
	Type  string       `cbor:"3,keyasint"` // for messages
	Shape uint64       `cbor:"4,keyasint"`
	Len   int          `cbor:"5,keyasint"`
	// A bound starts at Score, which is negated if the bound is a maximum.
	Score   float64 `cbor:"6,keyasint,omitempty"`
	Maximum bool    `cbor:"7,keyasint,omitempty"`
}

// Signed turns a score into one that is better when lower, and back.
func (d *Resource) Signed(score float64) float64 {
	if d.Maximum {
		return -score
	}
	return score
}

// Resources is a job's resources. Their places are their ids.
type Resources []Resource

// HasCell reports whether c may be read or locked.
func (l Resources) HasCell(c lease.Cell) bool {
	return c.Resource() < len(l) && l[c.Resource()].Kind != Bound && c.Index() < l[c.Resource()].Len
}

// Takes reports whether o is well formed.
func (l Resources) Takes(o lease.Offer) bool {
	isBound := o.Bound >= 0 && o.Bound < len(l) && l[o.Bound].Kind == Bound
	return isBound && !math.IsNaN(o.Score) && len(o.Answer) <= limit.Answer
}

// Describe names a cell for a message.
func (l Resources) Describe(c lease.Cell) string {
	if d := l[c.Resource()]; d.Kind == Array {
		return fmt.Sprintf("element %d of the resource %q", c.Index(), d.Name)
	}
	return fmt.Sprintf("the resource %q", l[c.Resource()].Name)
}
