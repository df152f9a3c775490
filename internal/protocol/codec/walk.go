package codec

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// fieldError says where in a value something failed.
type fieldError struct {
	steps []string // from the inside out
	cause error
}

func (e *fieldError) Unwrap() error { return e.cause }

func (e *fieldError) Error() string {
	const mostSteps = 20
	var path strings.Builder
	for i, step := range slices.Backward(e.steps) {
		if i < mostSteps || i == len(e.steps)-1 {
			path.WriteString(step)
		} else if i == mostSteps {
			path.WriteString("…")
		}
	}
	return path.String() + ": " + e.cause.Error()
}

// within adds an outer step to an error's path. It leaves nil as it is.
func within(step string, err error) error {
	if err == nil {
		return nil
	}
	located, ok := errors.AsType[*fieldError](err)
	if !ok {
		located = &fieldError{cause: err}
	}
	located.steps = append(located.steps, step)
	return located
}

// structCoder writes every field, in order, under its name.
type structCoder struct{ fields []field }

func (c *structCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	writeHead(buf, majorMap, len(c.fields))
	for _, f := range c.fields {
		writeText(buf, f.key)
		if err := f.coder.encode(buf, v.FieldByIndex(f.index)); err != nil {
			return within("."+f.name, err)
		}
	}
	return nil
}

func (c *structCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	count, data, err := readHead(data, majorMap)
	if err != nil || count != len(c.fields) {
		return nil, errShape
	}
	for _, f := range c.fields {
		size, rest, err := readHead(data, majorText)
		if err != nil || string(rest[:size]) != f.key {
			return nil, errShape
		}
		data, err = f.coder.decode(rest[size:], v.FieldByIndex(f.index))
		if err != nil {
			return nil, within("."+f.name, err)
		}
	}
	return data, nil
}

// listCoder is for slices and arrays.
type listCoder struct{ elements coder }

func (c *listCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	if v.Kind() == reflect.Slice && v.IsNil() {
		return buf.WriteByte(null)
	}
	writeHead(buf, majorArray, v.Len())
	for i := range v.Len() {
		if err := c.elements.encode(buf, v.Index(i)); err != nil {
			return within("["+strconv.Itoa(i)+"]", err)
		}
	}
	return nil
}

func (c *listCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	if startsWith(data, null) {
		return data[1:], nil
	}
	count, data, err := readHead(data, majorArray)
	if err != nil || v.Kind() == reflect.Array && count != v.Len() {
		return nil, errShape
	}
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), count, count))
	}
	for i := range count {
		data, err = c.elements.decode(data, v.Index(i))
		if err != nil {
			return nil, within("["+strconv.Itoa(i)+"]", err)
		}
	}
	return data, nil
}

// mapCoder sorts the entries by their keys' bytes, so that equal maps have one encoding.
type mapCoder struct{ keys, values coder }

func (c *mapCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	if v.IsNil() {
		return buf.WriteByte(null)
	}
	values := make(map[string]reflect.Value, v.Len())
	keys := make([]string, 0, v.Len())
	for entry := v.MapRange(); entry.Next(); {
		var key bytes.Buffer
		if err := c.keys.encode(&key, addressable(entry.Key())); err != nil {
			return within("'s key", err)
		}
		keys = append(keys, key.String())
		values[key.String()] = entry.Value()
	}
	if len(values) < len(keys) {
		return errors.New("two of its keys have one encoding, so an entry would be lost; use plain numbers or strings as keys")
	}
	slices.Sort(keys)
	writeHead(buf, majorMap, len(keys))
	for _, key := range keys {
		buf.WriteString(key)
		if err := c.values.encode(buf, addressable(values[key])); err != nil {
			return within("[k]", err)
		}
	}
	return nil
}

func addressable(v reflect.Value) reflect.Value {
	duplicate := reflect.New(v.Type()).Elem()
	duplicate.Set(v)
	return duplicate
}

func (c *mapCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	if startsWith(data, null) {
		return data[1:], nil
	}
	count, data, err := readHead(data, majorMap)
	if err != nil {
		return nil, err
	}
	v.Set(reflect.MakeMapWithSize(v.Type(), count))
	for range count {
		key := reflect.New(v.Type().Key()).Elem()
		data, err = c.keys.decode(data, key)
		if err != nil {
			return nil, within("'s key", err)
		}
		value := reflect.New(v.Type().Elem()).Elem()
		data, err = c.values.decode(data, value)
		if err != nil {
			return nil, within("[k]", err)
		}
		v.SetMapIndex(key, value)
	}
	return data, nil
}

type pointerCoder struct{ pointee coder }

func (c *pointerCoder) encode(buf *bytes.Buffer, v reflect.Value) error {
	if v.IsNil() {
		return buf.WriteByte(null)
	}
	start := buf.Len()
	err := c.pointee.encode(buf, v.Elem())
	if err == nil && startsWith(buf.Bytes()[start:], null) {
		return errors.New("it points to a value that encodes as null, so it would arrive as nil; hold the value itself")
	}
	return err
}

func (c *pointerCoder) decode(data []byte, v reflect.Value) ([]byte, error) {
	if startsWith(data, null) {
		return data[1:], nil
	}
	v.Set(reflect.New(v.Type().Elem()))
	return c.pointee.decode(data, v.Elem())
}
