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
	default:
		return joinRaw[T](data)
	}
	return values, err
}

// joinRaw copies numbers from their parts into one new slice.
func joinRaw[T any](parts ...[]byte) ([]T, error) {
	for _, part := range parts {
		if len(part)%sizeOf[T]() != 0 {
			return nil, errors.New("they are cut short")
		}
	}
	// Unlike make, Join doesn't first clear the memory.
	all := bytes.Join(parts, nil)
	if values, ok := viewRaw[T](all); ok {
		return values, nil
	}
	values := make([]T, len(all)/sizeOf[T]())
	copy(memoryOf(values), all)
	return values, nil
}

// viewRaw returns the numbers that lie in data, if they are whole and aligned.
func viewRaw[T any](data []byte) ([]T, bool) {
	if len(data) == 0 {
		return nil, true
	}
	start := unsafe.Pointer(unsafe.SliceData(data))
	if len(data)%sizeOf[T]() != 0 || uintptr(start)%uintptr(reflect.TypeFor[T]().Align()) != 0 {
		return nil, false
	}
	return unsafe.Slice((*T)(start), len(data)/sizeOf[T]()), true
}

// view is decode for values that will only be read, and so may share data's memory.
func view[T any](data []byte) ([]T, error) {
	if isRaw[T]() {
		if values, ok := viewRaw[T](data); ok {
			return values, nil
		}
	}
	return decode[T](data)
}

// joined makes one new slice of an answer's parts.
func joined[T any](call string, parts [][]byte) (all []T, err error) {
	if isRaw[T]() {
		all, err = joinRaw[T](parts...)
		return all, failed(call, err)
	}
	for _, part := range parts {
		values, err := decode[T](part)
		if err != nil {
			return nil, failed(call, err)
		}
		all = append(all, values...)
	}
	return all, nil
}

// swapJoined is send, and returns the parts that come back as one slice.
func swapJoined[T any](g *Group, c ranks.Call, parts ...[]T) ([]T, error) {
	a, err := send(g, c, parts...)
	if err != nil {
		return nil, err
	}
	return joined[T](c.Name, a.Parts)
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

// swap is send, and returns the parts that come back. They are only to be read.
func swap[T any](g *Group, c ranks.Call, parts ...[]T) ([][]T, error) {
	a, err := send(g, c, parts...)
	if err != nil {
		return nil, err
	}
	got := make([][]T, len(a.Parts))
	for i, part := range a.Parts {
		got[i], err = view[T](part)
		if err != nil {
			return nil, failed(c.Name, err)
		}
	}
	return got, nil
}
