package codec

import (
	"bytes"
	"fmt"
	"reflect"
	"sync"
)

// conversion lets values of a type travel as those of another, its stand-in.
type conversion struct {
	standIn reflect.Type
	// to and from take and return addressable values.
	to, from func(reflect.Value) (reflect.Value, error)
}

// conversions has a *conversion for each reflect.Type. It is global because work.RegisterCodec is.
var conversions sync.Map

// Convert makes each T travel as an S. It must come before any codec that holds a T is made.
func Convert[T, S any](to func(T) (S, error), from func(S) (T, error)) {
	conversions.Store(reflect.TypeFor[T](), &conversion{standIn: reflect.TypeFor[S](), to: onValues(to), from: onValues(from)})
}

// onValues turns a panic into an error, since such functions often fail on a zero value, or on a dishonest host's.
func onValues[A, B any](convert func(A) (B, error)) func(reflect.Value) (reflect.Value, error) {
	return func(v reflect.Value) (converted reflect.Value, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("its registered codec panicked: %v", cause)
			}
		}()
		a, _ := reflect.TypeAssert[A](v)
		b, err := convert(a)
		return reflect.ValueOf(&b).Elem(), err
	}
}

// conversionOf returns nil for a type that travels as itself.
func conversionOf(t reflect.Type) *conversion {
	found, _ := conversions.Load(t)
	c, _ := found.(*conversion)
	return c
}

// StandIn returns what travels in place of v, if v's type has a registered codec that can convert it.
func StandIn(v reflect.Value) (standIn reflect.Value, found bool) {
	c := conversionOf(v.Type())
	if c == nil || !v.CanInterface() || v.IsZero() {
		return standIn, false
	}
	standIn, err := c.to(v)
	return standIn, err == nil
}

// convertingCoder sends a zero value as CBOR's undefined, so that the registered functions never see one.
type convertingCoder struct {
	*conversion
	coder coder // of the stand-in
}

func (c *convertingCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	if v.IsZero() {
		return buf.WriteByte(undefined)
	}
	standIn, err := c.to(v)
	if err != nil {
		return err
	}
	return c.coder.encode(buf, standIn)
}

func (c *convertingCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	if startsWith(data, undefined) {
		return data[1:], nil
	}
	standIn := reflect.New(c.standIn).Elem()
	rest, err := c.coder.decode(data, standIn)
	if err != nil {
		return nil, err
	}
	value, err := c.from(standIn)
	if err != nil {
		return nil, err
	}
	v.Set(value)
	return rest, nil
}
