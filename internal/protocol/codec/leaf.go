package codec

import (
	"bytes"
	"reflect"
	"sync"
	"time"
)

// libraryCoder is for a type that the library does right by.
type libraryCoder struct{}

func (libraryCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	return encoding.MarshalToBuffer(v.Addr().Interface(), buf)
}

func (libraryCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	return decoding.UnmarshalFirst(data, v.Addr().Interface())
}

// ownCoder is for a type with methods for encoding. Some of those, such as gonum's
// matrices', fail on the zero value, which then travels as CBOR's undefined.
type ownCoder struct {
	libraryCoder
	failsOnZero func() bool
}

func newOwnCoder(t reflect.Type) ownCoder {
	return ownCoder{failsOnZero: sync.OnceValue(func() (fails bool) {
		defer func() {
			if recover() != nil {
				fails = true
			}
		}()
		var buf bytes.Buffer
		if err := encoding.MarshalToBuffer(reflect.New(t).Interface(), &buf); err != nil {
			return true
		}
		_, err := decoding.UnmarshalFirst(buf.Bytes(), reflect.New(t).Interface())
		return err != nil
	})}
}

func (c ownCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	if v.IsZero() && c.failsOnZero() {
		return buf.WriteByte(undefined)
	}
	return c.libraryCoder.encode(buf, v)
}

func (c ownCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	if startsWith(data, undefined) && c.failsOnZero() {
		return data[1:], nil
	}
	return c.libraryCoder.decode(data, v)
}

// timeCoder writes a time as RFC 3339 if that can hold it, and otherwise as its seconds, nanoseconds and offset.
type timeCoder struct{}

func (timeCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	const day = 24 * 60 * 60
	t, _ := reflect.TypeAssert[time.Time](v)
	_, offset := t.Zone()
	if offset%60 == 0 && -day < offset && offset < day && 0 <= t.Year() && t.Year() <= 9999 {
		writeText(buf, t.Format(time.RFC3339Nano))
		return nil
	}
	return encoding.MarshalToBuffer([3]int64{t.Unix(), int64(t.Nanosecond()), int64(offset)}, buf)
}

func (timeCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	if _, _, err := readHead(data, majorArray); err != nil {
		return libraryCoder{}.decode(data, v)
	}
	var parts [3]int64
	rest, err := decoding.UnmarshalFirst(data, &parts)
	zone := time.FixedZone("", int(parts[2]))
	v.Set(reflect.ValueOf(time.Unix(parts[0], parts[1]).In(zone)))
	return rest, err
}

// complexCoder writes a complex number as an array of its real and imaginary parts.
type complexCoder[F float32 | float64] struct{}

// parts reads the number in place, since a conversion would change the bits of a NaN.
func (complexCoder[F]) parts(v reflect.Value) *[2]F { return (*[2]F)(v.Addr().UnsafePointer()) }

func (c complexCoder[F]) encode(buf *bytes.Buffer, v reflect.Value) error {
	return encoding.MarshalToBuffer(c.parts(v), buf)
}

func (c complexCoder[F]) decode(data []byte, v reflect.Value) ([]byte, error) {
	return decoding.UnmarshalFirst(data, c.parts(v))
}
