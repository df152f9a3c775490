package worktest

import (
	"bytes"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/slot/guest"
)

// send returns value as another machine would see it, or an error if that differs.
func send[T any](c codec.Codec[T], value T) (arrived T, err error) {
	var buf bytes.Buffer
	if err := c.Append(&buf, &value); err != nil {
		return arrived, fmt.Errorf("%s can't be sent: %w", guest.Describe(value), err)
	}
	if _, err := c.Next(buf.Bytes(), &arrived); err != nil {
		return arrived, fmt.Errorf("%s can't be sent: %w", guest.Describe(value), err)
	}
	if at := difference(value, arrived, false); at != "" {
		return arrived, fmt.Errorf("%s doesn't survive encoding: %s arrives changed; check its marshalling methods", guest.Describe(value), at)
	}
	return arrived, nil
}

func sendAll[T any](c codec.Codec[T], values []T) (arrived []T, err error) {
	arrived = make([]T, len(values))
	for i := 0; i < len(values) && err == nil; i++ {
		arrived[i], err = send(c, values[i])
	}
	return arrived, err
}

// diverges says where call, on a fresh copy of sent, differs from want. A call
// that differs from itself is random, which is allowed.
func diverges[W, T any](c codec.Codec[W], sent W, want T, call func(W) (T, error)) string {
	onCopy := func() (T, error) {
		fresh, _ := send(c, sent) // it has been sent before
		return call(fresh)
	}
	got, err := onCopy()
	if err != nil {
		return "the error " + err.Error()
	}
	at := difference(want, got, false)
	// Enough tries that a choice between two outcomes is never taken for a fault.
	for try := 0; try < 32 && at != ""; try++ {
		if again, _ := onCopy(); difference(got, again, false) != "" {
			return ""
		}
	}
	return at
}

// difference names the first place where a and b differ, or is empty. Fields
// tagged to stay behind count only if leftBehind is set.
func difference[T any](a, b T, leftBehind bool) string {
	c := comparer{leftBehind: leftBehind}
	path, differs := c.compare(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
	if differs {
		return reflect.TypeFor[T]().String() + path
	}
	return ""
}

type comparer struct{ leftBehind bool }

func (c comparer) compare(a, b reflect.Value) (path string, differs bool) {
	x, xConverts := codec.StandIn(a)
	y, yConverts := codec.StandIn(b)
	if xConverts && yConverts {
		return c.compare(x, y)
	}
	if equal, known := sameMeaning(a, b); known {
		return "", !equal
	}
	switch a.Kind() {
	case reflect.Struct:
		return c.fields(a, b)
	case reflect.Slice, reflect.Array, reflect.Map:
		return c.elements(a, b)
	case reflect.Pointer, reflect.Interface:
		if a.IsNil() || b.IsNil() || a.Elem().Type() != b.Elem().Type() {
			return "", !a.IsNil() || !b.IsNil()
		}
		return c.compare(a.Elem(), b.Elem())
	case reflect.Float32, reflect.Float64:
		return "", !sameBits(a.Float(), b.Float())
	case reflect.Complex64, reflect.Complex128:
		return "", !sameBits(real(a.Complex()), real(b.Complex())) || !sameBits(imag(a.Complex()), imag(b.Complex()))
	case reflect.Func:
		return "", a.IsNil() != b.IsNil()
	default:
		return "", !a.Equal(b)
	}
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func (c comparer) fields(a, b reflect.Value) (path string, differs bool) {
	for i := range a.NumField() {
		f := a.Type().Field(i)
		if f.Tag.Get("cbor") == "-" && !c.leftBehind {
			continue
		}
		path, differs = c.compare(a.Field(i), b.Field(i))
		if differs {
			return "." + f.Name + path, true
		}
	}
	return "", false
}

func (c comparer) elements(a, b reflect.Value) (path string, differs bool) {
	if a.Len() != b.Len() {
		return "", true
	}
	for key, elem := range a.Seq2() {
		var other reflect.Value
		if a.Kind() == reflect.Map {
			other = b.MapIndex(key)
		} else {
			other = b.Index(int(key.Int()))
		}
		differs = !other.IsValid()
		if !differs {
			path, differs = c.compare(elem, other)
		}
		if differs {
			return fmt.Sprintf("[%v]%s", key, path), true
		}
	}
	return "", false
}

// sameMeaning compares the standard types that have several forms for one value.
func sameMeaning(a, b reflect.Value) (equal, known bool) {
	if a.Kind() != reflect.Struct || !a.CanInterface() {
		return false, false
	}
	switch x := a.Interface().(type) {
	case time.Time:
		y, _ := reflect.TypeAssert[time.Time](b)
		return x.Equal(y), true
	case big.Int:
		y, _ := reflect.TypeAssert[big.Int](b)
		return x.Cmp(&y) == 0, true
	case big.Rat:
		y, _ := reflect.TypeAssert[big.Rat](b)
		return x.Cmp(&y) == 0, true
	}
	return false, false
}
