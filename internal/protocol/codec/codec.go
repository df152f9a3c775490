// Package codec encodes researchers' values, and refuses the types that would
// not arrive as they were sent.
package codec

import (
	"bytes"
	"errors"
	"fmt"
	"hash/fnv"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"

	"github.com/javelin/javelin/internal/protocol/limit"
)

// maxDepth bounds the nesting of a value, which also stops a cycle.
const maxDepth = 10000

var encoding, decoding = modes()

func modes() (cbor.UserBufferEncMode, cbor.DecMode) {
	enc, encErr := cbor.EncOptions{
		Sort:          cbor.SortBytewiseLexical,
		NaNConvert:    cbor.NaNConvertNone,
		Time:          cbor.TimeRFC3339Nano,
		TextMarshaler: cbor.TextMarshalerTextString,
	}.UserBufferEncMode()
	dec, decErr := cbor.DecOptions{
		MaxNestedLevels:   2 * maxDepth,
		MaxArrayElements:  limit.Value,
		MaxMapPairs:       limit.Value,
		UTF8:              cbor.UTF8DecodeInvalid,
		FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		TextUnmarshaler:   cbor.TextUnmarshalerTextString,
	}.DecMode()
	if err := errors.Join(encErr, decErr); err != nil {
		panic(err) // the options are constant
	}
	return enc, dec
}

// Codec encodes values of one type. Encodings can be concatenated.
type Codec[T any] struct{ form }

// form is what a Codec knows of its type. It does the work, so that a guest has that code once and not for each type.
type form struct {
	// Shape describes the type's structure, to tell two versions of it apart.
	Shape string
	// Sum is a hash of Shape.
	Sum       uint64
	recursive bool // the type contains itself, so a value may have a cycle
	// walker is nil if the library does right by the whole type.
	walker coder
}

// New returns T's codec, or an error that names the field which can't travel.
func New[T any]() (Codec[T], error) {
	f, err := newForm(reflect.TypeFor[T]())
	return Codec[T]{f}, err
}

func newForm(t reflect.Type) (form, error) {
	c := checker{open: map[reflect.Type]bool{}}
	err := c.check(t, t.String())
	sum := fnv.New64a()
	sum.Write([]byte(c.shape.String()))
	f := form{Shape: c.shape.String(), Sum: sum.Sum64(), recursive: c.recursive}
	if err == nil && needsWalking(t, map[reflect.Type]bool{}) {
		f.walker = planner{}.coderOf(t)
	}
	return f, err
}

var cache sync.Map // of forms, by type

// Cached is New for callers that have nowhere to keep the result.
func Cached[T any]() (Codec[T], error) {
	f, err := cachedForm(reflect.TypeFor[T]())
	return Codec[T]{f}, err
}

func cachedForm(t reflect.Type) (form, error) {
	if known, ok := cache.Load(t); ok {
		return known.(form), nil
	}
	f, err := newForm(t)
	if err == nil {
		cache.Store(t, f)
	}
	return f, err
}

// Append encodes v at the end of buf. After an error buf is as it was.
func (c Codec[T]) Append(buf *bytes.Buffer, v *T) error { return c.appendValue(buf, v) }

func (f form) appendValue(buf *bytes.Buffer, v any) (err error) {
	if f.recursive && tooDeep(reflect.ValueOf(v), maxDepth) {
		return fmt.Errorf("it has a cycle, or is nested more than %d deep; use indexes into a slice in place of pointers", maxDepth)
	}
	start := buf.Len()
	if f.walker == nil {
		err = encoding.MarshalToBuffer(v, buf)
	} else {
		value := reflect.ValueOf(v).Elem()
		err = within(value.Type().String(), f.walker.encode(buf, value))
	}
	if size := buf.Len() - start; err == nil && size > limit.Value {
		err = fmt.Errorf("it encodes to %d bytes, over the limit of %s for one value; use smaller ones, or put large parts in resource.Data", size, limit.MiB(limit.Value))
	}
	if err != nil {
		buf.Truncate(start)
	}
	return err
}

// Next decodes the first value in data into v, which must be zero, and returns the rest.
func (c Codec[T]) Next(data []byte, v *T) ([]byte, error) { return c.nextValue(data, v) }

func (f form) nextValue(data []byte, v any) ([]byte, error) {
	if f.walker == nil {
		return decoding.UnmarshalFirst(data, v)
	}
	// The library checks the lengths and the depth, on which the walker then relies.
	var item cbor.RawMessage
	rest, err := decoding.UnmarshalFirst(data, &item)
	if err != nil {
		return nil, err
	}
	value := reflect.ValueOf(v).Elem()
	_, err = f.walker.decode(item, value)
	return rest, within(value.Type().String(), err)
}

// Split returns the first of some encoded values, whatever its type, and the rest.
func Split(data []byte) (first, rest []byte, err error) {
	rest, err = decoding.UnmarshalFirst(data, &skipped{})
	if err != nil {
		return nil, nil, err
	}
	return data[:len(data)-len(rest)], rest, nil
}

// Untyped decodes a value into the library's plain forms, for a reader that doesn't have its type.
func Untyped(data []byte) (value any, err error) {
	err = decoding.Unmarshal(data, &value)
	return value, err
}

// skipped takes any value, and keeps nothing of it.
type skipped struct{}

func (*skipped) UnmarshalCBOR([]byte) error { return nil }

func tooDeep(v reflect.Value, room int) bool {
	if room < 0 {
		return true
	}
	switch v.Kind() {
	case reflect.Pointer:
		return !v.IsNil() && tooDeep(v.Elem(), room)
	case reflect.Struct:
		for i := range v.NumField() {
			f := v.Type().Field(i)
			encoded := travels(f) && (f.IsExported() || f.Anonymous)
			if encoded && tooDeep(v.Field(i), room-1) {
				return true
			}
		}
	case reflect.Slice, reflect.Array, reflect.Map:
		return !isScalar(v.Type().Elem()) && hasTooDeepElement(v, room-1)
	default:
	}
	return false
}

func hasTooDeepElement(v reflect.Value, room int) bool {
	// Not by Seq2, which would link reflect's calls of functions into every guest.
	if v.Kind() == reflect.Map {
		for entries := v.MapRange(); entries.Next(); {
			if tooDeep(entries.Value(), room) {
				return true
			}
		}
		return false
	}
	for i := range v.Len() {
		if tooDeep(v.Index(i), room) {
			return true
		}
	}
	return false
}
