package group

import (
	"bytes"
	"encoding/binary"
	"errors"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/javelin/javelin/internal/protocol/codec"
	"github.com/javelin/javelin/internal/protocol/plain"
	"github.com/javelin/javelin/internal/slot/ranks"
)

// isRaw reports whether T is a number. Numbers travel as they are in memory, and other values as results do.
func isRaw[T any]() bool {
	kind := reflect.TypeFor[T]().Kind()
	return kind >= reflect.Int && kind <= reflect.Complex128
}

func sizeOf[T any]() int { return int(reflect.TypeFor[T]().Size()) }

// typeName names T for the home, which checks that ranks agree on it. The name differs on a client whose numbers
// aren't laid out as every slot's are, so that the client gets an error and not wrong values.
func typeName[T any]() string {
	t := reflect.TypeFor[T]()
	name := plain.Cut(t.String(), 100)
	isWord := t.Kind() == reflect.Int || t.Kind() == reflect.Uint || t.Kind() == reflect.Uintptr
	if isWord && strconv.IntSize != 64 {
		name += " (of 32 bits)"
	}
	if isRaw[T]() && binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		name += " (big-endian)"
	}
	return name
}

func memoryOf[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*sizeOf[T]())
}

func encode[T any](values []T) ([]byte, error) {
	if isRaw[T]() {
		return bytes.Clone(memoryOf(values)), nil
	}
	c, err := codec.Cached[[]T]()
	if err != nil || len(values) == 0 {
		return nil, err
	}
	var buf bytes.Buffer
	err = c.Append(&buf, &values)
	return buf.Bytes(), err
}

func decode[T any](data []byte) (values []T, err error) {
	switch {
	case len(data) == 0:
	case !isRaw[T]():
		c, _ := codec.Cached[[]T]() // the call was checked
		_, err = c.Next(data, &values)
	case len(data)%sizeOf[T]() != 0:
		err = errors.New("they are cut short")
	default:
		values = make([]T, len(data)/sizeOf[T]())
		copy(memoryOf(values), data)
	}
	return values, err
}

// send makes a call with some parts.
func send[T any](g *Group, c ranks.Call, parts ...[]T) (a ranks.Answer, err error) {
	c.Type = typeName[T]()
	c.Parts = make([][]byte, len(parts))
	// A rank that only receives is refused the type too.
	if _, err := encode[T](nil); err != nil {
		return a, failed(c.Name, err)
	}
	for i, part := range parts {
		c.Parts[i], err = encode(part)
		if err != nil {
			return a, failed(c.Name, err)
		}
	}
	return g.call(c)
}

// swap is send, and returns the parts that come back.
func swap[T any](g *Group, c ranks.Call, parts ...[]T) ([][]T, error) {
	a, err := send(g, c, parts...)
	if err != nil {
		return nil, err
	}
	got := make([][]T, len(a.Parts))
	for i, part := range a.Parts {
		got[i], err = decode[T](part)
		if err != nil {
			return nil, failed(c.Name, err)
		}
	}
	return got, nil
}
