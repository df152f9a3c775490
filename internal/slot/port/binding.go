package port

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"reflect"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/frame"
	"github.com/javelin/javelin/internal/protocol/lease"
	"github.com/javelin/javelin/internal/protocol/limit"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/protocol/spec"
)

// The list of a job's resources travels with the job, so package spec defines it.
type (
	// Kind is one of package resource's types.
	Kind = spec.ResourceKind
	// Declared is a named resource as its job lists it.
	Declared = spec.Resource
	// List is a job's resources. Their places are their ids.
	List = spec.Resources
)

// The kinds of named resource.
const (
	Value = spec.Value
	Array = spec.Array
	Bound = spec.Bound
)

func declare[T any](name string, kind Kind) (Declared, codec.Codec[T], error) {
	c, err := codec.Cached[T]()
	typeName := plain.Cut(reflect.TypeFor[T]().String(), 100)
	return Declared{Name: name, Kind: kind, Type: typeName, Shape: c.Sum}, c, err
}

// Binding ties a resource to the client's variables.
type Binding struct {
	declared Declared
	err      error
	// encode returns nothing for a zero value, which need not travel. It is nil for a bound.
	encode func(index int) ([]byte, error)
	store  func(index int, value []byte) error
}

// Bind makes a Value or an Array of n elements, each of which at returns.
func Bind[T any](name string, kind Kind, n int, at func(index int) *T) Binding {
	d, c, err := declare[T](name, kind)
	var zero bytes.Buffer
	d.Len = n
	if n > 0 && at(0) == nil {
		err = errors.New("it is bound to a nil pointer")
	} else if err == nil {
		_ = c.Append(&zero, new(T)) // if that can't be encoded, no value matches
	}
	return Binding{
		declared: d, err: err,
		encode: func(index int) ([]byte, error) {
			var buf bytes.Buffer
			if err := c.Append(&buf, at(index)); err != nil || bytes.Equal(buf.Bytes(), zero.Bytes()) {
				return nil, err
			}
			return buf.Bytes(), nil
		},
		store: func(index int, value []byte) error { return replace(c, at(index), value) },
	}
}

// BindBound makes a Bound.
func BindBound[T any](name string, maximum bool, score *float64, answer *T) Binding {
	d, c, err := declare[T](name, Bound)
	d.Len = 1
	d.Maximum = maximum
	switch {
	case score == nil || answer == nil:
		err = errors.New("it is bound to a nil pointer")
	case math.IsNaN(*score):
		err = errors.New("its score is NaN; start a minimum at math.Inf(1), and a maximum at math.Inf(-1)")
	default:
		d.Score = d.Signed(*score)
	}
	store := func(_ int, value []byte) error {
		offer, _, err := frame.Next[lease.Offer](value)
		if err != nil {
			return err
		}
		if err := replace(c, answer, offer.Answer); err != nil {
			return err
		}
		*score = d.Signed(offer.Score)
		return nil
	}
	return Binding{declared: d, err: err, store: store}
}

// replace decodes into a new value, since the old one's slices and maps may be shared.
func replace[T any](c codec.Codec[T], old *T, encoded []byte) error {
	var value T
	if len(encoded) > 0 {
		if _, err := c.Next(encoded, &value); err != nil {
			return err
		}
	}
	*old = value
	return nil
}

// Bindings are all the named resources of one job.
type Bindings []Binding

// Declare checks the bindings, and returns the job's list of resources.
func (bs Bindings) Declare() (list List, err error) {
	if len(bs) > limit.Resources {
		return nil, fmt.Errorf("a job has at most %d named resources, and this one has %d; use a resource.Array", limit.Resources, len(bs))
	}
	taken := map[string]bool{}
	for _, b := range bs {
		d := b.declared
		err = b.err
		switch {
		case d.Name == "" || len(d.Name) > limit.Name:
			err = fmt.Errorf("a name takes 1 to %d bytes", limit.Name)
		case taken[d.Name]:
			err = errors.New("the job has two of that name; rename one")
		case d.Len > math.MaxInt32:
			err = fmt.Errorf("it has over %d elements; put several in each", math.MaxInt32)
		}
		if err != nil {
			return nil, fmt.Errorf("the resource %q: %w", plain.Cut(d.Name, 2*limit.Name), err)
		}
		list = append(list, d)
		taken[d.Name] = true
	}
	return list, nil
}

// Initial yields the first values, but for those that are zero. An error is the last thing that it yields.
func (bs Bindings) Initial() iter.Seq2[lease.Write, error] {
	return func(yield func(lease.Write, error) bool) {
		for id, b := range bs {
			for i := 0; b.encode != nil && i < b.declared.Len; i++ {
				value, err := b.encode(i)
				if err != nil {
					yield(lease.Write{}, fmt.Errorf("%s can't be sent: %w", List{b.declared}.Describe(lease.CellOf(0, i)), err))
					return
				}
				if value != nil && !yield(lease.Write{Cell: lease.CellOf(id, i), Value: value}, nil) {
					return
				}
			}
		}
	}
}

// Store sets the client's variables to the last values. A bound's is an encoded lease.Offer.
func (bs Bindings) Store(writes []lease.Write) (err error) {
	for _, w := range writes {
		if w.Cell.Resource() >= len(bs) || w.Cell.Index() >= bs[w.Cell.Resource()].declared.Len {
			return errors.New("a resource came back that the job doesn't have")
		}
		b := bs[w.Cell.Resource()]
		if failed := b.store(w.Cell.Index(), w.Value); failed != nil {
			err = cmp.Or(err, fmt.Errorf("the resource %q can't be decoded: %w", b.declared.Name, failed))
		}
	}
	return err
}
